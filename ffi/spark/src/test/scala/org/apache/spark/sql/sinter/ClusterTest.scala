package org.apache.spark.sql.sinter

import java.nio.file.{Files, Path}
import java.util.concurrent.atomic.AtomicBoolean

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.junit.jupiter.api.Assertions._
import org.junit.jupiter.api.Test

import org.apache.spark.scheduler.{SparkListener, SparkListenerStageCompleted}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.sinter.Harness._

/**
 * On a real cluster, answers are the same with the plugin as without. The property `sinter.suites` adds suites to the
 * built-in one, as `TABLES:QUERIES,…`: a folder of Parquet files, and a file of queries.
 */
final class ClusterTest {
  @Test def answersAreSparksAndSurviveTheLossOfAnExecutor(): Unit = Using.resource(new Cluster) { cluster =>
    val spark = cluster.spark
    Shop.create(spark)
    val builtIn = compare(
      spark,
      "shop",
      Shop.queries.filter(query => Set("rollup", "subqueries", "sort", "dynamic_pruning")(query._1))
    )
    val added =
      sys.props.get("sinter.suites").toSeq.flatMap(_.split(',')).map(_.split(':').map(Path.of(_))).flatMap { suite =>
        for (
          file <- Using.resource(Files.list(suite(0)))(_.iterator().asScala.toSeq)
          if !file.toString.contains("dbgen_version")
        ) {
          spark.read.parquet(file.toString).createOrReplaceTempView(file.getFileName.toString.stripSuffix(".parquet"))
        }
        compare(spark, suite(0).getFileName.toString, queries(suite(1)))
      }
    assertEquals("", (builtIn ++ added).mkString("\n"))
    loseAnExecutor(cluster)
  }

  private def compare(spark: SparkSession, suite: String, queries: Seq[(String, String)]): Seq[String] = {
    val runs = queries.flatMap { case (name, sql) =>
      val expected = plain(spark)(spark.sql(sql))
      Seq(true, false).map { isAdaptive =>
        val ours = withSettings(spark, "spark.sql.adaptive.enabled" -> isAdaptive)(outcome(spark.sql(sql)))
        val fault = ours
          .difference(expected)
          .orElse(ours.result.left.toOption)
          .map(fault => s"$suite $name, adaptive $isAdaptive: $fault")
        val left = ours.inSpark.map(_.nodeName).distinct.map(", not " + _).mkString
        println(
          fault.getOrElse(
            s"$suite $name, adaptive $isAdaptive: agrees; ${ours.native.length} of ${ours.operators.length} native$left"
          )
        )
        (ours.native.length, ours.operators.length, fault)
      }
    }
    val (native, all) = (runs.map(_._1).sum, runs.map(_._2).sum)
    println(
      f"$suite: ${runs.count(_._3.isEmpty)} of ${runs.length} runs agree, and ${100.0 * native / all}%.1f%% of $all operators are native"
    )
    runs.flatMap(_._3)
  }

  /** It dies with some of the first stage's output, which the later stages need. */
  private def loseAnExecutor(cluster: Cluster): Unit = {
    val (spark, victim, isDue) = (cluster.spark, cluster.executors.head, new AtomicBoolean(true))
    val sql =
      "SELECT count(*), sum(n), max(key) FROM (SELECT id % 99991 AS key, count(*) AS n FROM range(0, 3000000, 1, 8) GROUP BY 1 DISTRIBUTE BY n, key % 7)"
    spark.sparkContext.addSparkListener(new SparkListener {
      override def onStageCompleted(stage: SparkListenerStageCompleted): Unit =
        if (isDue.getAndSet(false)) victim.destroyForcibly()
    })
    val ours = outcome(spark.sql(sql))
    assertEquals((Right(Seq("(99991, 3000000, 99990)")), Nil, false), (ours.result, ours.inSpark, victim.isAlive))
  }
}
