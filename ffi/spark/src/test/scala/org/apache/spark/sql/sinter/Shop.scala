package org.apache.spark.sql.sinter

import java.nio.file.Path

import org.apache.spark.sql.classic.SparkSession

/** Parquet tables with NULLs, skew and every kind of type, and the queries of `queries.sql` over them. */
private object Shop {
  private val Tables = Seq(
    "sales" -> """
      SELECT id, IF(id % 17 = 0, NULL, CAST(id * 7919 % 1300 AS INT)) AS item, IF(id % 3 = 0, 5, id * 31 % 2100) AS buyer,
        IF(id % 11 = 0, NULL, CAST(id * 37 % 100000 / 100 - 50 AS DECIMAL(9, 2))) AS price,
        CAST(id % 1000 AS DECIMAL(30, 4)) * 1e20BD AS big,
        CASE id % 50 WHEN 0 THEN NULL WHEN 1 THEN -0.0D WHEN 2 THEN DOUBLE('NaN') ELSE id % 7 / 4 END AS weight,
        DATE '2023-12-01' + INT(id % 400) AS day, TIMESTAMP '2024-03-10 08:00:00' + make_dt_interval(0, 0, INT(id)) AS at,
        IF(id % 13 = 0, NULL, concat('note é', id % 977, repeat('_', INT(id % 5)))) AS note,
        IF(id % 9 = 0, NULL, slice(array(id % 4, NULL, id % 3), 1, INT(id % 4))) AS tags,
        named_struct('kind', STRING(id % 3), 'size', FLOAT(id % 5)) AS box, map(STRING(id % 2), id) AS extras, INT(id % 4) AS region
      FROM range(0, 30000, 1, 2)""",
    "items" -> """
      SELECT INT(id) AS item, concat('item ', id) AS name, IF(id % 10 = 0, NULL, STRING(id % 12)) AS family, INT(id % 4) AS region
      FROM range(0, 1200, 1, 2)""",
    "buyers" -> "SELECT id AS buyer, STRING(id % 25) AS city, id % 2 = 0 AS is_member FROM range(100, 2500, 1, 3)"
  )

  val queries: Seq[(String, String)] = Harness.queries(Path.of(getClass.getResource("/queries.sql").toURI))

  /** Returns the folder that holds them. */
  def create(spark: SparkSession): Path = {
    val folder = Harness.folder()
    Harness.withSettings(spark, "spark.sinter.enabled" -> false) {
      for ((name, sql) <- Tables) {
        val (writer, path) =
          (spark.sql(sql).write.option("parquet.block.size", 64 << 10), folder.resolve(name).toString)
        (if (name == "sales") writer.partitionBy("region") else writer).parquet(path)
        spark.read.parquet(path).createOrReplaceTempView(name)
      }
    }
    folder
  }
}
