package org.apache.spark.sql.sinter

import java.util.Arrays
import java.util.concurrent.TimeUnit

import scala.collection.AbstractIterator
import scala.util.Try

import dev.sinter.internal.Callback

import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.memory.{MemoryConsumer, MemoryMode, TaskMemoryManager}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.Platform
import org.apache.spark.util.{ThreadUtils, Utils}

/** The metrics of a stage's output, of its sources by number, of its other operators in order, and of all of it. */
private final case class Meters(
    output: Seq[SQLMetric] = Nil,
    sources: Map[Int, SQLMetric] = Map.empty,
    operators: Seq[SQLMetric] = Nil,
    stage: Map[String, SQLMetric] = Map.empty
)

/** What each task of a stage runs. It gives blocks for so many `partitions`, or else rows. */
private final case class Program(
    settings: Engine.Settings,
    sources: Seq[Source],
    plan: Array[Byte],
    partitions: Option[Int],
    meters: Meters
) {
  def start(context: TaskContext, inputs: Iterator[Iterator[_]]): NativeTask = {
    val spillTo = "spark.local.dir" -> Utils.getLocalDir(SparkEnv.get.conf)
    val task = new NativeTask(
      Some(context),
      settings :+ spillTo,
      sources.collect { case fed: Source.Fed => fed.schema },
      Memory.share(context),
      meters
    )
    context.addTaskCompletionListener[Unit](_ => task.close())
    task.open(sources.map(_.open(task, inputs)), plan, partitions)
    task
  }
}

/** The engine's half of a task. It has no `context` on the driver. */
private final class NativeTask(
    context: Option[TaskContext],
    settings: Engine.Settings,
    inputs: Seq[StructType],
    memoryLimit: Long,
    meters: Meters = Meters()
) extends AutoCloseable {
  private val memory = context.map(context =>
    new Memory(context.taskMemoryManager(), () => Engine.call("spill", handle).asInstanceOf[Long])
  )

  private val lender: Callback = (_, request) => {
    val wanted = Engine.decode(request).asInstanceOf[Long]
    Engine.encode(memory.fold(wanted)(_.growTo(wanted)))
  }

  private val handle: Long =
    Engine.call("start", Engine.Version, settings, lender, memoryLimit, inputs).asInstanceOf[Long]

  private val watch = context.map(NativeTask.whenKilled(_)(Engine.call("cancel", handle)))
  private var kept = List.empty[AnyRef]
  private var resources = List.empty[AutoCloseable]
  private var fedInputs = 0
  private var nanos = 0L
  private var isClosed = false

  /** Keeps `value` from the garbage collector while the task runs. */
  def keep[T <: AnyRef](value: T): T = {
    kept ::= value
    value
  }

  def closing[T <: AutoCloseable](resource: T): T = {
    resources ::= resource
    resource
  }

  /** Hands the engine the whole of its next input. Rows go with their lengths, and blocks know their own. */
  def feed(records: Iterator[UnsafeRow], areBlocks: Boolean): Term = {
    val (operation, head) = if (areBlocks) ("feedBlocks", 0) else ("feedRows", Integer.BYTES)
    var (staged, size) = (new Array[Byte](1024), 0)
    def flush(): Unit = if (size > 0) {
      request(operation, fedInputs, Arrays.copyOf(staged, size))
      size = 0
    }
    records.foreach { record =>
      val end = Math.addExact(size + head, record.getSizeInBytes)
      if (end > staged.length) staged = Arrays.copyOf(staged, end max 2 * (staged.length min NativeTask.FeedBytes))
      if (!areBlocks) Platform.putInt(staged, Platform.BYTE_ARRAY_OFFSET + size, record.getSizeInBytes)
      record.writeToMemory(staged, Platform.BYTE_ARRAY_OFFSET + size + head)
      size = end
      if (size >= NativeTask.FeedBytes) flush()
    }
    flush()
    fedInputs += 1
    Term("input", fedInputs - 1)
  }

  def open(sources: Seq[Term], plan: Array[Byte], partitions: Option[Int]): Unit =
    request("open", sources, plan, partitions)

  def rows(width: Int): Iterator[InternalRow] = new Frames[InternalRow] {
    private val row = new UnsafeRow(width)

    override protected def read(reply: Array[Byte], offset: Long, size: Int): InternalRow = {
      row.pointTo(reply, offset, size)
      row
    }
  }

  /** Each with its partition. A row here is only a run of bytes. */
  def blocks: Iterator[(Int, InternalRow)] = new Frames[(Int, InternalRow)] {
    override protected def read(reply: Array[Byte], offset: Long, size: Int): (Int, InternalRow) = {
      val row = new UnsafeRow(1)
      row.pointTo(reply, offset + Integer.BYTES, size - Integer.BYTES)
      (Platform.getInt(reply, offset), row)
    }
  }

  private abstract class Frames[T] extends AbstractIterator[T] {
    private var reply = Array.emptyByteArray
    private var position = 0

    protected def read(reply: Array[Byte], offset: Long, size: Int): T

    override def hasNext: Boolean = {
      if (reply != null && position == reply.length) {
        reply = request("next")
        position = 0
        if (reply == null) close()
      }
      reply != null
    }

    override def next(): T = {
      if (!hasNext) throw new NoSuchElementException("The stage has no more rows.")
      val size = Platform.getInt(reply, Platform.BYTE_ARRAY_OFFSET + position)
      position += Integer.BYTES + size
      read(reply, Platform.BYTE_ARRAY_OFFSET + position - size, size)
    }
  }

  private def request(operation: String, arguments: Any*): Array[Byte] = {
    val started = System.nanoTime()
    try Engine.bytes(operation, handle +: arguments: _*)
    finally {
      nanos += System.nanoTime() - started
      context.foreach(_.killTaskIfInterrupted())
    }
  }

  override def close(): Unit = if (!isClosed) {
    isClosed = true
    watch.foreach(_.cancel(false))
    try report()
    finally {
      Engine.free(handle)
      memory.foreach(_.release())
      resources.foreach(_.close())
      kept = Nil
    }
  }

  private def report(): Unit = Engine.call("measure", handle) match {
    case Seq(rows: Long, peak: Long, spilled: Long, sources: Seq[Long] @unchecked, operators: Seq[Long] @unchecked) =>
      meters.output.foreach(_ += rows)
      meters.sources.foreach { case (source, metric) => metric += sources(source) }
      meters.operators.lazyZip(operators).foreach(_ += _)
      for ((name, value) <- Seq(Stage.Time -> nanos, Stage.PeakMemory -> peak, Stage.Spill -> spilled))
        meters.stage.get(name).foreach(_ += value)
      context.map(_.taskMetrics()).foreach { task =>
        task.incPeakExecutionMemory(peak)
        task.incDiskBytesSpilled(spilled)
      }
    case _ =>
  }
}

private object NativeTask {

  /** Large enough to hide the cost of a call, and small enough for the processor's cache. */
  private val FeedBytes = 128 << 10
  private val WatchMillis = 100L

  private lazy val watcher = ThreadUtils.newDaemonSingleThreadScheduledExecutor("sinter-cancellation")

  /** Spark has no listener for this, and its interrupt does not reach a kernel. */
  private def whenKilled(context: TaskContext)(action: => Any) =
    watcher.scheduleWithFixedDelay(
      () => if (context.isInterrupted()) Try(action),
      WatchMillis,
      WatchMillis,
      TimeUnit.MILLISECONDS
    )
}

/** The engine's memory, in Spark's accounts. `shrink` makes the engine spill, and returns what it still needs. */
private final class Memory(manager: TaskMemoryManager, shrink: () => Long)
    extends MemoryConsumer(manager, manager.getTungstenMemoryMode) {

  /** Returns how much the engine then has. */
  def growTo(bytes: Long): Long = {
    if (bytes > getUsed) acquireMemory(bytes - getUsed)
    getUsed
  }

  /** The engine answers a refusal of its own requests by itself. */
  override def spill(size: Long, trigger: MemoryConsumer): Long = {
    val freed = if ((trigger eq this) || getUsed == 0) 0L else (getUsed - shrink()) max 0L
    freeMemory(freed)
    freed
  }

  def release(): Unit = freeMemory(getUsed)
}

private object Memory {

  /** A task's part of the executor's memory when all of its slots are busy. */
  def share(context: TaskContext): Long = {
    val (conf, manager) = (SparkEnv.get.conf, SparkEnv.get.memoryManager)
    val pool = context.taskMemoryManager().getTungstenMemoryMode match {
      case MemoryMode.OFF_HEAP => manager.maxOffHeapStorageMemory + manager.offHeapExecutionMemoryUsed
      case _ => manager.maxOnHeapStorageMemory + manager.onHeapExecutionMemoryUsed
    }
    val master = conf.get("spark.master", "")
    val cores =
      if (Utils.isLocalMaster(conf)) org.apache.spark.SparkContext.numDriverCores(master)
      else conf.getInt("spark.executor.cores", Runtime.getRuntime.availableProcessors)
    pool / ((BigDecimal(cores) / context.cpuAmount()).toInt max 1)
  }
}
