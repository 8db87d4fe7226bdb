package org.apache.spark.sql.sinter

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.analysis.FunctionRegistry
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution.{ScalarSubquery => ScalarSubqueryExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sinter.Term._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Translates Spark's expressions. `bound` gives the terms of those that the operator's input holds. */
private final class Expressions(bound: PartialFunction[Expression, Term]) {
  private val conf = SQLConf.get

  def apply(expressions: Seq[Expression]): Seq[Term] = expressions.map(apply)

  def apply(expression: Expression): Term = bound.applyOrElse(
    expression,
    (_: Expression) match {
      case value: Literal => literal(value)
      case Alias(child, _) => apply(child)
      case tag: TaggingExpression => apply(tag.child)
      case subquery: ScalarSubqueryExec => Term(Subquery(subquery.exprId, subquery.dataType))
      case function: LambdaFunction => Term("lambda", function.arguments.map(_.exprId.id), apply(function.function))
      case other => expect(other.dataType, computed(other))
    }
  )

  def order(keys: Seq[SortOrder]): Seq[Term] =
    keys.map(key => Term(apply(key.child), key.direction == Descending, key.nullOrdering == NullsFirst))

  private def computed(expression: Expression): Term = expression match {
    case _: Nondeterministic => refuse(expression)
    case zoned: TimeZoneAwareExpression if isInOtherZone(zoned) =>
      throw Unsupported("An expression has a time zone of its own.")
    case variable: NamedLambdaVariable => Term("variable", variable.exprId.id)
    case Cast(child, to, _, EvalMode.TRY) => tryCast(apply(child), to)
    case Cast(child, to, _, mode) => cast(apply(child), to, mode == EvalMode.ANSI)
    case operator: BinaryArithmetic if Expressions.Operators.contains(operator.symbol) =>
      val mode = operator.evalContext.evalMode
      val name = if (mode == EvalMode.TRY) Expressions.Operators(operator.symbol) else operator.symbol
      call(name, mode == EvalMode.ANSI, apply(operator.children))
    case choice: CaseWhen => call("when", conf.ansiEnabled, apply(choice.children))
    case InSet(value, set) if set.nonEmpty => call("in", apply(value +: set.toSeq.map(Literal(_, value.dataType))): _*)
    case In(_, Seq()) => refuse(expression)
    case Contains(text, Plain(part)) => call("like", apply(text), literal(s"%$part%"))
    case StartsWith(text, Plain(part)) => call("like", apply(text), literal(s"$part%"))
    case EndsWith(text, Plain(part)) => call("like", apply(text), literal(s"%$part"))
    case Like(text, pattern, escape) if escape != '\\' =>
      call("like", apply(text), apply(pattern), literal(escape.toString))
    case field: GetStructField => Term("field", field.ordinal, Seq(apply(field.child)))
    case fields: GetArrayStructFields => Term("extract", false, Seq(apply(fields.child), literal(fields.field.name)))
    case GetArrayItem(array, index, ansi) => Term("extract", ansi, apply(Seq(array, index)))
    case GetMapValue(map, key) => Term("extract", false, apply(Seq(map, key)))
    case test: BloomFilterMightContain => Term("mightContain", apply(test.children))
    case StaticInvoke(_, _, "readSidePadding", Seq(text, length), _, _, _, _, _) =>
      val (value, wanted) = (apply(text), apply(length))
      call("if", call("<", call("length", value), wanted), call("rpad", value, wanted), value)
    case NormalizeNaNAndZero(value) => call("+", apply(value), literal(Literal.default(value.dataType)))
    case UnscaledValue(value) => Term("reinterpret", LongType, Seq(apply(value)))
    case MakeDecimal(value, precision, _, nullOnOverflow) =>
      Term("reinterpret", expression.dataType, Seq(cast(apply(value), DecimalType(precision, 0), !nullOnOverflow)))
    case CheckOverflow(value, to, nullOnOverflow) => cast(apply(value), to, !nullOnOverflow)
    case CheckOverflowInSum(sum, _, nullOnOverflow, _) => checkedSum(sum, nullOnOverflow)
    case DecimalDivideWithOverflowCheck(sum, Cast(count, _, _, _), result, _, nullOnOverflow) =>
      Term("decimalMean", result, !nullOnOverflow, Seq(checkedSum(sum, nullOnOverflow), apply(count)))
    case _ => asCall(expression, conf).orElse(asCall(expression, inOtherMode)).getOrElse(refuse(expression))
  }

  private def asCall(expression: Expression, conf: SQLConf): Option[Term] =
    SQLConf.withExistingConf(conf)(Calls.find(expression)).map { case (name, arguments) =>
      call(name, conf.ansiEnabled, apply(arguments))
    }

  /** Views keep the mode that they were made in, and some `try_` functions are others outside ANSI mode. */
  private lazy val inOtherMode: SQLConf = conf.copy(SQLConf.ANSI_ENABLED -> !conf.ansiEnabled)

  /** In Spark's buffers, a sum of decimals is NULL once it has overflowed. */
  private def checkedSum(sum: Expression, nullOnOverflow: Boolean): Term = {
    val term = apply(sum)
    if (nullOnOverflow) term else call("coalesce", term, Term("overflow", sum.dataType, Seq(term)))
  }

  private def isInOtherZone(expression: TimeZoneAwareExpression): Boolean = expression match {
    case cast: Cast if !cast.needsTimeZone => false
    case _ => expression.timeZoneId.exists(_ != conf.sessionLocalTimeZone)
  }

  private def refuse(expression: Expression): Nothing =
    throw Unsupported(
      s"Sinter does not support the expression ${Try(expression.sql).getOrElse(expression.prettyName).take(200)}."
    )

  /** A literal that means the same in a `LIKE` pattern, which scans test in vector code. */
  private object Plain {
    def unapply(expression: Expression): Option[String] = expression match {
      case Literal(text: UTF8String, StringType) if text.isValid =>
        Some(text.toString).filterNot(_.exists("%_\\".contains(_)))
      case _ => None
    }
  }
}

private object Expressions {

  /** Each with its name in the mode of `try_`. */
  private val Operators =
    Map("+" -> "try_add", "-" -> "try_subtract", "*" -> "try_multiply", "/" -> "try_divide", "%" -> "try_mod")

  def over(input: Seq[Attribute]): Expressions = new Expressions(positions(input))

  def positions(input: Seq[Attribute]): PartialFunction[Expression, Term] = {
    val attributes = new AttributeSeq(input)
    ({
      case attribute: Attribute if attributes.indexOf(attribute.exprId) >= 0 =>
        column(attributes.indexOf(attribute.exprId))
    })
  }
}

/**
 * Finds the SQL call that an expression stands for. A name and arguments are accepted only if Spark's own registry
 * builds that very expression from them, so no flag that the expression carries can go unnoticed.
 */
private object Calls {
  private lazy val namesByClass: Map[String, Seq[String]] =
    FunctionRegistry.expressions.toSeq.groupMap(_._2._1.getClassName)(_._1).view.mapValues(_.sorted).toMap

  def find(expression: Expression): Option[(String, Seq[Expression])] = {
    val children = expression.children
    val names =
      expression.prettyName.toLowerCase(Locale.ROOT) +: namesByClass.getOrElse(expression.getClass.getName, Nil)
    val candidates = for {
      arguments <- Iterator(children, children.reverse, children.dropRight(1))
      name <- names
    } yield (name, arguments)
    // Other leaves tell of the session or the build.
    val isOpen =
      children.nonEmpty || expression.isInstanceOf[LeafMathExpression] || !expression.isInstanceOf[LeafExpression]
    candidates.find { case (name, arguments) => isOpen && build(name, arguments).contains(expression) }
  }

  private def build(name: String, arguments: Seq[Expression]): Option[Expression] =
    FunctionRegistry.expressions.get(name).flatMap { case (_, builder) => Try(builder(arguments)).toOption }.map {
      case zoned: TimeZoneAwareExpression if zoned.timeZoneId.isEmpty =>
        zoned.withTimeZone(SQLConf.get.sessionLocalTimeZone)
      case built => built
    }
}
