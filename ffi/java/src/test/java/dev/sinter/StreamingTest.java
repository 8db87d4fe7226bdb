package dev.sinter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.Optional;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.internal.Iterators;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.streaming.OutputMode;
import dev.sinter.sql.streaming.StreamingQuery;
import dev.sinter.sql.streaming.StreamingQueryException;
import dev.sinter.sql.streaming.StreamingQueryListener;
import dev.sinter.sql.streaming.Trigger;
import dev.sinter.streaming.Durations;
import dev.sinter.streaming.api.java.JavaPairDStream;
import dev.sinter.streaming.api.java.JavaStreamingContext;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StreamingTest extends Sessions {
    private int files;

    @Test void stateSurvivesARestart() throws Exception {
        List<String> seen = new CopyOnWriteArrayList<>();
        for (String lines : List.of("a\nb\na", "a")) {
            add(lines);
            words().groupByKey((MapFunction<String, String>) word -> word, Encoders.STRING())
                    .mapGroupsWithState(
                            (word, fresh, state) -> {
                                state.update((state.exists() ? state.get() : 0)
                                        + Iterators.toList(fresh).size());
                                return word + state.get();
                            },
                            Encoders.INT(),
                            Encoders.STRING())
                    .writeStream()
                    .outputMode("update")
                    .trigger(Trigger.AvailableNow())
                    .option("checkpointLocation", folder + "/checkpoint")
                    .foreachBatch((batch, id) -> seen.addAll(batch.sort("value").collectAsList()))
                    .start()
                    .awaitTermination();
        }
        assertEquals(List.of("a2", "b1", "a3"), seen);
    }

    @Test void progressReachesListeners() throws Exception {
        BlockingQueue<Long> inputs = new LinkedBlockingQueue<>();
        spark.streams().addListener(new StreamingQueryListener() {
            @Override public void onQueryStarted(QueryStartedEvent event) { inputs.add(-1L); }

            @Override public void onQueryProgress(QueryProgressEvent event) {
                inputs.add(event.progress().numInputRows());
            }

            @Override public void onQueryTerminated(QueryTerminatedEvent event) { inputs.add(-2L); }
        });
        add("a\nb\na");
        StreamingQuery query = words().groupBy("value")
                .count()
                .writeStream()
                .outputMode(OutputMode.Complete())
                .format("memory")
                .queryName("counts")
                .start();
        query.processAllAvailable();
        check("[[a,2], [b,1]]", spark.table("counts").sort("value"));
        assertSame(query, spark.streams().get(query.id()));
        query.stop();
        assertEquals(List.of(-1L, 3L, -2L), List.of(inputs.take(), inputs.take(), inputs.take()));
    }

    @Test void aSinksExceptionEndsTheQuery() throws Exception {
        add("a");
        IOException thrown = new IOException("full");
        StreamingQuery query = words().writeStream()
                .foreachBatch((batch, id) -> {
                    throw thrown;
                })
                .start();
        assertSame(
                thrown,
                assertThrows(StreamingQueryException.class, query::awaitTermination)
                        .getCause()
                        .getCause());
    }

    @Test void dstreamsKeepWindowsAndState() throws Exception {
        dev.sinter.streaming.Duration batch = Durations.milliseconds(20);
        JavaStreamingContext ssc = new JavaStreamingContext(sc, batch);
        Queue<JavaRDD<Integer>> queue = Stream.of(1, 2, 4)
                .map(n -> sc.parallelize(List.of(n)))
                .collect(Collectors.toCollection(LinkedList::new));
        JavaPairDStream<String, Integer> numbers = ssc.queueStream(queue).mapToPair(n -> new Tuple2<>("k", n));
        BlockingQueue<String> lines = new LinkedBlockingQueue<>();
        numbers.reduceByKeyAndWindow(Integer::sum, (total, old) -> total - old, batch.times(2), batch)
                .join(numbers.<Integer>updateStateByKey((fresh, total) -> Optional.of(total.orElse(0) + fresh.size())))
                .leftOuterJoin(numbers.reduceByKeyAndWindow(Integer::max, batch.times(2)))
                .foreachRDD(rdd -> lines.add(rdd.values().first().toString()));
        ssc.start();
        for (String expected : List.of(
                "((1,1),Optional[1])",
                "((3,2),Optional[2])",
                "((6,3),Optional[4])",
                "((4,3),Optional[4])",
                "((0,3),Optional.empty)")) {
            assertEquals(expected, lines.take());
        }
        ssc.stop(false);
    }

    private Dataset<String> words() {
        return spark.readStream().textFile(folder + "/input");
    }

    private void add(String lines) throws IOException {
        Files.move(
                Files.writeString(folder.resolve("draft"), lines),
                Files.createDirectories(folder.resolve("input")).resolve(files++ + ".txt"));
    }
}
