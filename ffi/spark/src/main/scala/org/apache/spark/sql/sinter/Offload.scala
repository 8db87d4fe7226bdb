package org.apache.spark.sql.sinter

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.expressions.{
  Attribute,
  Expression,
  InputFileBlockLength,
  InputFileBlockStart,
  InputFileName,
  SortOrder
}
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{
  AQEShuffleReadExec,
  AdaptiveSparkPlanExec,
  ExchangeQueryStageExec,
  QueryStageExec
}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, BroadcastNestedLoopJoinExec}

/** Replaces the operators that Sinter runs exactly as Spark does, and tags the others with their reasons. */
private object Offload extends Rule[SparkPlan] {
  val Reason: TreeNodeTag[String] = TreeNodeTag[String]("sinter.reason")

  private val Enabled = "spark.sinter.enabled"

  /** Settings that change answers and that the engine does not know, or may take for their defaults. */
  private val OnlyAtDefault = Seq("spark.sql.legacy.", "spark.sql.icu.")

  override def apply(plan: SparkPlan): SparkPlan = {
    val settings = Engine.settings(conf)
    val changed = settings.collectFirst {
      case (key, _) if OnlyAtDefault.exists(key.startsWith) => s"Sinter has $key only at its default."
    }
    obstacle(plan).orElse(changed) match {
      case Some(reason) =>
        plan.foreach(staying(_, reason))
        plan
      case None => new Pass(settings).worthwhile(plan)
    }
  }

  /** Whether the plan's rows come from the engine, or with `orWillBe`, will do so once its broadcast is replaced. */
  def isNative(plan: SparkPlan, orWillBe: Boolean = false): Boolean = behind(plan) match {
    case _: SinterExec | _: SinterShuffleExchangeExec | _: SinterBroadcastExchangeExec => true
    case other => orWillBe && (other eq plan) && other.isInstanceOf[BroadcastExchangeExec]
  }

  /** The exchange that a stage or a reuse stands for. */
  def behind(plan: SparkPlan): SparkPlan = plan match {
    case stage: ExchangeQueryStageExec => behind(stage.plan)
    case read: AQEShuffleReadExec => behind(read.child)
    case reused: ReusedExchangeExec => behind(reused.child)
    case _ => plan
  }

  private def obstacle(plan: SparkPlan): Option[String] = {
    def asksForFile(expression: Expression) = expression.exists {
      case _: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength => true
      case _ => false
    }
    if (!conf.getConfString(Enabled, "true").trim.toBoolean) Some(s"$Enabled is false.")
    else if (plan.exists(_.logicalLink.exists(_.isStreaming))) Some("It is part of a streaming query.")
    else Option.when(plan.exists(_.expressions.exists(asksForFile)))("The query asks which file a row came from.")
  }

  private def staying(plan: SparkPlan, reason: String): SparkPlan = {
    plan match {
      case _: QueryStageExec | _: AQEShuffleReadExec | _: AdaptiveSparkPlanExec | _: ReusedExchangeExec =>
      case _ => if (!isNative(plan)) plan.setTagValue(Reason, reason)
    }
    plan
  }

  private final class Pass(settings: Engine.Settings) {
    def worthwhile(plan: SparkPlan): SparkPlan = settleAsRows(convert(plan, isOrderSeen = true))

    /** `isOrderSeen` tells whether anything above may depend on the order of a partition's rows. */
    private def convert(plan: SparkPlan, isOrderSeen: Boolean): SparkPlan = attempt(Operator(plan, settings)) match {
      case Left(reason) =>
        val seesChildOrder = plan.requiredChildOrdering.exists(_.nonEmpty) || seesOrder(plan, isOrderSeen)
        staying(plan.withNewChildren(plan.children.map(convert(_, seesChildOrder))), reason)
      case Right(operator) =>
        val mustSort = isOrderSeen && !operator.keepsOrder && plan.outputOrdering.nonEmpty
        val seesChildOrder = plan match {
          case _: BroadcastHashJoinExec | _: BroadcastNestedLoopJoinExec => isOrderSeen && !mustSort
          case _: BaseAggregateExec => seesOrder(plan, isOrderSeen)
          case _: ProjectExec | _: FilterExec | _: ExpandExec | _: GenerateExec | _: UnionExec | _: CoalesceExec =>
            isOrderSeen
          case _ => plan.isInstanceOf[BaseLimitExec]
        }
        val inputs =
          if (operator.keepsOrder) plan.children else plan.children.lazyZip(plan.requiredChildOrdering).map(unsorted)
        val native = SinterExec(operator, inputs.map(convert(_, seesChildOrder)))
        if (mustSort) sorted(native, plan.outputOrdering) else native
    }

    private def seesOrder(plan: SparkPlan, isOrderSeen: Boolean): Boolean = plan match {
      case exchange: Exchange => isOrderSeen && exchange.outputPartitioning == SinglePartition
      case aggregate: BaseAggregateExec => Aggregates.dependsOnOrder(aggregate)
      case _ => !plan.isInstanceOf[SortExec]
    }

    /** Drops a sort that is there only for its parent. */
    private def unsorted(child: SparkPlan, required: Seq[SortOrder]): SparkPlan = child match {
      case sort: SortExec
          if !sort.global && sort.sortOrder.length == required.length && SortOrder.orderingSatisfies(
            sort.sortOrder,
            required
          ) =>
        sort.child
      case _ => child
    }

    private def sorted(plan: SparkPlan, order: Seq[SortOrder]): SparkPlan = {
      val sort = SortExec(order, global = false, plan)
      attempt(Operator(sort, settings)).fold(staying(sort, _), SinterExec(_, Seq(plan)))
    }

    /** Gives back the pieces that would only convert rows, and makes native the exchanges over those that remain. */
    private def settle(plan: SparkPlan, isFeedingExchange: Boolean): SparkPlan = plan match {
      case top: SinterExec =>
        val piece = settleInputs(top)
        if (saves(piece, isFeedingExchange)) withNativePruning(piece) else restored(piece)
      case shuffle: ShuffleExchangeExec =>
        val child = settle(shuffle.child, SinterShuffleExchangeExec.canRoute(shuffle))
        attempt(SinterShuffleExchangeExec.of(shuffle, child, settings))
          .fold(staying(shuffle.withNewChildren(Seq(child)), _), identity)
      case broadcast: BroadcastExchangeExec =>
        nativeBroadcast(broadcast, settle(broadcast.child, isFeedingExchange = true))
      case _: WriteFilesExec => plan.mapChildren(settleAsRows)
      case _ => plan.mapChildren(settle(_, isFeedingExchange = false))
    }

    /** For a result or a write. Spark would turn its own reader's columns into rows too, so a bare scan pays there. */
    private def settleAsRows(plan: SparkPlan): SparkPlan = plan match {
      case scan: SinterExec if scan.operator.template.isInstanceOf[FileSourceScanExec] => withNativePruning(scan)
      case _ => settle(plan, isFeedingExchange = false)
    }

    private def nativeBroadcast(broadcast: BroadcastExchangeExec, child: SparkPlan): SparkPlan =
      attempt(Operator.check(settings, Term.child(), child.output, Seq(child.output)))
        .fold(
          staying(broadcast.withNewChildren(Seq(child)), _),
          _ => SinterBroadcastExchangeExec(broadcast.mode, child)(settings)
        )

    private def settleInputs(piece: SparkPlan): SparkPlan = piece.mapChildren {
      case member: SinterExec => settleInputs(member)
      case input => settle(input, isFeedingExchange = false)
    }

    private def members(plan: SparkPlan): Seq[SparkPlan] = plan match {
      case member: SinterExec => member +: member.children.flatMap(members)
      case input => Seq(input)
    }

    private def saves(piece: SparkPlan, isFeedingExchange: Boolean): Boolean = {
      val (operators, inputs) = members(piece).partitionMap {
        case member: SinterExec => Left(member.operator.template)
        case input => Right(input)
      }
      val computes = operators.exists {
        case ProjectExec(outputs, _) => outputs.exists(!_.isInstanceOf[Attribute])
        case other => other.isInstanceOf[FilterExec]
      }
      val isHeavy = operators.exists {
        case _: ProjectExec | _: FilterExec | _: BaseLimitExec | _: UnionExec | _: CoalesceExec | _: LeafExecNode =>
          false
        case _ => true
      }
      val areInputsCheap = inputs.forall {
        case _: LocalTableScanExec | _: OneRowRelationExec => true
        case input => isNative(input)
      }
      isHeavy || areInputsCheap && (computes || isFeedingExchange || inputs.exists(isNative(_)))
    }

    private def restored(plan: SparkPlan): SparkPlan = plan match {
      case member: SinterExec =>
        staying(
          member.operator.template.withNewChildren(member.children.map(restored)),
          "Converting its rows would cost more than it saves."
        )
      case input => input
    }

    /** Without adaptive execution, dynamic pruning has a copy of a join's broadcast, which is reused only if it is equal. */
    private def withNativePruning(plan: SparkPlan): SparkPlan = plan match {
      case member: SinterExec =>
        val subqueries = member.subqueryExpressions.map {
          case pruning @ InSubqueryExec(
                _,
                keys @ SubqueryBroadcastExec(_, _, _, broadcast: BroadcastExchangeExec),
                _,
                _,
                _,
                _
              ) =>
            pruning.withNewPlan(keys.copy(child = nativeBroadcast(broadcast, broadcast.child)))
          case other => other
        }
        member.copy(subqueryExpressions = subqueries, children = member.children.map(withNativePruning))
      case input => input
    }

    private def attempt[T](body: => T): Either[String, T] =
      try Right(body)
      catch {
        case Unsupported(reason) => Left(reason)
        case NonFatal(failure) => Left(s"It could not be translated: $failure")
      }
  }
}
