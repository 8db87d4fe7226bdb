package dev.sinter.spark

import java.util.{Collections, Map => JavaMap}

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext, SparkPlugin}
import org.apache.spark.sql.sinter.{Engine, Extensions}

/** Named in `spark.plugins`, it runs the SQL stages of the application in Sinter's kernels. */
final class SinterPlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new DriverPlugin {
    override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
      Engine.load()
      Extensions.install(spark)
      Collections.emptyMap()
    }
  }

  override def executorPlugin(): ExecutorPlugin = new ExecutorPlugin {
    override def init(context: PluginContext, settings: JavaMap[String, String]): Unit = Engine.load()
  }
}
