package org.apache.spark.sql.sinter

import scala.collection.mutable.ArrayBuffer
import scala.reflect.ClassTag

import org.apache.spark._
import org.apache.spark.rdd.{RDD, ZippedPartitionsBaseRDD, ZippedPartitionsPartition}
import org.apache.spark.serializer.Serializer
import org.apache.spark.shuffle.{BaseShuffleHandle, ShuffleHandle, ShuffleWriteProcessor}
import org.apache.spark.shuffle.sort.{SerializedShuffleHandle, SortShuffleManager}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.sinter.Term._
import org.apache.spark.sql.types.StructType

/** Gathers adjoining native operators into one plan, and makes the RDD that runs it. Each stage makes one RDD. */
private final class Stage private (spark: SparkContext, settings: Engine.Settings, private var schema: StructType) {

  /** Each with the RDD that it is fed from, unless it is a broadcast. */
  private val sources = ArrayBuffer[(Source, Option[RDD[_]])]()
  private var meters = Meters()
  private var plan: Term = _

  /** Also adds the stage's rows to `metric`. */
  def counting(metric: SQLMetric): Stage = {
    meters = meters.copy(output = meters.output :+ metric)
    this
  }

  /** For a trial run, which is not counted. */
  def projecting(outputs: Seq[Term], outputSchema: StructType): Stage = {
    plan = project(plan, outputs)
    schema = outputSchema
    meters = Meters()
    this
  }

  def rows(): RDD[InternalRow] = {
    val width = schema.length
    run(None)(_.rows(width))
  }

  /** Each row of the result is blocks of rows. */
  def blocks(): RDD[InternalRow] = run(Some(1))(_.blocks.map(_._2))

  def shuffle(
      partitions: Int,
      target: Term,
      size: SQLMetric,
      writes: Map[String, SQLMetric]
  ): ShuffleDependency[Int, InternalRow, InternalRow] = {
    if (partitions > 1) plan = project(plan, columns(schema.indices) :+ target)
    Stage.dependency(run(Some(partitions))(_.blocks), partitions, size, writes)
  }

  private def run[T: ClassTag](partitions: Option[Int])(read: NativeTask => Iterator[T]): RDD[T] =
    new StageRDD(
      spark,
      sources.flatMap(_._2).toSeq,
      Program(settings, sources.map(_._1).toSeq, Engine.encode(plan), partitions, meters),
      read
    )

  private def add(input: SparkPlan, isTop: Boolean): Term = input match {
    case native: SinterExec =>
      native.prepared {
        val term = native.operator.term.filled {
          case Child(index) => child(native, index)
          case Leaf => leaf(native)
          case subquery: Subquery => Stage.value(native, subquery)
        }
        val rows = native.metrics(Stage.Rows)
        if (isTop) meters = meters.copy(output = Seq(rows), stage = native.metrics.view.filterKeys(Stage.Totals).toMap)
        if (isTop || native.original.isInstanceOf[ProjectExec]) {
          term
        } else if (term.parts.head == "source") {
          meters = meters.copy(sources = meters.sources + (sources.length - 1 -> rows))
          term
        } else {
          meters = meters.copy(operators = meters.operators :+ rows)
          Term("meter", term)
        }
      }
    case _ =>
      Offload.behind(input) match {
        case broadcast: SinterBroadcastExchangeExec => source(Source.Shared(broadcast.blocks), None, input.schema)
        case _ =>
          input.execute() match {
            case decoded: BlockRowsRDD => fed(decoded.blocks, input.schema)
            case rows => source(Source.Rows(input.schema), Some(rows), input.schema)
          }
      }
  }

  private def child(native: SinterExec, index: Int): Term = native.original match {
    case _: TakeOrderedAndProjectExec =>
      val best = Stage.of(native.children.head, settings)
      best.plan = Operator.bestOf(native.operator.term).filled {
        case subquery: Subquery => Stage.value(native, subquery)
        case _ => best.plan
      }
      best.meters = best.meters.copy(output = Nil)
      fed(Stage.gathered(best.blocks()), best.schema)
    case _ => add(native.children(index), isTop = false)
  }

  private def leaf(native: SinterExec): Term = {
    def partitioned(leaf: (Source, RDD[_])) = source(leaf._1, Some(leaf._2), native.schema)
    native.original match {
      case scan: FileSourceScanExec => partitioned(Scans.parquet(scan))
      case range: RangeExec => partitioned(Scans.range(range))
      case carrier => fed(carrier.mapChildren(BlocksExec(_, settings)).execute(), native.schema)
    }
  }

  private def fed(blocks: RDD[InternalRow], schema: StructType): Term =
    source(Source.Blocks(schema), Some(blocks), schema)

  private def source(source: Source, rdd: Option[RDD[_]], schema: StructType): Term = {
    sources += source -> rdd
    Term("source", sources.length - 1, schema)
  }
}

private object Stage {
  val Rows = "numOutputRows"
  val Time = "stageTime"
  val PeakMemory = "peakMemory"
  val Spill = "spillSize"
  private val Totals = Set(Time, PeakMemory, Spill)

  /** The topmost operator of a stage reports these for all of it. */
  def metrics(spark: SparkContext): Map[String, SQLMetric] = Map(
    Time -> SQLMetrics.createNanoTimingMetric(spark, "time in native stage"),
    PeakMemory -> SQLMetrics.createSizeMetric(spark, "peak memory"),
    Spill -> SQLMetrics.createSizeMetric(spark, "spill size")
  )

  def of(native: SinterExec): Stage = of(native, native.operator.settings)

  def of(plan: SparkPlan, settings: Engine.Settings): Stage = {
    val stage = new Stage(plan.session.sparkContext, settings, plan.schema)
    stage.plan = stage.add(plan, isTop = true)
    stage
  }

  private def value(native: SinterExec, subquery: Subquery): Term =
    native.subqueryExpressions.collectFirst {
      case scalar: ScalarSubquery if scalar.exprId == subquery.id => literal(scalar.toLiteral)
    }.get

  private def dependency(
      blocks: RDD[(Int, InternalRow)],
      partitions: Int,
      size: SQLMetric,
      writes: Map[String, SQLMetric]
  ): ShuffleDependency[Int, InternalRow, InternalRow] = {
    val writer = ShuffleExchangeExec.createShuffleWriteProcessor(writes)
    val (partitioner, serializer) = (new PartitionIdPassthrough(partitions), new UnsafeRowSerializer(1, size))
    if (partitions > 1 && SparkEnv.get.blockingShuffleManager.getClass == classOf[SortShuffleManager]) {
      new SortedDependency(blocks, partitioner, serializer, writer)
    } else {
      new ShuffleDependency(blocks, partitioner, serializer, None, None, false, writer)
    }
  }

  /** In one partition. */
  private def gathered(blocks: RDD[InternalRow]): RDD[InternalRow] = if (blocks.getNumPartitions == 1) blocks
  else {
    val writes = SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(blocks.context)
    new ShuffledRowRDD(
      dependency(blocks.map((0, _)), 1, null, writes),
      SQLShuffleReadMetricsReporter.createShuffleReadMetrics(blocks.context)
    )
  }
}

/** To spare itself a sort, Spark would write a file for each partition and then copy them. Blocks are too few for that to pay. */
private final class SortedDependency(
    blocks: RDD[(Int, InternalRow)],
    parts: Partitioner,
    format: Serializer,
    writer: ShuffleWriteProcessor
) extends ShuffleDependency[Int, InternalRow, InternalRow](blocks, parts, format, None, None, false, writer) {
  override val shuffleHandle: ShuffleHandle =
    if (SortShuffleManager.canUseSerializedShuffle(this)) {
      new SerializedShuffleHandle(shuffleId, this)
    } else {
      new BaseShuffleHandle(shuffleId, this)
    }
}

/** Gives blocks where its child would give rows. */
private final case class BlocksExec(plan: SparkPlan, settings: Engine.Settings) extends LeafExecNode {
  override def output: Seq[Attribute] = plan.output

  override def outputPartitioning: Partitioning = plan.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = plan.outputOrdering

  override protected def doExecute(): RDD[InternalRow] = Stage.of(plan, settings).blocks()
}

private final class StageRDD[T: ClassTag](
    spark: SparkContext,
    inputs: Seq[RDD[_]],
    program: Program,
    read: NativeTask => Iterator[T]
) extends ZippedPartitionsBaseRDD[T](spark, inputs) {
  override def compute(split: Partition, context: TaskContext): Iterator[T] = {
    val partitions = split.asInstanceOf[ZippedPartitionsPartition].partitions
    read(
      program.start(
        context,
        rdds.iterator.zip(partitions).map { case (rdd, partition) => rdd.iterator(partition, context) }
      )
    )
  }
}

/** The rows in `blocks`. A native reader takes the blocks instead. */
private final class BlockRowsRDD(val blocks: RDD[InternalRow], schema: StructType, settings: Engine.Settings)
    extends RDD[InternalRow](blocks) {
  override protected def getPartitions: Array[Partition] = blocks.partitions

  override def compute(split: Partition, context: TaskContext): Iterator[InternalRow] = {
    val program =
      Program(settings, Seq(Source.Blocks(schema)), Engine.encode(Term("source", 0, schema)), None, Meters())
    program.start(context, Iterator(blocks.iterator(split, context))).rows(schema.length)
  }
}
