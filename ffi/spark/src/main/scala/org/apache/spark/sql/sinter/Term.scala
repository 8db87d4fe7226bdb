package org.apache.spark.sql.sinter

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{ExprId, InterpretedUnsafeProjection, Literal}
import org.apache.spark.sql.types.DataType

/** An operator or expression for the engine: its name, and then its parts. `term.rs` and `plan.rs` are the other end. */
private final case class Term(parts: Any*) {

  /** Replaces each [[Term.Hole]]. */
  def filled(fill: Term.Hole => Term): Term = {
    def within(part: Any): Any = part match {
      case Term(hole: Term.Hole) => fill(hole)
      case Term(parts @ _*) => Term(parts.map(within): _*)
      case dataType: DataType => dataType
      case items: Seq[_] => items.map(within)
      case other => other
    }
    within(this).asInstanceOf[Term]
  }
}

private object Term {

  /** What an operator's term leaves open until the operator runs. */
  sealed trait Hole
  final case class Child(index: Int) extends Hole

  /** The rows that a leaf reads. */
  case object Leaf extends Hole
  final case class Subquery(id: ExprId, dataType: DataType) extends Hole

  def child(index: Int = 0): Term = Term(Child(index))

  def column(position: Int): Term = Term("column", position)

  def columns(positions: Seq[Int]): Seq[Term] = positions.map(column)

  def literal(value: Any): Term = literal(Literal(value))

  def literal(value: Literal): Term = Term("literal", value.dataType, row(Seq(value)))

  def absent(dataType: DataType): Term = literal(Literal(null, dataType))

  /** The bytes of an UnsafeRow. */
  def row(values: Seq[Literal]): Array[Byte] =
    InterpretedUnsafeProjection.createProjection(values)(InternalRow.empty).getBytes

  def row(values: InternalRow, types: Seq[DataType]): Array[Byte] =
    row(types.zipWithIndex.map { case (dataType, at) =>
      Literal(if (values.isNullAt(at)) null else values.get(at, dataType), dataType)
    })

  /** Outside ANSI mode. */
  def call(name: String, arguments: Term*): Term = call(name, ansi = false, arguments)

  def call(name: String, ansi: Boolean, arguments: Seq[Term]): Term = Term("call", name, ansi, arguments)

  def expect(dataType: DataType, value: Term): Term = Term("expect", dataType, Seq(value))

  def cast(value: Term, to: DataType, ansi: Boolean): Term = Term("cast", to, ansi, Seq(value))

  def tryCast(value: Term, to: DataType): Term = Term("tryCast", to, Seq(value))

  def filtered(aggregate: Term, condition: Term): Term = Term("filtered", Seq(aggregate, condition))

  def project(input: Term, outputs: Seq[Term]): Term = Term("project", input, outputs)

  def filter(input: Term, condition: Term): Term = Term("filter", input, condition)
}
