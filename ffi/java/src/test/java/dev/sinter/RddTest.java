package dev.sinter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.storage.StorageLevel;
import dev.sinter.util.LongAccumulator;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RddTest extends Sessions {
    @Test void shufflesAgreeWithPlainJava() {
        List<Integer> numbers = new Random(1).ints(50_000, -500, 500).boxed().toList();
        JavaPairRDD<Integer, Long> ones =
                sc.parallelize(numbers, 5).mapToPair(n -> new Tuple2<>(n == 0 ? null : n, 1L));
        Map<Integer, Long> expected = new HashMap<>();
        numbers.forEach(n -> expected.merge(n == 0 ? null : n, 1L, Long::sum));
        assertEquals(expected, ones.reduceByKey(Long::sum, 3).collectAsMap());
        assertEquals(
                expected,
                ones.groupByKey()
                        .mapValues(group -> (long) ((List<?>) group).size())
                        .collectAsMap());
        assertEquals(numbers.size(), ones.join(ones.distinct()).count());
    }

    @Test void sortsAgreeWithPlainJava() {
        Random random = new Random(2);
        List<String> texts = Stream.generate(() -> random.ints(random.nextInt(12), 0, 4)
                        .mapToObj(i -> "\0aÿ火".substring(i, i + 1))
                        .collect(Collectors.joining()))
                .limit(9000)
                .toList();
        assertEquals(
                texts.stream().sorted().toList(),
                sc.parallelize(texts, 3).sortBy(text -> text, true, 4).collect());
        List<Double> numbers = random.doubles(9000, -1, 1).boxed().toList();
        assertEquals(
                numbers.stream().sorted(Comparator.reverseOrder()).toList(),
                sc.parallelize(numbers).sortBy(n -> n, false, 2).collect());
    }

    @Test void everySplitOfAFileGivesEachLineOnce() throws IOException {
        String file = Files.writeString(folder.resolve("lines"), "a\r\n\nbc\r火🔥\r\n\r\nlast")
                .toString();
        for (int partitions = 1; partitions < 25; partitions++)
            assertEquals(
                    List.of("a", "", "bc", "火🔥", "", "last"),
                    sc.textFile(file, partitions).collect());
        sc.parallelize(upTo(30_000), 2).saveAsTextFile(folder + "/out");
        assertEquals(
                upTo(30_000),
                sc.textFile(folder + "/o*", 7).map(Integer::valueOf).collect());
        assertThrows(
                FileAlreadyExistsException.class, () -> sc.parallelize(upTo(1)).saveAsTextFile(folder + "/out"));
    }

    @Test void persistedPartitionsAreComputedOnce() {
        for (StorageLevel level :
                List.of(StorageLevel.MEMORY_ONLY(), StorageLevel.MEMORY_ONLY_SER(), StorageLevel.DISK_ONLY())) {
            LongAccumulator calls = sc.sc().longAccumulator();
            JavaRDD<Integer> rdd = sc.parallelize(upTo(20_000), 2)
                    .map(n -> {
                        calls.add(1);
                        return n;
                    })
                    .persist(level);
            assertEquals(0, rdd.first());
            assertEquals(upTo(20_000), rdd.collect());
            assertEquals(20_000, rdd.count());
            assertEquals(20_000, calls.value());
        }
    }

    @Test void tasksChangeNeitherWhatTheyCaptureNorWhatIsKept() {
        int[] captured = {0};
        sc.parallelize(upTo(10)).foreach(n -> captured[0]++);
        assertEquals(0, captured[0]);
        JavaPairRDD<Integer, StringBuilder> joined = sc.parallelize(upTo(4), 4)
                .mapToPair(n -> new Tuple2<>(0, new StringBuilder("" + n)))
                .reduceByKey(StringBuilder::append);
        for (int action = 0; action < 2; action++)
            assertEquals("[(0,0123)]", joined.collect().toString());
        Object plain = new Object();
        assertEquals(
                "Task not serializable",
                assertThrows(SparkException.class, () -> joined.map(pair -> plain))
                        .getMessage());
    }

    @Test void aRetriedTaskCountsOnce() {
        LongAccumulator sum = sc.sc().longAccumulator();
        sc.parallelize(upTo(10), 2).foreach(n -> {
            sum.add(n);
            if (n == 7 && TaskContext.get().attemptNumber() == 0) throw new IOException("once");
        });
        assertEquals(45, sum.value());
        assertInstanceOf(
                ArithmeticException.class,
                assertThrows(SparkException.class, () -> sc.parallelize(upTo(3))
                                .map(n -> 1 / n)
                                .cache()
                                .distinct()
                                .count())
                        .getCause());
    }

    @Test void longLineagesAndCheckpoints() {
        sc.setCheckpointDir(folder.toString());
        JavaPairRDD<Integer, Integer> rdd = sc.parallelize(upTo(4)).keyBy(n -> n);
        for (int round = 0; round < 500; round++)
            rdd = rdd.mapToPair(pair -> new Tuple2<>(pair._1, pair._2 + 1)).reduceByKey(Integer::sum);
        rdd.checkpoint();
        assertEquals(4, rdd.count());
        assertTrue(rdd.isCheckpointed());
        assertEquals(List.of(503), rdd.lookup(3));
    }
}
