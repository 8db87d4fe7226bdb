package org.apache.spark.sql.sinter

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression, PlanExpression, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/**
 * A native operator. The topmost of those that adjoin runs them all as one stage. Spark's operator answers all that
 * the planner asks; only its subqueries are held here, where Spark finds, reuses and runs them.
 */
private final case class SinterExec(operator: Operator, subqueryExpressions: Seq[Expression], children: Seq[SparkPlan])
    extends SparkPlan {
  @transient lazy val original: SparkPlan =
    operator.template.withNewChildren(children).transformExpressions { case stale: PlanExpression[_] =>
      subqueryExpressions.find(_.asInstanceOf[PlanExpression[_]].exprId == stale.exprId).getOrElse(stale)
    }

  override lazy val output: Seq[Attribute] = original.output

  override def outputPartitioning: Partitioning = original.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = if (operator.keepsOrder) original.outputOrdering else Nil

  override def producedAttributes: AttributeSet = outputSet -- inputSet

  override lazy val metrics: Map[String, SQLMetric] = {
    val listing = original match {
      case scan: FileSourceScanExec => scan.driverMetrics
      case _ => Map.empty[String, SQLMetric]
    }
    listing ++ Stage
      .metrics(sparkContext) + (Stage.Rows -> SQLMetrics.createMetric(sparkContext, "number of output rows"))
  }

  override def nodeName: String = "Sinter" + operator.name

  override def simpleString(maxFields: Int): String = renamed(original.simpleString(maxFields))

  override def verboseString(maxFields: Int): String = renamed(original.verboseString(maxFields))

  override def verboseStringWithOperatorId(): String =
    "\n" + formattedNodeName + original.verboseStringWithOperatorId().stripLeading().dropWhile(_ != '\n')

  override def innerChildren: Seq[SparkPlan] = subqueries

  private def renamed(description: String): String = description.replaceFirst("^[!']?[A-Za-z]+", nodeName)

  override protected def doCanonicalize(): SparkPlan = original.canonicalized

  override protected def withNewChildrenInternal(children: IndexedSeq[SparkPlan]): SparkPlan = copy(children = children)

  override protected def doExecute(): RDD[InternalRow] = Stage.of(this).rows()

  /** Runs `body` once this operator's subqueries have finished. */
  def prepared[T](body: => T): T = executeQuery(body)
}

private object SinterExec {
  def apply(operator: Operator, children: Seq[SparkPlan]): SinterExec = {
    val subqueries = operator.template.expressions.flatMap(_.collect { case subquery: PlanExpression[_] => subquery })
    SinterExec(operator, subqueries, children)
  }
}
