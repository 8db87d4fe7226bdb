package org.apache.spark.sql.sinter

import org.apache.spark.SparkContext
import org.apache.spark.sql.{ExtendedExplainGenerator, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AdaptiveSparkPlanHelper}
import org.apache.spark.sql.internal.{SQLConf, StaticSQLConf}

/** Spark runs columnar rules last, and under adaptive execution once for each stage, so it plans with its own operators. */
final class Extensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = extensions.injectColumnar { _ =>
    new ColumnarRule {
      override def preColumnarTransitions: Rule[SparkPlan] = Offload
    }
  }
}

object Extensions {
  def install(spark: SparkContext): Unit = {
    def append(key: String, added: Class[_]): Unit = {
      val present = spark.conf.get(key, "").split(',').map(_.trim).filter(_.nonEmpty)
      spark.conf.set(key, (present :+ added.getName).distinct.mkString(","))
    }
    append(StaticSQLConf.SPARK_SESSION_EXTENSIONS.key, classOf[Extensions])
    append(SQLConf.EXTENDED_EXPLAIN_PROVIDERS.key, classOf[Explanation])
  }
}

/** The section of `EXPLAIN` that tells what stays in Spark, and why. */
final class Explanation extends ExtendedExplainGenerator with AdaptiveSparkPlanHelper {
  override def title: String = "Sinter"

  override def generateExtendedInfo(plan: SparkPlan): String = plan.session.withActive {
    val unfinished = plan.collectFirst { case adaptive: AdaptiveSparkPlanExec if !adaptive.isFinalPlan => adaptive }
    val preview = unfinished.map(adaptive => Offload(adaptive.executedPlan))
    val reasons = collectWithSubqueries(preview.getOrElse(plan)) { case operator =>
      operator.getTagValue(Offload.Reason).map(reason => s"${operator.nodeName.trim} stays in Spark. $reason\n")
    }
    val summary = if (reasons.flatten.isEmpty) "Nothing stays in Spark.\n" else reasons.flatten.distinct.mkString
    preview.fold("")(_.treeString(verbose = false) + "\n") + summary
  }
}
