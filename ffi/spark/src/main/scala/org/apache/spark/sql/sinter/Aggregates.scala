package org.apache.spark.sql.sinter

import org.apache.spark.sql.catalyst.expressions.{Attribute, EvalMode, Literal}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.sinter.Term._
import org.apache.spark.sql.types._

/**
 * Aggregate functions in terms of Spark's own buffers, so that either half of an aggregation may run in either engine.
 * A result is Spark's own expression over the buffer.
 */
private object Aggregates {
  def operator(plan: BaseAggregateExec): Term = {
    val (input, keys) = (Expressions.over(plan.child.output), plan.groupingExpressions)
    def merges(call: AggregateExpression) = call.mode == PartialMerge || call.mode == Final
    val widths =
      plan.aggregateExpressions.map(call => if (merges(call)) call.aggregateFunction.aggBufferAttributes.length else 0)
    val starts = widths.scanLeft(plan.child.output.length - widths.sum)(_ + _)
    val buffers = plan.aggregateExpressions.lazyZip(starts).lazyZip(starts.tail).map { (call, start, end) =>
      if (merges(call)) typed(call, merged(call.aggregateFunction, columns(start until end))) else buffer(call, input)
    }
    if (plan.aggregateExpressions.exists(call => call.mode == Partial || call.mode == PartialMerge)) {
      Term("aggregate", child(), input(keys), buffers.flatten)
    } else {
      val grouped = Term("aggregate", child(), input(keys), plan.aggregateExpressions.lazyZip(buffers).map(result))
      project(grouped, Expressions.over(keys.map(_.toAttribute) ++ plan.aggregateAttributes)(plan.resultExpressions))
    }
  }

  def dependsOnOrder(plan: BaseAggregateExec): Boolean = plan.aggregateExpressions.map(_.aggregateFunction).exists {
    case _: Count | _: Sum | _: Average | _: Min | _: Max => false
    case _ => true
  }

  def buffer(call: AggregateExpression, input: Expressions): Seq[Term] = {
    val parts = updated(call.aggregateFunction, input(call.aggregateFunction.children))
    typed(call, call.filter.map(input(_)).fold(parts)(condition => parts.map(filtered(_, condition))))
  }

  def result(call: AggregateExpression, buffer: Seq[Term]): Term = {
    val function = call.aggregateFunction.asInstanceOf[DeclarativeAggregate]
    val parts = function.aggBufferAttributes.map(_.exprId).zip(buffer).toMap
    expect(call.dataType, new Expressions({ case part: Attribute => parts(part.exprId) })(function.evaluateExpression))
  }

  private def typed(call: AggregateExpression, buffer: Seq[Term]): Seq[Term] = {
    val types = call.aggregateFunction.aggBufferAttributes.map(_.dataType)
    if (types.length != buffer.length) refuse(call.aggregateFunction)
    types.lazyZip(buffer).map(expect)
  }

  private def updated(function: AggregateFunction, arguments: Seq[Term]): Seq[Term] = {
    def count = call("count", arguments: _*)
    def isEmpty = call("=", count, literal(0L))
    def decimalSum = call("if", isEmpty, zero(function), call("try_sum", arguments: _*))
    def chosen(name: String, ignoreNulls: Boolean) =
      Seq(call(name, arguments.head, literal(ignoreNulls)), call(">", if (ignoreNulls) count else rows, literal(0L)))
    function match {
      case _: Count => Seq(count)
      case _: Sum if isDecimal(function) => Seq(decimalSum, isEmpty)
      case _: Average if isDecimal(function) => Seq(decimalSum, count)
      case mean: Average if mean.dataType == DoubleType =>
        Seq(sumOrZero(cast(arguments.head, DoubleType, ansi = false), function), count)
      case first: First => chosen("first", first.ignoreNulls)
      case last: Last => chosen("last", last.ignoreNulls)
      case _: CentralMomentAgg | _: Covariance | _: PearsonCorrelation => moments(function, arguments, merges = false)
      case _ => either(function, arguments)
    }
  }

  private def merged(function: AggregateFunction, buffer: Seq[Term]): Seq[Term] = {
    def total(counts: Term) = call("coalesce", call("sum", counts), literal(0L))
    def decimalSum = {
      val (sumType, hasOverflowed) =
        (function.aggBufferAttributes.head.dataType, call("<", call("count", buffer.head), rows))
      call(
        "when",
        call("=", rows, literal(0L)),
        zero(function),
        hasOverflowed,
        absent(sumType),
        tryCast(call("try_sum", buffer.head), sumType)
      )
    }
    def chosen(name: String) =
      Seq(filtered(call(name, buffer.head), buffer(1)), call("coalesce", call("max", buffer(1)), literal(false)))
    function match {
      case _: Count => Seq(total(buffer.head))
      case _: Sum if isDecimal(function) => Seq(decimalSum, call("coalesce", call("min", buffer(1)), literal(true)))
      case _: Average if isDecimal(function) => Seq(decimalSum, total(buffer(1)))
      case mean: Average if mean.dataType == DoubleType => Seq(sumOrZero(buffer.head, function), total(buffer(1)))
      case _: First => chosen("first")
      case _: Last => chosen("last")
      case _: CentralMomentAgg | _: Covariance | _: PearsonCorrelation => moments(function, buffer, merges = true)
      case _ => either(function, buffer)
    }
  }

  /** The functions that merge their buffers as they take their arguments. */
  private def either(function: AggregateFunction, values: Seq[Term]): Seq[Term] = function match {
    case sum: Sum if sum.evalContext.evalMode != EvalMode.TRY =>
      Seq(call("sum", sum.evalContext.evalMode == EvalMode.ANSI, values))
    case _: Min | _: Max | _: BitAggregate => Seq(call(function.prettyName, values: _*))
    case _: MinBy => Seq(call("min_by", values: _*), call("min", values(1)))
    case _: MaxBy => Seq(call("max_by", values: _*), call("max", values(1)))
    case _ => refuse(function)
  }

  /** The engine's states may have more doubles than Spark's, which the others do not depend on. */
  private def moments(function: AggregateFunction, values: Seq[Term], merges: Boolean): Seq[Term] = {
    val used = function.aggBufferAttributes.length
    val width = if (function.children.length == 2) 6 else if (used > 3) 5 else 3
    (0 until used).map(Term("moment", width, merges, _, if (merges) values.padTo(width, literal(0.0)) else values))
  }

  private def rows: Term = call("count", literal(1))

  private def isDecimal(function: AggregateFunction): Boolean = function.dataType.isInstanceOf[DecimalType]

  private def zero(function: AggregateFunction): Term = literal(
    Literal.default(function.aggBufferAttributes.head.dataType)
  )

  private def sumOrZero(value: Term, function: AggregateFunction): Term =
    call("coalesce", call("sum", value), zero(function))

  private def refuse(function: AggregateFunction): Nothing =
    throw Unsupported(s"Sinter does not keep Spark's buffer for `${function.prettyName}` of these types.")
}
