import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.function.FlatMapGroupsWithStateFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.GroupState;
import org.apache.spark.sql.streaming.GroupStateTimeout;
import org.apache.spark.sql.streaming.OutputMode;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;

/**
 * Writes Apache Spark's answers into scenarios.txt, for as many of the scenarios that have none as the argument says.
 * Compile and run it in this folder, with Spark's jars as the class path.
 */
public class Record {
    public static void main(String[] args) throws Exception {
        SparkSession spark = SparkSession.builder().master("local[1]")
            .config("spark.ui.enabled", false)
            .config("spark.sql.shuffle.partitions", 1)
            .config("spark.sql.session.timeZone", "UTC")
            .getOrCreate();
        Path file = Path.of("scenarios.txt");
        String[] scenarios = Files.readString(file).strip().split("\n\n");
        for (int at = 1, left = Integer.parseInt(args[0]); at < scenarios.length && left > 0; at++) {
            if (scenarios[at].contains("\n> ")) continue;
            scenarios[at] += answers(spark, scenarios[at].lines().toList());
            Files.writeString(file, String.join("\n\n", scenarios) + "\n");
            left--;
        }
        spark.stop();
    }

    static String answers(SparkSession spark, List<String> lines) throws Exception {
        Path home = Files.createTempDirectory("scenario"), input = Files.createDirectory(home.resolve("input"));
        spark.readStream().schema("t BIGINT, side STRING, k STRING, v INT").option("sep", " ").option("nullValue", "-")
            .csv(input.toString()).selectExpr("timestamp_seconds(t) t", "side", "k", "v").createOrReplaceTempView("events");
        Map<Long, List<String>> batches = new ConcurrentHashMap<>();
        StreamingQuery query;
        try {
            query = frame(spark, lines).writeStream().outputMode(lines.get(0).split(" \\| ")[1])
                .option("checkpointLocation", home + "/checkpoint")
                .foreachBatch((VoidFunction2<Dataset<Row>, Long>) (batch, id) -> batches.put(id, texts(batch)))
                .start();
            int files = 0;
            for (String events : Files.readAllLines(Path.of("events.txt"))) {
                if (events.startsWith("#")) continue;
                Files.move(Files.writeString(home.resolve("draft"), events.replace(", ", "\n")), input.resolve(files++ + ".csv"));
                query.processAllAvailable();
            }
            query.stop();
        } catch (Exception refusal) {
            System.err.println(lines.get(0) + ": " + refusal.getMessage().lines().findFirst().orElse(""));
            return "\n> refused";
        }
        StringBuilder text = new StringBuilder();
        for (StreamingQueryProgress batch : query.recentProgress()) {
            if (!batch.durationMs().containsKey("addBatch")) continue;
            String watermark = batch.eventTime().getOrDefault("watermark", Instant.EPOCH.toString());
            String state = Arrays.stream(batch.stateOperators())
                .map(operator -> " " + operator.numRowsTotal() + "/" + operator.numRowsDroppedByWatermark())
                .collect(Collectors.joining());
            text.append(("\n> " + batch.batchId() + " at " + Instant.parse(watermark).getEpochSecond() + state + ": "
                + String.join("; ", batches.get(batch.batchId()))).stripTrailing());
        }
        return text.toString();
    }

    static Dataset<Row> frame(SparkSession spark, List<String> lines) {
        int at = 1;
        for (; lines.get(at).contains(" | "); at++) {
            String[] parts = lines.get(at).split(": | \\| ", 3), operation = parts[1].split(" ", 2);
            Dataset<Row> rows = spark.sql(parts[2]);
            (switch (operation[0]) {
                case "watermark" -> rows.withWatermark(rows.columns()[0], operation[1]);
                case "distinct" -> rows.dropDuplicates(operation[1].split(","));
                case "within" -> rows.dropDuplicatesWithinWatermark(operation[1].split(","));
                default -> rows.groupByKey((MapFunction<Row, String>) row -> row.getString(2), Encoders.STRING())
                    .flatMapGroupsWithState((FlatMapGroupsWithStateFunction<String, Row, Long, String>) Record::totals,
                        operation[1].equals("append") ? OutputMode.Append() : OutputMode.Update(),
                        Encoders.LONG(), Encoders.STRING(), GroupStateTimeout.EventTimeTimeout())
                    .toDF();
            }).createOrReplaceTempView(parts[0]);
        }
        return spark.sql(String.join("\n", lines.subList(at, lines.size())));
    }

    /** Counts a key's rows, until the watermark has passed the last of them. */
    static Iterator<String> totals(String key, Iterator<Row> rows, GroupState<Long> state) {
        long count = state.exists() ? state.get() : 0, last = state.getCurrentWatermarkMs();
        if (state.hasTimedOut()) {
            state.remove();
            return List.of(key + " ended with " + count).iterator();
        }
        for (; rows.hasNext(); count++) last = Math.max(last, rows.next().getTimestamp(0).getTime());
        state.update(count);
        state.setTimeoutTimestamp(last);
        return List.of(key + " has " + count).iterator();
    }

    static List<String> texts(Dataset<Row> batch) {
        List<String> texts = new ArrayList<>();
        for (Row row : batch.collectAsList()) {
            texts.add(IntStream.range(0, row.size()).mapToObj(at -> text(row, at)).collect(Collectors.joining(" ")));
        }
        texts.sort(null);
        return texts;
    }

    static String text(Row row, int at) {
        if (row.isNullAt(at)) return "-";
        if (row.get(at) instanceof Timestamp time) return Long.toString(time.getTime() / 1000);
        return row.get(at) instanceof scala.collection.Seq ? row.getList(at).toString() : row.get(at).toString();
    }
}
