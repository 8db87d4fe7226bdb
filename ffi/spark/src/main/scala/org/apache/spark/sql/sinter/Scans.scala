package org.apache.spark.sql.sinter

import java.util.Locale

import org.apache.spark.{Partition, SparkContext, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns
import org.apache.spark.sql.execution.{FileSourceScanExec, RangeExec}
import org.apache.spark.sql.execution.datasources.{FilePartition, FileScanRDD, VariantMetadata}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.SerializableConfiguration

/** Spark lists, prunes and splits the files. The engine reads them. */
private object Scans {

  /** Options and Hadoop settings that change what a file means, or what becomes of one that cannot be read. */
  private val Refused =
    Seq(
      "datetimerebasemode",
      "int96rebasemode",
      "ignorecorruptfiles",
      "ignoremissingfiles",
      "parquet.crypto.factory.class"
    )

  def check(scan: FileSourceScanExec): Unit = {
    val relation = scan.relation
    if (relation.fileFormat.getClass != classOf[ParquetFileFormat])
      throw Unsupported("Only Parquet files are read natively.")
    val options = relation.options.keySet.map(_.toLowerCase(Locale.ROOT))
    def isSet(key: String) =
      options(key) || scan.conf.contains(key) || scan.session.sparkContext.hadoopConfiguration.get(key) != null
    Refused.find(isSet).foreach(key => throw Unsupported(s"Sinter does not support the option $key."))
    val expected = (scan.requiredSchema ++ relation.partitionSchema).map(_.name)
    if (scan.output.map(_.name) != expected || expected.contains(ParquetFileFormat.ROW_INDEX_TEMPORARY_COLUMN_NAME)) {
      throw Unsupported("Sinter does not support metadata columns.")
    }
    if (expected.distinct != expected) throw Unsupported("A partition column hides a stored one.")
    if (scan.requiredSchema.existsRecursively(VariantMetadata.isVariantStruct))
      throw Unsupported("Sinter does not support the type VARIANT.")
    if (ResolveDefaultColumns.hasExistenceDefaultValues(scan.requiredSchema))
      throw Unsupported("A column has a default value.")
  }

  def parquet(scan: FileSourceScanExec): (Source, RDD[_]) = {
    val (session, listed) = (scan.relation.sparkSession, scan.inputRDD.asInstanceOf[FileScanRDD].filePartitions)
    val partitions = if (scan.useSingleTaskExecution) Seq(FilePartition(0, listed.flatMap(_.files).toArray)) else listed
    val hadoop = Option.when(partitions.exists(_.files.exists(!Source.isLocal(_)))) {
      session.sparkContext.broadcast(
        new SerializableConfiguration(session.sessionState.newHadoopConfWithOptions(scan.relation.options))
      )
    }
    val (stored, partitioning) = DataTypeUtils.fromAttributes(scan.output).splitAt(scan.requiredSchema.length)
    (
      Source.Parquet(StructType(stored), StructType(partitioning), hadoop),
      new SplitsRDD(session.sparkContext, partitions)
    )
  }

  def range(range: RangeExec): (Source, RDD[_]) = {
    def bound(slice: Int) = (slice * range.numElements / range.numSlices * range.step + range.start)
      .min(Long.MaxValue)
      .max(Long.MinValue)
      .toLong
    val slices = (0 until range.numSlices).map(slice => Seq(bound(slice), bound(slice + 1), range.step))
    (Source.Numbers, range.session.sparkContext.parallelize(slices, range.numSlices))
  }
}

/** Each partition's one element is its files. */
private final class SplitsRDD(spark: SparkContext, @transient private val splits: Seq[FilePartition])
    extends RDD[FilePartition](spark, Nil) {
  override protected def getPartitions: Array[Partition] = splits.toArray

  override protected def getPreferredLocations(split: Partition): Seq[String] =
    split.asInstanceOf[FilePartition].preferredLocations().toSeq

  override def compute(split: Partition, context: TaskContext): Iterator[FilePartition] = Iterator(
    split.asInstanceOf[FilePartition]
  )
}
