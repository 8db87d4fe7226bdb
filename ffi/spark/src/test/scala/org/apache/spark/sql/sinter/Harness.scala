package org.apache.spark.sql.sinter

import java.nio.file.{Files, Path}

import scala.util.control.NonFatal

import org.apache.spark.{SparkConf, SparkThrowable}
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.plans.logical.{GlobalLimit, LocalLimit, LogicalPlan, Project, Sort}
import org.apache.spark.sql.classic.{DataFrame, SparkSession}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.util.Utils

/** What came of a query: its rows as text, or else its error's class and main condition. */
private final case class Outcome(result: Either[String, Seq[String]], isOrdered: Boolean, operators: Seq[SparkPlan]) {
  def native: Seq[SparkPlan] = operators.filter(_.nodeName.startsWith("Sinter"))

  def inSpark: Seq[SparkPlan] = operators.filterNot(_.nodeName.startsWith("Sinter"))

  /** How it differs from plain Spark's, if it does. */
  def difference(expected: Outcome): Option[String] = (result, expected.result) match {
    case (Right(ours), Right(theirs)) =>
      val (missing, extra) = (theirs.diff(ours), ours.diff(theirs))
      if (missing.nonEmpty || extra.nonEmpty) Some(s"lacks ${missing.take(3)} and has ${extra.take(3)}".take(600))
      else Option.when(isOrdered && ours != theirs)("has another order")
    case (ours, theirs) =>
      Option.when(ours != theirs)(s"gives ${ours.toString.take(900)} for ${theirs.toString.take(400)}")
  }
}

/** Runs queries with the plugin on and off. */
private object Harness extends AdaptiveSparkPlanHelper {
  def folder(): Path = Utils.createTempDir().toPath

  def session(master: String, settings: (String, String)*): SparkSession = {
    val conf = new SparkConf()
      .setMaster(master)
      .setAppName("sinter-tests")
      .setAll(
        Seq(
          "spark.plugins" -> "dev.sinter.spark.SinterPlugin",
          "spark.driver.host" -> "127.0.0.1",
          "spark.driver.bindAddress" -> "127.0.0.1",
          "spark.ui.enabled" -> "false",
          "spark.sql.ui.retainedExecutions" -> "10",
          "spark.sql.session.timeZone" -> "UTC",
          "spark.sql.shuffle.partitions" -> "5",
          "spark.sql.warehouse.dir" -> folder().toString
        ) ++ settings
      )
    SparkSession.builder().config(conf).getOrCreate()
  }

  def withSettings[T](spark: SparkSession, settings: (String, Any)*)(body: => T): T = {
    val before = settings.map { case (key, _) => key -> spark.conf.getAll.get(key) }
    settings.foreach { case (key, value) => spark.conf.set(key, value.toString) }
    try body
    finally before.foreach { case (key, value) => value.fold(spark.conf.unset(key))(spark.conf.set(key, _)) }
  }

  def plain(spark: SparkSession)(query: => DataFrame): Outcome =
    withSettings(spark, "spark.sinter.enabled" -> false)(outcome(query))

  def outcome(query: => DataFrame): Outcome = {
    var (plan, isOrdered) = (Option.empty[SparkPlan], false)
    val result =
      try {
        val frame = query
        plan = Some(frame.queryExecution.executedPlan)
        isOrdered = isSorted(frame.queryExecution.analyzed)
        Right(frame.collect().toSeq.map(text))
      } catch { case NonFatal(error) => Left(describe(error)) }
    Outcome(result, isOrdered, plan.toSeq.flatMap(operators))
  }

  /** Each query follows a line `-- name: NAME`. */
  def queries(file: Path): Seq[(String, String)] = Files.readString(file).split("-- name: ").toSeq.tail.map { entry =>
    val (name, sql) = entry.span(_ != '\n')
    name.trim -> sql.trim.stripSuffix(";")
  }

  /** Those that do work, in the plan and its subqueries. */
  private def operators(plan: SparkPlan): Seq[SparkPlan] =
    collectWithSubqueries(plan) { case operator => operator }.filter {
      case _: AdaptiveSparkPlanExec | _: QueryStageExec | _: AQEShuffleReadExec | _: ReusedExchangeExec => false
      case _: WholeStageCodegenExec | _: InputAdapter | _: BaseSubqueryExec | _: ColumnarToRowExec => false
      case _ => true
    }

  private def isSorted(plan: LogicalPlan): Boolean = plan match {
    case _: Project | _: GlobalLimit | _: LocalLimit => isSorted(plan.children.head)
    case _ => plan.isInstanceOf[Sort]
  }

  private def describe(error: Throwable): String = {
    val causes = Iterator.iterate(error)(_.getCause).takeWhile(_ != null).toSeq
    causes
      .collectFirst {
        case known: SparkThrowable if known.getCondition != null =>
          val condition = known.getCondition.takeWhile(_ != '.')
          s"${known.getClass.getSimpleName} $condition" + (if (condition == "INTERNAL_ERROR")
                                                             " " + Utils.exceptionString(causes.last).take(1500)
                                                           else "")
      }
      .getOrElse(error.toString.linesIterator.next())
  }

  /** Doubles have eleven digits, since the order in which they are added up is open. */
  private def text(value: Any): String = value match {
    case row: Row => row.toSeq.map(text).mkString("(", ", ", ")")
    case bytes: Array[Byte] => bytes.mkString("x", ".", "")
    case map: collection.Map[_, _] =>
      map.toSeq.map(entry => text(entry._1) + " -> " + text(entry._2)).sorted.mkString("{", ", ", "}")
    case items: Iterable[_] => items.map(text).mkString("[", ", ", "]")
    case number: Double => f"$number%.10e"
    case other => String.valueOf(other)
  }
}
