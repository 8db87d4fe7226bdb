package org.apache.spark.sql.sinter

import org.apache.spark.sql.catalyst.expressions.{Attribute, Explode, Inline, PosExplode}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.{
  BaseAggregateExec,
  HashAggregateExec,
  ObjectHashAggregateExec,
  SortAggregateExec
}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.sinter.Term._

/** One of Spark's operators, and the term that does its work, as checked by the engine under `settings`. */
private final class Operator(
    val template: SparkPlan,
    val name: String,
    @transient val term: Term,
    val settings: Engine.Settings
) extends Serializable {

  /** The others sort or hash for themselves, whatever order their input has. */
  def keepsOrder: Boolean = template match {
    case _: BaseJoinExec | _: BaseAggregateExec | _: WindowExec | _: WindowGroupLimitExec => false
    case _ => true
  }

  /** Whether it only rearranges its children's partitions, which Spark's operator can do with blocks as with rows. */
  def isCarrier: Boolean = template.isInstanceOf[UnionExec] || template.isInstanceOf[CoalesceExec]
}

private object Operator {

  /** Throws [[Unsupported]] for what must stay in Spark. */
  def apply(plan: SparkPlan, settings: Engine.Settings): Operator = {
    val (name, term) = translate(plan)
    check(settings, term, plan.output, plan.children.map(_.output))
    new Operator(plan, name, term, settings)
  }

  def check(settings: Engine.Settings, term: Term, output: Seq[Attribute], inputs: Seq[Seq[Attribute]]): Unit = {
    def source(columns: Seq[Attribute]) = Term("source", 0, DataTypeUtils.fromAttributes(columns))
    val whole = term.filled {
      case Child(index) => source(inputs(index))
      case Leaf => source(output)
      case Subquery(_, dataType) => absent(dataType)
    }
    Engine.check(
      settings,
      project(whole, output.zipWithIndex.map { case (attribute, at) => expect(attribute.dataType, column(at)) })
    )
  }

  private def translate(plan: SparkPlan): (String, Term) = {
    lazy val input = Expressions.over(plan.children.head.output)
    def limit(input: Term, offset: Int, end: Int) =
      Term("limit", input, offset, Option.when(end >= 0)((end - offset) max 0))
    plan match {
      case scan: FileSourceScanExec =>
        Scans.check(scan)
        "Scan" -> Term(Leaf)
      case range: RangeExec if !range.isEmptyRange => "Range" -> Term(Leaf)
      case _: UnionExec | _: CoalesceExec => plan.nodeName -> Term(Leaf)
      case ProjectExec(outputs, _) => "Project" -> project(child(), input(outputs))
      case FilterExec(condition, _) => "Filter" -> filter(child(), input(condition))
      case expand: ExpandExec => "Expand" -> Term("expand", child(), expand.projections.map(input(_)))
      case generate: GenerateExec => "Generate" -> generated(generate, input)
      case sort: SortExec => "Sort" -> Term("sort", child(), input.order(sort.sortOrder), None)
      case local: LocalLimitExec => "LocalLimit" -> limit(child(), 0, local.limit)
      case global: GlobalLimitExec => "GlobalLimit" -> limit(child(), global.offset, global.limit)
      case top: TakeOrderedAndProjectExec =>
        plan.nodeName -> project(limit(best(top), top.offset, top.limit), input(top.projectList))
      case _: HashAggregateExec | _: SortAggregateExec | _: ObjectHashAggregateExec =>
        "HashAggregate" -> Aggregates.operator(plan.asInstanceOf[BaseAggregateExec])
      case window: WindowExec => "Window" -> Windows.operator(window)
      case limited: WindowGroupLimitExec => "WindowGroupLimit" -> Windows.groupLimit(limited)
      case join: BroadcastHashJoinExec => "BroadcastHashJoin" -> Joins.broadcast(join, join.buildSide)
      case join: BroadcastNestedLoopJoinExec => "BroadcastNestedLoopJoin" -> Joins.broadcast(join, join.buildSide)
      case join: SortMergeJoinExec => "ShuffledHashJoin" -> Joins.shuffled(join)
      case join: ShuffledHashJoinExec => "ShuffledHashJoin" -> Joins.shuffled(join)
      case _ => throw Unsupported("Sinter has no such operator.")
    }
  }

  private def best(top: TakeOrderedAndProjectExec): Term =
    Term("sort", child(), Expressions.over(top.child.output).order(top.sortOrder), Some(top.limit))

  /** The sort in the term of a `TakeOrderedAndProject`, which each partition also does for itself. */
  def bestOf(term: Term): Term = if (term.parts.head == "sort") term else bestOf(term.parts(1).asInstanceOf[Term])

  private def generated(plan: GenerateExec, input: Expressions): Term = plan.generator match {
    case _: Explode | _: PosExplode | _: Inline =>
      val rows =
        Term("generate", child(), call(plan.generator.prettyName, input(plan.generator.children): _*), plan.outer)
      project(rows, Expressions.over(plan.child.output ++ plan.generatorOutput)(plan.output))
    case other => throw Unsupported(s"Sinter does not take over the generator `${other.prettyName}`.")
  }
}
