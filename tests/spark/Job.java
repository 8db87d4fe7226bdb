import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** An ordinary job, which knows nothing of the plugin but what its plan shows. */
public final class Job {
    public static void main(String[] arguments) {
        SparkSession spark = SparkSession.builder().getOrCreate();
        Dataset<Row> sums = spark.sql("SELECT id % 2 AS parity, sum(id) FROM range(10) GROUP BY 1 ORDER BY 1");
        String rows = sums.collectAsList().toString(), plan = sums.queryExecution().executedPlan().toString();
        spark.stop();
        if (!rows.equals("[[0,20], [1,25]]") || !plan.contains("SinterHashAggregate")) {
            throw new AssertionError(rows + "\n" + plan);
        }
    }
}
