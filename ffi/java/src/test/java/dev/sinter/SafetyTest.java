package dev.sinter;

import static dev.sinter.sql.functions.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.Row;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Nothing that a program does may crash or hang the JVM. */
class SafetyTest extends Sessions {
    private static final String ENDLESS = "SELECT max(hash(id)) FROM range(1000000000000000)";

    @Test void useAfterCloseThrows() {
        Dataset<Row> staff = staff();
        Iterator<Long> rows = spark.range(100_000_000).toLocalIterator();
        JavaRDD<Integer> rdd = sc.parallelize(upTo(3));
        spark.stop();
        assertEquals("INVALID_HANDLE.SESSION_CLOSED", conditionOf(staff::count));
        assertEquals("INVALID_HANDLE.SESSION_CLOSED", conditionOf(rows::next));
        assertThrows(IllegalStateException.class, rdd::count);
    }

    @Test void anInterruptCancelsOnlyItsOwnQuery() throws Exception {
        JavaRDD<Long> endless = sc.parallelize(upTo(2))
                .flatMap(n -> LongStream.range(0, Long.MAX_VALUE).iterator());
        for (Callable<?> action : List.<Callable<?>>of(() -> spark.sql(ENDLESS).first(), endless::count)) {
            FutureTask<?> task = new FutureTask<>(action);
            Thread thread = new Thread(task);
            thread.start();
            Thread.sleep(200);
            assertEquals(3, staff().count());
            thread.interrupt();
            assertInstanceOf(
                    InterruptedException.class,
                    assertThrows(ExecutionException.class, task::get).getCause());
        }
    }

    @Test void closingDuringQueriesMakesRacingThreadsThrow() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        List<Future<?>> racers =
                new ArrayList<>(List.of(pool.submit(() -> spark.sql(ENDLESS).first())));
        for (int i = 0; i < 3; i++) {
            racers.add(pool.submit(() -> {
                while (true)
                    assertEquals(
                            100,
                            spark.range(100)
                                    .map((MapFunction<Long, Long>) n -> n, Encoders.LONG())
                                    .javaRDD()
                                    .distinct()
                                    .count());
            }));
        }
        Thread.sleep(1000);
        spark.stop();
        for (Future<?> racer : racers)
            assertInstanceOf(
                    Exception.class,
                    assertThrows(ExecutionException.class, racer::get).getCause());
        pool.shutdown();
    }

    @Test void errorsInLambdasComeBack() {
        assertInstanceOf(
                StackOverflowError.class,
                assertThrows(SparkException.class, () -> sc.parallelize(upTo(4))
                                .map(SafetyTest::forever)
                                .count())
                        .getCause());
    }

    @Test void javaCodeRunsUnderADeepPlan() {
        Dataset<Row> frame = spark.createDataset(sc.parallelize(upTo(3)).rdd(), Encoders.INT())
                .toDF();
        for (int depth = 0; depth < 150; depth++)
            frame = frame.distinct().withColumn("value", col("value").plus(1));
        check("[[453]]", frame.agg(sum("value")));
    }

    @Test void unreachableDatasetsFreeTheirMemory() throws InterruptedException {
        assertEquals(
                1_000_000,
                spark.range(1_000_000).select(rand()).localCheckpoint().count());
        while (spark.memoryUsed() > 1_000_000) {
            System.gc();
            Thread.sleep(20);
        }
    }

    private static int forever(int depth) { return forever(depth + 1) + 1; }
}
