package dev.sinter;

import static dev.sinter.sql.functions.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sinter.api.java.function.MapFunction;
import dev.sinter.internal.Serial;
import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.Row;
import dev.sinter.sql.RowFactory;
import dev.sinter.sql.SparkSession;
import dev.sinter.sql.catalog.Table;
import dev.sinter.sql.catalyst.parser.ParseException;
import dev.sinter.sql.expressions.Window;
import dev.sinter.sql.functions;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.StructType;
import dev.sinter.tools.FunctionsSource;
import dev.sinter.util.LongAccumulator;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class DataFrameTest extends Sessions {
    @Test void showsAndDescribesAsSparkDoes() {
        assertEquals(
                "+---+----+\n| id|name|\n+---+----+\n|  1| ann|\n+---+----+\nonly showing top 1 row",
                staff().select("id", "name").showString(1, 20, false));
        assertEquals(
                "root\n |-- a: array (nullable = false)\n |    |-- element: integer (containsNull = false)\n",
                staff().select(array("id").as("a")).schema().treeString());
        check("[[count,2], [max,10.5]]", staff().select("pay").summary("count", "max"));
    }

    @Test void joinsGroupsAndWindows() {
        Dataset<Row> staff = staff(), teams = spark.sql("SELECT 'x' AS team, 5 AS floor");
        check(
                "[[1,5], [2,5], [3,null]]",
                staff.join(teams, staff.col("team").equalTo(teams.col("team")), "left")
                        .select("id", "floor")
                        .sort("id"));
        check(
                "[[x,2,10.5], [y,1,7.25]]",
                staff.groupBy("team").agg(count("*"), max("pay")).sort("team"));
        check("[[10.5,7.25]]", staff.groupBy().pivot("team").sum("pay"));
        check(
                "[[1,null], [2,1], [3,null]]",
                staff.select(
                                col("id"),
                                lag("id", 1).over(Window.partitionBy("team").orderBy("id")))
                        .sort("id"));
        check(
                "[[1], [2]]",
                staff.as("s")
                        .where(teams.where(col("team").equalTo(col("s.team").outer()))
                                .exists())
                        .select("id")
                        .sort("id"));
        check("[[ArraySeq(2, 3)]]", spark.range(1).select(transform(lit(new int[] {1, 2}), x -> x.plus(1))));
    }

    @Test void chosenPartitionsAreSeen() {
        Dataset<Long> numbers = spark.range(9).repartition(3);
        check(
                "[[0,3], [1,3], [2,3]]",
                numbers.groupBy(spark_partition_id().as("p"))
                        .agg(count(numbers.col("id")))
                        .sort("p"));
        assertEquals(3, numbers.rdd().getNumPartitions());
    }

    @Test void missingValues() {
        check("[[1,ann,x,10.5]]", staff().na().drop());
        check(
                "[[ann,10.5], [bo,0.0], [?,7.25]]",
                staff().na().fill(0).na().fill("?").select("name", "pay"));
    }

    @Test void cacheIsLazyKeepsColumnsAndCanBeUndone() {
        LongAccumulator calls = spark.sparkContext().longAccumulator();
        Dataset<Long> numbers = spark.range(10)
                .map(
                        (MapFunction<Long, Long>) n -> {
                            calls.add(1);
                            return n;
                        },
                        Encoders.LONG())
                .as("n")
                .cache();
        Dataset<Row> total = numbers.agg(sum("n.value"));
        assertEquals(0, calls.value());
        check("[[45]]", total);
        check("[[45]]", total);
        assertEquals(10, calls.value());
        numbers.unpersist();
        check("[[45]]", total);
        assertEquals(20, calls.value());
    }

    @Test void filesTablesAndTheCatalog() throws AnalysisException {
        staff().write().option("header", true).csv(folder + "/csv");
        check(
                "[[1,ann], [2,bo], [3,null]]",
                spark.read()
                        .option("header", true)
                        .csv(folder + "/csv")
                        .select("id", "name")
                        .sort("id"));
        assertEquals("PATH_ALREADY_EXISTS", conditionOf(() -> staff().write().csv(folder + "/csv")));
        staff().write().partitionBy("team").saveAsTable("staff");
        staff().createTempView("`odd;name`");
        assertEquals(
                List.of("MANAGED", "TEMPORARY"),
                spark.catalog().listTables().collectAsList().stream()
                        .map(Table::tableType)
                        .sorted()
                        .toList());
        assertTrue(spark.catalog().dropTempView("odd;name"));
        assertFalse(spark.catalog().dropTempView("staff"));
        check("[[1]]", spark.read().json(spark.createDataset(List.of("{\"a\": 1}"), Encoders.STRING())));
    }

    @Test void sessionsShareOnlyGlobalViews() throws AnalysisException {
        staff().createTempView("own");
        staff().createGlobalTempView("shared");
        SparkSession other = spark.newSession();
        assertEquals(3, other.table("global_temp.shared").count());
        assertFalse(other.catalog().tableExists("own"));
        assertTrue(other.catalog().dropGlobalTempView("shared"));
        assertFalse(spark.catalog().tableExists("global_temp.shared"));
    }

    @Test void errorsHaveSparksClassesAndConditions() {
        assertEquals(
                "42703",
                assertThrows(AnalysisException.class, () -> staff().select("nope"))
                        .getSqlState());
        assertThrows(ParseException.class, () -> spark.sql("SELEC 1"));
        assertEquals(
                "DIVIDE_BY_ZERO",
                assertThrows(SparkArithmeticException.class, () -> staff().selectExpr("1 / (id - 1)")
                                .collect())
                        .getCondition());
        assertEquals(
                "INVALID_EXTERNAL_TYPE",
                conditionOf(() -> spark.createDataFrame(List.of(RowFactory.create("a")), StructType.fromDDL("a INT"))));
        assertEquals("INVALID_PARAMETER_VALUE.NULL", conditionOf(() -> spark.sql(null)));
    }

    @Test void typesSurviveJsonAndDdl() {
        StructType schema = StructType.fromDDL(
                "`a b` DECIMAL(20,2) NOT NULL, m MAP<STRING, ARRAY<TIMESTAMP_NTZ>>, i INTERVAL DAY TO HOUR");
        assertEquals(schema, DataType.fromJson(schema.prettyJson()));
        assertEquals(schema, StructType.fromDDL(schema.toDDL()));
    }

    @Test void nearlyAllOfTheRegistryHasMethods() {
        Set<String> methods =
                Arrays.stream(functions.class.getMethods()).map(Method::getName).collect(Collectors.toSet());
        Set<String> registered = FunctionsSource.methods().keySet();
        List<String> missing =
                registered.stream().filter(name -> !methods.contains(name)).toList();
        assertTrue(missing.size() * 20 < registered.size(), "Run ffi/java/generate for " + missing);
    }

    @Test void collectedRowsAreOrdinaryRows() {
        Row row = spark.sql("SELECT 1L AS a, CAST(NULL AS INT) AS b, 'é' AS c, 1.5 AS d").first();
        Row made = RowFactory.create(1L, null, "é", new java.math.BigDecimal("1.5"));
        Row copy = (Row) Serial.read(Serial.write(row), null);
        assertEquals(List.of(made, row, made.hashCode()), List.of(row, made, row.hashCode()));
        assertEquals(List.of(made, "é"), List.of(copy, copy.<String>getAs("c")));
    }
}
