package org.apache.spark.sql.sinter

import java.lang.ref.Cleaner
import java.util.{LinkedHashMap => JavaLinkedHashMap, Map => JavaMap}

import dev.sinter.internal.Callback
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FSDataInputStream, Path}

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitionedFile}
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.SerializableConfiguration

/** Where a stage's rows come from. */
private sealed trait Source extends Serializable {

  /** Describes the source to the engine. Unless it is a broadcast, it takes the next of `partitions`. */
  def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term
}

private object Source {
  sealed trait Fed extends Source {
    def schema: StructType
  }

  final case class Blocks(schema: StructType) extends Fed {
    override def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term =
      task.feed(partitions.next().asInstanceOf[Iterator[UnsafeRow]], areBlocks = true)
  }

  final case class Rows(schema: StructType) extends Fed {
    override def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term = {
      lazy val toUnsafe = UnsafeProjection.create(schema)
      val rows = partitions.next().map {
        case row: UnsafeRow => row
        case row => toUnsafe(row.asInstanceOf[InternalRow])
      }
      task.feed(rows, areBlocks = false)
    }
  }

  final case class Shared(blocks: Broadcast[SharedBlocks]) extends Source {
    override def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term =
      Term("shared", task.keep(blocks.value).handle)
  }

  /** Its partitions hold a start, an end and a step. */
  case object Numbers extends Source {
    override def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term =
      Term("range" +: partitions.next().next().asInstanceOf[Seq[Any]]: _*)
  }

  final case class Parquet(
      stored: StructType,
      partitioning: StructType,
      hadoop: Option[Broadcast[SerializableConfiguration]]
  ) extends Source {
    override def open(task: NativeTask, partitions: Iterator[Iterator[_]]): Term = {
      lazy val remote = task.closing(new RemoteFiles(hadoop.get.value.value))
      val splits = partitions.next().next().asInstanceOf[FilePartition].files.toSeq.map { file =>
        val (name, access) =
          if (isLocal(file)) (file.pathUri.getPath, None) else (file.toPath.toString, Some(remote.access(file)))
        Term(
          name,
          file.start,
          file.start + file.length,
          Term.row(file.partitionValues, partitioning.map(_.dataType)),
          access
        )
      }
      Term("parquet", stored, partitioning, splits)
    }
  }

  def isLocal(file: PartitionedFile): Boolean = Option(file.pathUri.getScheme).contains("file")
}

/** A broadcast table. Each JVM hands it to the engine once, which keeps it for as long as the JVM does. */
private final class SharedBlocks(schema: StructType, blocks: Array[Array[Byte]]) extends Serializable {
  @transient lazy val handle: Long = {
    val table = Engine.call("share", schema).asInstanceOf[Long]
    SharedBlocks.freeWith(this, table)
    blocks.foreach(Engine.call("extend", table, _))
    table
  }
}

private object SharedBlocks {
  private val cleaner = Cleaner.create()

  private def freeWith(owner: AnyRef, handle: Long): Unit = cleaner.register(owner, () => Engine.free(handle))
}

/** Reads a task's files through Hadoop. The engine asks page by page, so each column's next pages are read ahead. */
private final class RemoteFiles(hadoop: Configuration) extends AutoCloseable {
  private val WindowBytes = 1 << 20
  private val MostWindows = 32

  private var current: Option[(Path, FSDataInputStream)] = None

  private val windows = new JavaLinkedHashMap[(Path, Long), Array[Byte]](MostWindows, 0.75f, true) {
    override def removeEldestEntry(eldest: JavaMap.Entry[(Path, Long), Array[Byte]]): Boolean = size > MostWindows
  }

  /** The file's length, and what the engine calls for its bytes. */
  def access(file: PartitionedFile): (Long, Callback) = {
    val path = file.toPath
    val length =
      if (file.fileSize > 0) file.fileSize else blaming(path)(path.getFileSystem(hadoop).getFileStatus(path).getLen)
    val fetch: Callback = (_, request) => {
      val range = Engine.decode(request).asInstanceOf[Seq[Long]]
      blaming(path)(read(path, length, range.head, new Array[Byte](range(1).toInt)))
    }
    (length, fetch)
  }

  private def read(path: Path, length: Long, start: Long, bytes: Array[Byte]): Array[Byte] = {
    var filled = 0
    while (filled < bytes.length) {
      val offset = ((start + filled) % WindowBytes).toInt
      val window = windows.computeIfAbsent((path, start + filled - offset), key => load(path, key._2, length))
      val count = (window.length - offset) min (bytes.length - filled)
      if (count <= 0) throw new java.io.EOFException(s"$path ends too early.")
      System.arraycopy(window, offset, bytes, filled, count)
      filled += count
    }
    bytes
  }

  private def load(path: Path, start: Long, length: Long): Array[Byte] = {
    if (!current.exists(_._1 == path)) {
      close()
      current = Some((path, path.getFileSystem(hadoop).open(path)))
    }
    val window = new Array[Byte]((length - start).min(WindowBytes).max(0).toInt)
    current.get._2.readFully(start, window)
    window
  }

  private def blaming[T](path: Path)(body: => T): T =
    try body
    catch {
      case gone: java.io.FileNotFoundException => throw QueryExecutionErrors.fileNotExistError(path.toString, gone)
      case failure: java.io.IOException => throw QueryExecutionErrors.cannotReadFilesError(failure, path.toString)
    }

  override def close(): Unit = {
    current.foreach(_._2.close())
    current = None
  }
}
