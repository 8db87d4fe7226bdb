import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;

/** Spark's Java API: on Spark, with the plugin or without, and with other imports on Sinter. */
public class SparkDriver extends Driver {
    private final SparkSession spark = SparkSession.builder()
            .master("local[*]")
            .config("spark.sql.shuffle.partitions", Runtime.getRuntime().availableProcessors())
            .getOrCreate();

    public static void main(String[] arguments) throws Exception {
        SparkDriver driver = new SparkDriver();
        driver.serve();
        driver.spark.stop();
    }

    @Override void run(String action, String sql, List<String> arguments) throws Exception {
        switch (action) {
            case "insert" -> insert(spark.sql(sql));
            case "stream" -> stream(sql, arguments.get(0), arguments.get(1), arguments.get(2));
            default -> add(spark.sql(sql));
        }
    }

    @Override long digestNested(Object value) throws Exception {
        Row row = (Row) value;
        long sum = 0;
        for (int i = 0; i < row.length(); i++) {
            DataType type = row.schema().fields()[i].dataType();
            if (type instanceof ArrayType) sum += digest(row.getList(i));
            else sum += digest(type instanceof MapType ? row.getJavaMap(i) : row.get(i));
        }
        return sum;
    }

    private void add(Dataset<Row> frame) throws Exception {
        for (Row row : frame.collectAsList()) {
            rows++;
            checksum += digestNested(row);
        }
    }

    private void insert(Dataset<Row> source) {
        List<Row> fetched = new ArrayList<>();
        for (Row row : source.collectAsList()) {
            Object[] values = new Object[row.length()];
            Arrays.setAll(values, row::get);
            fetched.add(RowFactory.create(values));
        }
        start = System.nanoTime();
        spark.createDataFrame(fetched, source.schema()).write().insertInto("copied");
    }

    private void stream(String sql, String feed, String columns, String checkpoint) throws Exception {
        spark.readStream()
                .schema(columns)
                .option("maxFilesPerTrigger", 1)
                .parquet(feed)
                .createOrReplaceTempView("feed");
        spark.sql(sql)
                .writeStream()
                .outputMode("update")
                .option("checkpointLocation", checkpoint)
                .trigger(Trigger.AvailableNow())
                .foreachBatch((VoidFunction2<Dataset<Row>, Long>) (batch, number) -> add(batch))
                .start()
                .awaitTermination();
    }
}
