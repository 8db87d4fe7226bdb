package org.apache.spark.sql.sinter

import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.sinter.Term._

/** Every join is a hash join. Without a broadcast, each task builds the side that turned out smaller. */
private object Joins {
  def shuffled(plan: BaseJoinExec): Term = join(plan, child(0), None)

  def broadcast(plan: BaseJoinExec, side: BuildSide): Term = {
    val keepsUnmatched = plan.joinType match {
      case _: InnerLike => false
      case FullOuter => true
      case RightOuter => side != BuildLeft
      case _ => side == BuildLeft
    }
    if (keepsUnmatched) throw Unsupported("No one task can tell which of the broadcast rows have no match.")
    if (!Offload.isNative(if (side == BuildLeft) plan.left else plan.right, orWillBe = true)) {
      throw Unsupported("The broadcast is in Spark's format.")
    }
    plan match {
      case hashed: BroadcastHashJoinExec if hashed.isNullAwareAntiJoin => join(plan, decidable(hashed), Some(false))
      case _ => join(plan, child(0), Some(side == BuildLeft))
    }
  }

  private def join(plan: BaseJoinExec, left: Term, buildsLeft: Option[Boolean]): Term = {
    val kind = plan.joinType match {
      case _: InnerLike => "inner"
      case LeftOuter => "left"
      case RightOuter => "right"
      case FullOuter => "full"
      case LeftSemi => "semi"
      case LeftAnti => "anti"
      case LeftSingle => "single"
      case _: ExistenceJoin => "exists"
      case other => throw Unsupported(s"Sinter does not support a ${other.sql} join.")
    }
    val (leftKeys, rightKeys) =
      (Expressions.over(plan.left.output)(plan.leftKeys), Expressions.over(plan.right.output)(plan.rightKeys))
    val residual = Expressions.over(plan.left.output ++ plan.right.output)(plan.condition.toSeq)
    Term("join", left, child(1), kind, buildsLeft, leftKeys, rightKeys, residual)
  }

  /** The left rows for which `NOT IN` can be true: all if the list is empty, and otherwise those that meet no NULL. */
  private def decidable(plan: BroadcastHashJoinExec): Term = {
    val (leftKey, rightKey) =
      (Expressions.over(plan.left.output)(plan.leftKeys.head), Expressions.over(plan.right.output)(plan.rightKeys.head))
    val counts = Term("aggregate", child(1), Nil, Seq(call("count", literal(1)), call("count", rightKey)))
    val (all, present) = (column(plan.left.output.length), column(plan.left.output.length + 1))
    val condition =
      call("or", call("=", all, literal(0L)), call("and", call("=", all, present), call("isnotnull", leftKey)))
    Term("join", child(0), counts, "semi", Some(false), Nil, Nil, Seq(condition))
  }
}
