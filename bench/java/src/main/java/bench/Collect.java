package bench;

import dev.sinter.sql.Row;
import dev.sinter.sql.SparkSession;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.Blackhole;

/** A million rows of a table in memory become a list of Java objects. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(
        value = 1,
        jvmArgs = {"-Xms1500m", "-Xmx1500m"})
public class Collect {
    private static final String ROWS =
            "SELECT id, CAST(id % 1000 AS INT) AS small, CAST(id AS DOUBLE) / 7 AS ratio, 'name-' || CAST(id AS STRING) AS name"
                    + " FROM range(1000000) AS r(id)";
    private static final String QUERY = "SELECT * FROM t";

    private Connection sinter, duckdb;

    @Setup public void load() throws SQLException {
        sinter = DriverManager.getConnection("jdbc:sinter:");
        sinter.createStatement().execute("CACHE TABLE t AS " + ROWS);
        duckdb = DriverManager.getConnection("jdbc:duckdb:");
        duckdb.createStatement().execute("CREATE TABLE t AS " + ROWS);
    }

    @TearDown public void close() throws SQLException {
        sinter.close();
        duckdb.close();
    }

    /** A row decodes a value when it is asked for it, so each is asked for. */
    @Benchmark public List<Row> sinterCollect(Blackhole sink) throws SQLException {
        List<Row> all = sinter.unwrap(SparkSession.class).sql(QUERY).collectAsList();
        for (Row row : all) for (int i = 0; i < row.length(); i++) sink.consume(row.get(i));
        return all;
    }

    @Benchmark public List<Object[]> sinterJdbc() throws SQLException { return collect(sinter); }

    @Benchmark public List<Object[]> duckdbJdbc() throws SQLException { return collect(duckdb); }

    private static List<Object[]> collect(Connection connection) throws SQLException {
        List<Object[]> all = new ArrayList<>();
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(QUERY)) {
            while (rows.next())
                all.add(new Object[] {rows.getLong(1), rows.getInt(2), rows.getDouble(3), rows.getString(4)});
        }
        return all;
    }
}
