package org.apache.spark.sql.sinter

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.sinter.Term._
import org.apache.spark.sql.types._

/** The engine's windows sort their own input. */
private object Windows {
  private val Unbounded = Term("unbounded")

  def operator(plan: WindowExec): Term = {
    val (input, width) = (Expressions.over(plan.child.output), plan.child.output.length)
    val calls = plan.windowExpression.flatMap(_.collect { case call: WindowExpression => call }).distinct
    val window = Term(
      "window",
      child(),
      input(plan.partitionSpec),
      input.order(plan.orderSpec),
      None,
      calls.map(function(_, input))
    )
    val results = new Expressions(Expressions.positions(plan.child.output).orElse { case call: WindowExpression =>
      expect(call.dataType, column(width + calls.indexOf(call)))
    })
    project(window, columns(0 until width) ++ results(plan.windowExpression))
  }

  def groupLimit(plan: WindowGroupLimitExec): Term = {
    val (input, width) = (Expressions.over(plan.child.output), plan.child.output.length)
    val limit = Option.unless(plan.rankLikeFunction.isInstanceOf[DenseRank])(plan.limit max 1)
    val rank = Term(Unbounded, Unbounded, call(plan.rankLikeFunction.prettyName))
    val window = Term("window", child(), input(plan.partitionSpec), input.order(plan.orderSpec), limit, Seq(rank))
    project(filter(window, call("<=", column(width), literal(plan.limit))), columns(0 until width))
  }

  private def function(window: WindowExpression, input: Expressions): Term = {
    def framed(value: Term) = window.windowSpec.frameSpecification match {
      case SpecifiedWindowFrame(kind, lower, upper) =>
        Term(bound(kind, lower, window.windowSpec, input), bound(kind, upper, window.windowSpec, input), value)
      case _ => throw Unsupported("A window has no frame.")
    }
    def unframed(name: String, arguments: Expression*) = Term(Unbounded, Unbounded, call(name, input(arguments): _*))
    window.windowFunction match {
      case aggregate: AggregateExpression => framed(Aggregates.result(aggregate, Aggregates.buffer(aggregate, input)))
      case NthValue(value, position, ignoreNulls) =>
        framed(call("nth_value", input(Seq(value, position, Literal(ignoreNulls))): _*))
      case Lead(value, offset, default, ignoreNulls) => unframed("lead", value, offset, default, Literal(ignoreNulls))
      case Lag(value, offset, default, ignoreNulls) => unframed("lag", value, offset, default, Literal(ignoreNulls))
      case NTile(buckets) => unframed("ntile", buckets)
      case count @ (_: RowNumber | _: RankLike | _: CumeDist) => unframed(count.prettyName)
      case other => throw Unsupported(s"Sinter does not support the window function `${other.prettyName}`.")
    }
  }

  private def bound(kind: FrameType, end: Expression, spec: WindowSpecDefinition, input: Expressions): Term =
    (kind, end) match {
      case (_, UnboundedPreceding | UnboundedFollowing) => Unbounded
      case (RowFrame, CurrentRow) => Term("rows", 0)
      case (RowFrame, _) => Term("rows", end.eval())
      case (_, CurrentRow) => Term("peers")
      case _ =>
        val key = spec.orderSpec.head
        val offset = if (key.direction == Descending) UnaryMinus(end) else end
        (key.dataType, end.dataType) match {
          case (DateType, IntegerType) => Term("value", input(DateAdd(key.child, offset)))
          case (own @ (_: IntegralType | FloatType | DoubleType), other) if own == other =>
            Term("value", input(Add(key.child, offset)))
          case (other, _) =>
            throw Unsupported(s"Sinter does not take over a RANGE frame with an offset on ${other.sql}.")
        }
    }
}
