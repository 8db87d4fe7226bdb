package org.apache.spark.sql.sinter

import java.io.File
import java.net.{InetAddress, ServerSocket}
import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.apache.spark.launcher.JavaModuleOptions
import org.apache.spark.sql.classic.SparkSession

/** A standalone master and two workers on loopback, each in a process of its own, and a session on them. */
private final class Cluster(settings: (String, String)*) extends AutoCloseable {
  private val Host = "127.0.0.1"
  private val home = Harness.folder()
  private val classPath = System.getProperty("java.class.path")
  private val port = Using.resource(new ServerSocket(0, 1, InetAddress.getByName(Host)))(_.getLocalPort)
  private val url = s"spark://$Host:$port"

  // A worker starts executors only from what looks like an installation. Their classes come from the class path.
  Files.createDirectory(home.resolve("jars"))

  private val daemons = start("master.Master", "--port", port.toString) +: Seq("first", "second").map { name =>
    start("worker.Worker", "--cores", "1", "--memory", "2g", "--work-dir", home.resolve(name).toString, url)
  }

  val spark: SparkSession =
    try {
      awaitMaster()
      val library = sys.props.get("sinter.library").map("-Dsinter.library=" + _)
      Harness.session(
        url,
        Seq(
          "spark.executor.extraClassPath" -> classPath
            .split(File.pathSeparator)
            .map(new File(_).getAbsolutePath)
            .mkString(File.pathSeparator),
          "spark.executor.extraJavaOptions" -> ("-XX:TieredStopAtLevel=1" +: library.toSeq).mkString(" "),
          "spark.executor.cores" -> "1",
          "spark.executor.memory" -> "700m",
          "spark.cores.max" -> "2",
          "spark.buffer.pageSize" -> "2m",
          "spark.scheduler.minRegisteredResourcesRatio" -> "1",
          "spark.scheduler.maxRegisteredResourcesWaitingTime" -> "180s",
          "spark.shuffle.io.maxRetries" -> "0"
        ) ++ settings: _*
      )
    } catch {
      case failure: Throwable =>
        stopProcesses()
        throw failure
    }

  /** The processes that the workers have started. */
  def executors: Seq[ProcessHandle] = daemons.tail.flatMap(_.children().iterator().asScala)

  override def close(): Unit = try spark.stop()
  finally stopProcesses()

  private def start(daemon: String, arguments: String*): Process = {
    val java = Seq(
      Path.of(sys.props("java.home"), "bin", "java").toString,
      "-Xmx200m",
      "-XX:TieredStopAtLevel=1",
      "-cp",
      classPath
    )
    val options = JavaModuleOptions.defaultModuleOptionArray().toSeq :+ "-Dspark.master.rest.enabled=false"
    val command =
      java ++ options ++ Seq("org.apache.spark.deploy." + daemon, "--host", Host, "--webui-port", "0") ++ arguments
    val builder =
      new ProcessBuilder(command: _*).redirectErrorStream(true).redirectOutput(ProcessBuilder.Redirect.DISCARD)
    builder
      .environment()
      .putAll(Map("SPARK_HOME" -> home.toString, "SPARK_LOCAL_IP" -> Host, "SPARK_SCALA_VERSION" -> "2.13").asJava)
    builder.start()
  }

  private def awaitMaster(): Unit = {
    val isUp = (1 to 1200).exists { _ =>
      Thread.sleep(100)
      Using(new java.net.Socket(Host, port))(_ => ()).isSuccess
    }
    require(isUp, "The master did not start.")
  }

  private def stopProcesses(): Unit = {
    val all = daemons.flatMap(daemon => daemon.toHandle +: daemon.descendants().iterator().asScala.toSeq)
    all.foreach(_.destroyForcibly())
    daemons.foreach(_.waitFor())
  }
}
