package org.apache.spark.sql.sinter

import java.net.URI
import java.util.concurrent.{CompletableFuture, TimeUnit}

import org.apache.hadoop.fs.RawLocalFileSystem
import org.junit.jupiter.api.{AfterAll, Test, TestInstance}
import org.junit.jupiter.api.Assertions._

import org.apache.spark.{SparkArithmeticException, SparkEnv, SparkException}
import org.apache.spark.sql.sinter.Harness._

/** Local files under a scheme that the engine cannot open by itself. */
final class ElsewhereFileSystem extends RawLocalFileSystem {
  override def getUri: URI = URI.create("elsewhere:///")
}

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
final class PluginTest {
  private val spark = session(
    "local[2]",
    "spark.memory.offHeap.enabled" -> "true",
    "spark.memory.offHeap.size" -> "96m",
    // Spark's own reader fails on NULL elements of arrays when its vectors are off the heap.
    "spark.sql.columnVector.offheap.enabled" -> "false",
    "spark.buffer.pageSize" -> "1m",
    "spark.unsafe.exceptionOnMemoryLeak" -> "true",
    "spark.sql.files.maxPartitionBytes" -> "150k",
    "spark.sql.files.openCostInBytes" -> "1k",
    "spark.hadoop.fs.elsewhere.impl" -> classOf[ElsewhereFileSystem].getName
  )
  private val tables = Shop.create(spark)
  spark.udf.register("twice", (value: Long) => 2 * value)

  @AfterAll def stop(): Unit = spark.stop()

  private def agreed(sql: String): Outcome = {
    val ours = outcome(spark.sql(sql))
    assertEquals(None, ours.difference(plain(spark)(spark.sql(sql))), sql)
    assertTrue(ours.result.isRight, s"$sql: ${ours.result}")
    ours
  }

  private def explained(sql: String): String = spark.sql(s"EXPLAIN $sql").head().getString(0)

  private def total(ours: Outcome, name: String, metric: String): Long =
    ours.native.filter(_.nodeName == name).map(_.metrics(metric).value).sum

  @Test def queriesRunNativelyWithSparksAnswers(): Unit = {
    val faults = Shop.queries.flatMap { case (name, sql) =>
      val expected = plain(spark)(spark.sql(sql))
      assertTrue(expected.result.isRight, s"$name: ${expected.result}")
      Seq(true -> "10m", false -> "10m", false -> "-1").flatMap { case (isAdaptive, threshold) =>
        val settings =
          Seq("spark.sql.adaptive.enabled" -> isAdaptive.toString, "spark.sql.autoBroadcastJoinThreshold" -> threshold)
        val ours = withSettings(spark, settings: _*)(outcome(spark.sql(sql)))
        val reasons = ours.inSpark
          .filterNot(_.nodeName == "EmptyRelation")
          .map(plan => s"leaves ${plan.nodeName}: ${plan.getTagValue(Offload.Reason)}")
        (ours.difference(expected) ++ reasons).map(fault => s"$name with $settings $fault")
      }
    }
    assertEquals("", faults.mkString("\n"))
  }

  @Test def eitherHalfOfAnAggregationMayStayInSpark(): Unit = {
    val calls = (value: String) =>
      s"count($value), sum($value), avg($value), sum($value * big), avg($value * price), stddev($value), last($value * 0)"
    for (sql <- Seq(s"SELECT ${calls("id")}, twice(max(id))", s"SELECT ${calls("id")}, max(twice(id))")) {
      val ours = agreed(sql + " FROM sales WHERE id < 500 GROUP BY region")
      assertTrue(
        ours.native.exists(_.nodeName == "SinterHashAggregate") && ours.inSpark.exists(_.nodeName == "HashAggregate"),
        sql
      )
    }
  }

  @Test def sparksOperatorsGetTheOrderAndTheBroadcastsThatTheyExpect(): Unit = {
    val joined =
      "SELECT /*+ MERGE(s, i, b) */ s.id, city FROM sales s JOIN items i ON s.item = i.item JOIN buyers b ON s.item = INT(b.buyer)"
    for (isAdaptive <- Seq(true, false)) withSettings(spark, "spark.sql.adaptive.enabled" -> isAdaptive) {
      assertTrue(agreed(s"$joined AND twice(s.id) > b.buyer").inSpark.exists(_.nodeName == "SortMergeJoin"))
      assertTrue(
        agreed("SELECT id FROM sales s JOIN items i ON s.item = i.item AND twice(s.id) < i.item").inSpark.exists(
          _.nodeName == "BroadcastHashJoin"
        )
      )
    }
  }

  @Test def skewedPartitionsAreSplit(): Unit = withSettings(
    spark,
    "spark.sql.autoBroadcastJoinThreshold" -> -1,
    "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes" -> "1k",
    "spark.sql.adaptive.skewJoin.skewedPartitionFactor" -> 1.2,
    "spark.sql.adaptive.advisoryPartitionSizeInBytes" -> "4k"
  ) {
    val ours = agreed("SELECT id, note, city FROM sales LEFT JOIN buyers USING (buyer)")
    assertTrue(ours.native.exists {
      case native: SinterExec => native.original.nodeName.contains("skew=true")
      case _ => false
    })
  }

  @Test def dynamicPruningSkipsFiles(): Unit = for (isAdaptive <- Seq(true, false))
    withSettings(spark, "spark.sql.adaptive.enabled" -> isAdaptive) {
      assertEquals(7500 + 1200, total(agreed(Shop.queries.toMap.apply("dynamic_pruning")), "SinterScan", Stage.Rows))
    }

  @Test def bloomFiltersDropRowsBeforeAShuffle(): Unit = withSettings(
    spark,
    "spark.sql.autoBroadcastJoinThreshold" -> -1,
    "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold" -> 1
  ) {
    val ours = agreed("SELECT id FROM sales JOIN buyers USING (buyer) WHERE city = '7'")
    assertTrue(total(ours, "SinterShuffleExchange", Stage.Rows) < 3000)
  }

  @Test def aBareScanIsNativeUnderAResultOrAWrite(): Unit = {
    assertEquals(Nil, agreed("SELECT * FROM sales").inSpark)
    spark.sql("CREATE TABLE copied USING parquet AS SELECT * FROM sales LIMIT 0")
    val write = "INSERT INTO copied SELECT * FROM sales"
    assertTrue(explained(write).contains("SinterScan"), explained(write))
    spark.sql(write)
    assertEquals(None, plain(spark)(spark.table("copied")).difference(plain(spark)(spark.table("sales"))))
  }

  @Test def explainTellsWhatStaysInSparkAndWhy(): Unit = {
    val text = explained("SELECT twice(count(*)) FROM sales")
    assertTrue(
      text.contains("SinterScan") && text.contains(
        "HashAggregate stays in Spark. Sinter does not support the expression"
      ),
      text
    )
    assertTrue(explained("SELECT twice(id) FROM sales").contains("would cost more than it saves"))
    withSettings(spark, "spark.sql.legacy.timeParserPolicy" -> "LEGACY") {
      assertTrue(
        explained("SELECT count(*) FROM sales").contains(
          "Sinter has spark.sql.legacy.timeParserPolicy only at its default"
        )
      )
    }
    assertEquals(
      Nil,
      agreed("SELECT max(file) FROM (SELECT input_file_name() AS file FROM items)").native.filter(
        _.nodeName == "SinterScan"
      )
    )
  }

  @Test def errorsAreSparks(): Unit = {
    val error = assertThrows(
      classOf[SparkArithmeticException],
      () => spark.sql("SELECT sum(10 div (id - 77)) FROM sales").collect()
    )
    assertEquals(("DIVIDE_BY_ZERO", "22012"), (error.getCondition, error.getSqlState))
    withSettings(spark, "spark.sql.ansi.enabled" -> false)(
      agreed("SELECT sum(10 div (id - 77)), sum(big * 1e9BD) FROM sales")
    )
  }

  @Test def otherFileSystemsAreReadThroughHadoop(): Unit = {
    spark.read.parquet(s"elsewhere://$tables/sales").createOrReplaceTempView("far")
    assertEquals(
      30000,
      total(agreed("SELECT region, max(note), sum(price), max(tags) FROM far GROUP BY 1"), "SinterScan", Stage.Rows)
    )
  }

  @Test def storedTablesKeepTheirMeaning(): Unit = {
    spark.sql(
      "CREATE TABLE coded (code CHAR(4), number INT, extra VARIANT) USING parquet CLUSTERED BY (number) INTO 3 BUCKETS"
    )
    spark.sql(
      "INSERT INTO coded SELECT family, max(item), parse_json(concat('[', max(item), ']')) FROM items GROUP BY family"
    )
    assertEquals(
      Nil,
      agreed("SELECT a.code, b.code FROM coded a JOIN coded b USING (number) WHERE a.code <> '3'").inSpark
    )
    agreed("SELECT sum(variant_get(extra, '$[0]', 'int')) FROM coded")
  }

  @Test def operatorsCountTheirRows(): Unit = {
    val ours = agreed(
      "SELECT count(*) FROM range(0, 1000, 1, 2) LATERAL VIEW explode(array(1, 2, 3)) AS x WHERE (id + x) % 2 = 0"
    )
    assertEquals(
      Seq(1000, 3000, 1500, 3),
      Seq("Range", "Generate", "Filter", "HashAggregate").map(name => total(ours, "Sinter" + name, Stage.Rows).toInt)
    )
  }

  @Test def workBeyondSparksMemorySpills(): Unit = withSettings(spark, "spark.sql.shuffle.partitions" -> 2) {
    val ours = outcome(
      spark.sql(
        "SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM range(0, 1200000, 1, 2) GROUP BY repeat(STRING(id div 2), 20))"
      )
    )
    assertEquals(Right(Seq("(600000, 1200000)")), ours.result)
    assertTrue(total(ours, "SinterHashAggregate", Stage.Spill) > 0)
    assertEquals(0, SparkEnv.get.memoryManager.executionMemoryUsed)
  }

  @Test def aKilledTaskStopsItsKernel(): Unit = {
    val tracker = spark.sparkContext.statusTracker
    def awaitTasks(isEnough: Int => Boolean): Unit = {
      val deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60)
      while (!isEnough(tracker.getExecutorInfos.map(_.numRunningTasks()).sum)) {
        assertTrue(System.nanoTime() < deadline)
        Thread.sleep(50)
      }
    }
    awaitTasks(_ == 0)
    val endless = CompletableFuture.supplyAsync(() =>
      assertThrows(classOf[SparkException], () => spark.sql("SELECT max(hash(id)) FROM range(1e15)").collect())
    )
    awaitTasks(_ > 0)
    Thread.sleep(500)
    spark.sparkContext.cancelAllJobs()
    endless.get(60, TimeUnit.SECONDS)
    awaitTasks(_ == 0)
    assertEquals(0, SparkEnv.get.memoryManager.executionMemoryUsed)
  }
}
