package dev.sinter;

import static dev.sinter.sql.functions.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.Column;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoder;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.KeyValueGroupedDataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.api.java.UDF1;
import dev.sinter.sql.expressions.Aggregator;
import dev.sinter.sql.expressions.UserDefinedFunction;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.util.LongAccumulator;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TypedTest extends Sessions {
    enum Kind {
        SMALL,
        LARGE
    }

    record Part(String name, int count) implements Serializable {}

    record Everything(
            boolean flag,
            byte tiny,
            short small,
            long big,
            float single,
            Double boxed,
            BigDecimal exact,
            LocalDate day,
            Instant instant,
            LocalDateTime local,
            java.time.Duration span,
            Period months,
            Kind kind,
            Part part,
            List<Part> parts,
            Map<String, List<Short>> map) {}

    public static class Account {
        private String owner;
        private long cents;

        public String getOwner() { return owner; }
        public void setOwner(String owner) { this.owner = owner; }
        public long getCents() { return cents; }
        public void setCents(long cents) { this.cents = cents; }
    }

    static class Longest extends Aggregator<String, String, Integer> {
        @Override public String zero() { return ""; }
        @Override public String reduce(String best, String next) { return next.length() > best.length() ? next : best; }
        @Override public String merge(String first, String second) { return reduce(first, second); }
        @Override public Integer finish(String best) { return best.length(); }
        @Override public Encoder<String> bufferEncoder() { return Encoders.STRING(); }
        @Override public Encoder<Integer> outputEncoder() { return Encoders.INT(); }
    }

    @Test void everyTypeSurvivesALambda() {
        List<Everything> values = List.of(
                new Everything(
                        true,
                        (byte) -1,
                        (short) -300,
                        Long.MIN_VALUE,
                        1.5f,
                        Double.NaN,
                        new BigDecimal("-12345678901234567890.000000000000000001"),
                        LocalDate.of(1500, 3, 1),
                        Instant.parse("1969-12-31T23:59:59.999999Z"),
                        LocalDateTime.of(2020, 1, 2, 3, 4),
                        java.time.Duration.ofMillis(-1),
                        Period.of(1, 2, 0),
                        Kind.LARGE,
                        new Part("p", 1),
                        Arrays.asList(null, new Part(null, 2)),
                        Map.of("k", Arrays.asList((short) -2, null))),
                new Everything(
                        false, (byte) 0, (short) 0, 0, 0, null, null, null, null, null, null, null, null, null, null,
                        null));
        Encoder<Everything> encoder = Encoders.bean(Everything.class);
        assertEquals(
                values,
                spark.createDataset(values, encoder)
                        .map((MapFunction<Everything, Everything>) each -> each, encoder)
                        .collectAsList());
    }

    @Test void anyUnicodeTextSurvives() {
        Random random = new Random(1);
        List<String> texts = Stream.generate(() -> new String(random.ints(random.nextInt(20), 0, 0x110000)
                        .filter(c -> c < 0xd800 || c > 0xdfff)
                        .mapToObj(Character::toString)
                        .collect(Collectors.joining())))
                .limit(5000)
                .map(text -> text + "\0")
                .toList();
        assertEquals(
                texts,
                spark.createDataset(texts, Encoders.STRING())
                        .map((MapFunction<String, String>) text -> text, Encoders.STRING())
                        .collectAsList());
        assertEquals(
                "🔥\0",
                spark.sql("SELECT ? AS `🚀`", new Object[] {"🔥\0"}).first().getAs("🚀"));
        assertTrue(assertThrows(AnalysisException.class, () -> staff().select("🔥"))
                .getMessage()
                .contains("🔥"));
    }

    @Test void beansAreFoundByNameAndOnlyWidened() {
        Account account = spark.sql("SELECT 5 AS CENTS, 1 AS other, 'ann' AS owner")
                .as(Encoders.bean(Account.class))
                .first();
        assertEquals("ann5", account.getOwner() + account.getCents());
        assertEquals("CANNOT_UP_CAST_DATATYPE", conditionOf(() -> spark.sql("SELECT 0.5D AS cents, '' AS owner")
                .as(Encoders.bean(Account.class))));
        assertEquals(
                "NOT_NULL_ASSERT_VIOLATION", conditionOf(() -> spark.sql("SELECT bigint(NULL) AS cents, '' AS owner")
                        .as(Encoders.bean(Account.class))
                        .first()));
    }

    @Test void groupsOfObjects() {
        KeyValueGroupedDataset<Integer, String> words = spark.createDataset(List.of("a bb", "cc d"), Encoders.STRING())
                .flatMap(
                        (FlatMapFunction<String, String>)
                                line -> List.of(line.split(" ")).iterator(),
                        Encoders.STRING())
                .groupByKey((MapFunction<String, Integer>) String::length, Encoders.INT());
        check("[(1,2), (2,2)]", words.count().sort("key"));
        check(
                "[(1,d), (2,cc)]",
                words.reduceGroups((a, b) -> a.compareTo(b) > 0 ? a : b).sort("key"));
        check("[(1,1), (2,2)]", words.agg(new Longest().toColumn()).sort("key"));
        check(
                "[cc, d]",
                words.flatMapSortedGroups(
                                new Column[] {desc("value")},
                                (key, group) -> List.of(group.next()).iterator(),
                                Encoders.STRING())
                        .sort("value"));
    }

    @Test void functionsRunInSqlAndTheirExceptionsAreTheCause() {
        IllegalStateException thrown = new IllegalStateException("no");
        spark.udf().register("twice", (UDF1<Long, Long>) n -> n == null ? null : 2 * n, DataTypes.LongType);
        check("[[99990000]]", spark.sql("SELECT sum(twice(nullif(id, 0))) FROM range(10000)"));
        UserDefinedFunction failing = udf(
                (UDF1<Long, Long>) n -> {
                    if (n == 5000) throw thrown;
                    return n;
                },
                DataTypes.LongType);
        SparkException error = assertThrows(
                SparkException.class,
                () -> spark.range(10000).select(failing.apply(col("id"))).collect());
        assertEquals("FAILED_EXECUTE_UDF " + thrown, error.getCondition() + " " + error.getCause());
        check("[[5000]]", spark.range(10000).agg(count(when(col("id").lt(5000), failing.apply(col("id"))))));
    }

    @Test void functionsOfFilesStringsSeeEachValue() {
        spark.range(20_000)
                .selectExpr("nullif(concat('v', id * 7 % 11), 'v0') AS text")
                .write()
                .parquet(folder + "/texts");
        Dataset<Row> texts = spark.read().parquet(folder + "/texts");
        Column marked = udf((UDF1<String, String>) text -> text + "!", DataTypes.StringType)
                .apply(col("text"));
        assertEquals(
                20_000,
                texts.where(marked.equalTo(expr("nvl(text, 'null') || '!'"))).count());
        LongAccumulator calls = spark.sparkContext().longAccumulator();
        texts.select(udf(
                                (UDF1<String, String>) text -> {
                                    calls.add(1);
                                    return text;
                                },
                                DataTypes.StringType)
                        .apply(col("text")))
                .collect();
        assertEquals(20_000, calls.value());
    }

    @Test void datasetsAndRddsMeet() {
        JavaRDD<Part> parts = sc.parallelize(upTo(100), 3).map(n -> new Part("p" + n % 2, n));
        Dataset<Row> frame = spark.createDataFrame(parts, Part.class);
        check("[[p0,2450], [p1,2500]]", frame.groupBy("name").sum("count").sort("name"));
        assertEquals(
                List.of(50),
                frame.repartition(8, col("name"))
                        .javaRDD()
                        .glom()
                        .map(List::size)
                        .filter(size -> size > 0)
                        .distinct()
                        .collect());
    }
}
