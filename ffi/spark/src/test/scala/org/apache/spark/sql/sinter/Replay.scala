package org.apache.spark.sql.sinter

import java.nio.file.{Files, Path}

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import com.fasterxml.jackson.databind.ObjectMapper
import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.Test

import org.apache.spark.sql.catalyst.optimizer.{ConstantFolding, ConvertToLocalRelation}
import org.apache.spark.sql.catalyst.plans.logical.Command
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.sinter.Harness._

/**
 * Replays the statements in the JSON lines files under the property `sinter.corpus`, with constants left for the
 * kernels, and compares with plain Spark. It runs only when it is named: `-Dtest=Replay`.
 */
final class Replay {
  private val counts = mutable.Map[String, Int]().withDefaultValue(0)

  @Test def statementsGiveSparksAnswers(): Unit = {
    val files = Using
      .resource(Files.walk(Path.of(sys.props("sinter.corpus"))))(_.iterator().asScala.toSeq)
      .filter(_.toString.endsWith(".jsonl"))
    val spark = session(
      "local[1]",
      "spark.sql.optimizer.excludedRules" -> Seq(ConstantFolding, ConvertToLocalRelation).map(_.ruleName).mkString(","),
      "spark.sql.shuffle.partitions" -> "2"
    )
    try
      files.sorted
        .filter(file => sys.props.get("sinter.only").forall(_.r.findFirstIn(file.toString).nonEmpty))
        .foreach(replay(spark.newSession(), _))
    finally spark.stop()
    assertTrue(counts("agree") > 0)
    assertEquals(0, counts("differ in their exception's class"))
    assertTrue(counts("differ") <= sys.props.getOrElse("sinter.open", "0").toInt)
  }

  private def replay(spark: SparkSession, file: Path): Unit = spark.withActive {
    for ((line, number) <- Files.readString(file).split('\n').zipWithIndex) {
      val sql = new ObjectMapper().readTree(line).get("sql").asText()
      val analyzed = Try(spark.sessionState.executePlan(spark.sessionState.sqlParser.parsePlan(sql)).analyzed)
      if (analyzed.toOption.forall(_.isInstanceOf[Command])) {
        Try(spark.sql(sql))
        counts("are commands or invalid") += 1
      } else {
        val ours = outcome(spark.sql(sql))
        val isUntouched = ours.native.isEmpty && ours.result.isRight
        val theirs = if (isUntouched) ours else plain(spark)(spark.sql(sql))
        val difference = ours.difference(theirs)
        val conditions = Seq(ours, theirs).map(_.result.left.toOption.map(_.dropWhile(_ != ' ')))
        val isSparksFault =
          theirs.result.left.exists(error => error.contains("INTERNAL_ERROR") || error.contains("Job aborted"))
        val kind =
          if (isSparksFault) "fail in Spark without a named cause"
          else if (conditions.head.nonEmpty && conditions.head == conditions.last) "differ in their exception's class"
          else "differ"
        difference.foreach(fault =>
          println(s"${file.getParent.getFileName}/${file.getFileName}:${number + 1}: ${sql.take(500)}\n  $fault")
        )
        counts(if (isUntouched) "stay in Spark" else if (difference.isEmpty) "agree" else kind) += 1
      }
    }
    spark.sessionState.catalog.reset()
    println(
      s"After ${file.getFileName}: " + counts.toSeq.sorted.map { case (kind, count) => s"$count $kind" }.mkString(", ")
    )
  }
}
