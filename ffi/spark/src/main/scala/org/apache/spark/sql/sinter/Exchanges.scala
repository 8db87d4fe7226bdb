package org.apache.spark.sql.sinter

import java.util.concurrent.{ExecutionException, ExecutorService, Future => JavaFuture, TimeoutException, TimeUnit}

import scala.concurrent.{Future, Promise}

import org.apache.spark._
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, NullsFirst, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen.LazilyGeneratedOrdering
import org.apache.spark.sql.catalyst.plans.logical.Statistics
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.metric._
import org.apache.spark.sql.internal.{SQLConf, StaticSQLConf}
import org.apache.spark.sql.sinter.Term._
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.util.{LazyTry, ThreadUtils}

/**
 * A shuffle whose records are blocks of rows. Spark's shuffle service moves them as it would rows, so adaptive
 * execution coalesces and splits its partitions as usual. To a reader that is not native it gives rows.
 */
private final case class SinterShuffleExchangeExec(
    override val outputPartitioning: Partitioning,
    child: SparkPlan,
    shuffleOrigin: ShuffleOrigin,
    advisoryPartitionSize: Option[Long]
)(settings: Engine.Settings, @transient private val keys: Seq[Term])
    extends ShuffleExchangeLike {
  private lazy val writeMetrics = SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(sparkContext)
  private lazy val readMetrics = SQLShuffleReadMetricsReporter.createShuffleReadMetrics(sparkContext)

  override lazy val metrics: Map[String, SQLMetric] = readMetrics ++ writeMetrics ++ Map(
    "dataSize" -> SQLMetrics.createSizeMetric(sparkContext, "data size"),
    Stage.Rows -> SQLMetrics.createMetric(sparkContext, "number of output rows")
  )

  @transient private lazy val dependency: ShuffleDependency[Int, InternalRow, InternalRow] = {
    val count = outputPartitioning.numPartitions
    val (partitions, target) = outputPartitioning match {
      case _: HashPartitioning => (count, call("pmod", call("hash", keys: _*), literal(count)))
      case range: RangePartitioning => ranges(range)
      case _ => (1, literal(0))
    }
    Stage
      .of(child, settings)
      .counting(metrics(Stage.Rows))
      .shuffle(partitions, target, metrics("dataSize"), writeMetrics)
  }

  /** Spark samples the keys and chooses the bounds. */
  private def ranges(range: RangePartitioning): (Int, Term) = {
    val types = range.ordering.map(_.dataType)
    val schema = StructType(types.map(StructField("key", _)))
    val sample = Stage.of(child, settings).projecting(keys, schema).rows().map(row => (row.copy(), null))
    val order = range.ordering.zipWithIndex.map { case (key, at) =>
      key.copy(BoundReference(at, key.dataType, nullable = true))
    }
    val ordering: Ordering[InternalRow] = new LazilyGeneratedOrdering(order)
    val partitioner = new RangePartitioner(range.numPartitions, sample, true, conf.rangeExchangeSampleSizePerPartition)(
      ordering,
      implicitly
    )
    val field = classOf[RangePartitioner[_, _]].getDeclaredField("rangeBounds")
    field.setAccessible(true)
    val bounds = field.get(partitioner).asInstanceOf[Array[InternalRow]].toSeq.map(row(_, types))
    val directions = order.map(key => Seq(!key.isAscending, key.nullOrdering == NullsFirst))
    (bounds.length + 1, Term("rangeOf", directions, schema, bounds, keys))
  }

  @transient override lazy val mapOutputStatisticsFuture: Future[MapOutputStatistics] =
    if (numMappers == 0) Future.successful(null) else sparkContext.submitMapStage(dependency)

  override def numMappers: Int = dependency.rdd.getNumPartitions

  override def numPartitions: Int = dependency.partitioner.numPartitions

  override def shuffleId: Int = dependency.shuffleId

  override def getShuffleRDD(partitionSpecs: Array[ShufflePartitionSpec]): RDD[InternalRow] =
    new BlockRowsRDD(new ShuffledRowRDD(dependency, readMetrics, partitionSpecs), schema, settings)

  override def runtimeStatistics: Statistics = Exchanges.statistics(this)

  override protected def doExecute(): RDD[InternalRow] =
    new BlockRowsRDD(new ShuffledRowRDD(dependency, readMetrics), schema, settings)

  override protected def otherCopyArgs: Seq[AnyRef] = Seq(settings, keys)

  override protected def withNewChildInternal(child: SparkPlan): SparkPlan = copy(child = child)(settings, keys)
}

private object SinterShuffleExchangeExec {
  def canRoute(shuffle: ShuffleExchangeExec): Boolean = !shuffle.pipelined && (shuffle.outputPartitioning match {
    case _: HashPartitioning | _: RangePartitioning | SinglePartition => true
    case _ => false
  })

  def of(shuffle: ShuffleExchangeExec, child: SparkPlan, settings: Engine.Settings): SparkPlan = {
    if (!canRoute(shuffle)) throw Unsupported("Sinter partitions only by hash, by range or into one.")
    if (!Offload.isNative(child)) throw Unsupported("Its rows come from Spark.")
    val expressions = shuffle.outputPartitioning match {
      case hash: HashPartitioning => hash.expressions
      case range: RangePartitioning => range.ordering.map(_.child)
      case _ => Nil
    }
    if (shuffle.subqueries.nonEmpty) throw Unsupported("Its keys have subqueries.")
    val keys = Expressions.over(child.output)(expressions)
    Operator.check(
      settings,
      filter(Term.child(), call("isnull", call("hash", keys :+ literal(0): _*))),
      child.output,
      Seq(child.output)
    )
    SinterShuffleExchangeExec(shuffle.outputPartitioning, child, shuffle.shuffleOrigin, shuffle.advisoryPartitionSize)(
      settings,
      keys
    )
  }
}

/** Broadcasts blocks of rows. Spark's own relation is built from them only if one of Spark's operators asks for it. */
private final case class SinterBroadcastExchangeExec(mode: BroadcastMode, child: SparkPlan)(settings: Engine.Settings)
    extends BroadcastExchangeLike {
  override lazy val metrics: Map[String, SQLMetric] = Map(
    "dataSize" -> SQLMetrics.createSizeMetric(sparkContext, "data size"),
    Stage.Rows -> SQLMetrics.createMetric(sparkContext, "number of output rows")
  )

  @transient private lazy val promise = Promise[Broadcast[Any]]()

  @transient override lazy val relationFuture: JavaFuture[Broadcast[Any]] =
    SQLExecution.withThreadLocalCaptured[Broadcast[Any]](session, Exchanges.broadcasters) {
      try {
        sparkContext.addJobTag(jobTag)
        sparkContext.setInterruptOnCancel(true)
        val blocks = Stage
          .of(child, settings)
          .counting(metrics(Stage.Rows))
          .blocks()
          .map(_.copy().asInstanceOf[UnsafeRow].getBytes)
          .collect()
        val size = blocks.map(_.length.toLong).sum
        if (size >= conf.maxBroadcastTableSizeInBytes) {
          throw QueryExecutionErrors.cannotBroadcastTableOverMaxTableBytesError(conf.maxBroadcastTableSizeInBytes, size)
        }
        metrics("dataSize") += size
        SQLMetrics.postDriverMetricUpdates(
          sparkContext,
          sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY),
          Seq(metrics("dataSize"))
        )
        val broadcast = sparkContext.broadcast[Any](new SharedBlocks(schema, blocks))
        promise.trySuccess(broadcast)
        broadcast
      } catch {
        case failure: Throwable =>
          promise.tryFailure(failure)
          throw failure
      }
    }

  /** Not a lazy value, which would lock this operator while it waits for the thread that collects the blocks. */
  @transient private val sparkRelation = LazyTry[Broadcast[Any]] {
    val task = new NativeTask(None, settings, Nil, Long.MaxValue)
    try {
      task.open(Seq(Source.Shared(blocks).open(task, Iterator.empty)), Engine.encode(Term("source", 0, schema)), None)
      sparkContext.broadcast(mode.transform(task.rows(schema.length).map(_.copy()), Some(metrics(Stage.Rows).value)))
    } finally task.close()
  }

  def blocks: Broadcast[SharedBlocks] = executeQuery {
    try relationFuture.get(conf.broadcastTimeout, TimeUnit.SECONDS).asInstanceOf[Broadcast[SharedBlocks]]
    catch {
      case failure: ExecutionException => throw failure.getCause
      case late: TimeoutException =>
        cancelBroadcastJob(None)
        throw QueryExecutionErrors.executeBroadcastTimeoutError(conf.broadcastTimeout, Some(late))
    }
  }

  override def completionFuture: Future[Broadcast[Any]] = promise.future

  override def outputPartitioning: Partitioning = BroadcastPartitioning(mode)

  override def runtimeStatistics: Statistics = Exchanges.statistics(this)

  override protected def doPrepare(): Unit = relationFuture

  override protected def doExecute(): RDD[InternalRow] =
    throw QueryExecutionErrors.executeCodePathUnsupportedError(nodeName)

  override protected[sql] def doExecuteBroadcast[T](): Broadcast[T] = sparkRelation.get.asInstanceOf[Broadcast[T]]

  override protected def doCanonicalize(): SparkPlan = copy(mode.canonicalized, child.canonicalized)(settings)

  override protected def otherCopyArgs: Seq[AnyRef] = Seq(settings)

  override protected def withNewChildInternal(child: SparkPlan): SparkPlan = copy(child = child)(settings)
}

private object Exchanges {
  lazy val broadcasters: ExecutorService =
    ThreadUtils.newDaemonCachedThreadPool(
      "sinter-broadcast",
      SQLConf.get.getConf(StaticSQLConf.BROADCAST_EXCHANGE_MAX_THREAD_THRESHOLD)
    )

  /** Spark's thresholds are meant for the size of its rows, which is at least a word for each value. */
  def statistics(exchange: SparkPlan): Statistics = {
    val rows = exchange.metrics(Stage.Rows).value
    Statistics(
      BigInt(exchange.metrics("dataSize").value) max BigInt(rows) * 8 * (exchange.output.length + 1),
      Some(rows)
    )
  }
}
