package dev.sinter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sinter.api.java.JavaSparkContext;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.SparkSession;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a session of its own. */
@Timeout(120)
abstract class Sessions {
    @TempDir Path folder;

    SparkSession spark;
    JavaSparkContext sc;

    @BeforeEach void start() {
        spark = SparkSession.builder()
                .master("local[2,2]")
                .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
                .getOrCreate();
        sc = new JavaSparkContext(spark.sparkContext());
    }

    @AfterEach void stop() { spark.stop(); }

    Dataset<Row> staff() {
        return spark.sql(
                "SELECT * FROM VALUES (1, 'ann', 'x', 10.5D), (2, 'bo', 'x', NULL), (3, NULL, 'y', 7.25D) AS t(id, name, team, pay)");
    }

    static void check(String expected, Dataset<?> rows) { assertEquals(expected, rows.collectAsList().toString()); }

    static String conditionOf(org.junit.jupiter.api.function.Executable action) {
        return assertInstanceOf(SparkThrowable.class, assertThrows(Exception.class, action))
                .getCondition();
    }

    static List<Integer> upTo(int end) { return IntStream.range(0, end).boxed().toList(); }
}
