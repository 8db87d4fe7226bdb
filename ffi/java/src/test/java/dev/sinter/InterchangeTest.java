package dev.sinter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sinter.arrow.SinterArrow;
import dev.sinter.sql.Row;
import dev.sinter.sql.RowFactory;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.sql.Types;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;

class InterchangeTest extends Sessions {
    @Test void arrowGoesOutAndComesBack() throws IOException {
        try (RootAllocator allocator = new RootAllocator()) {
            try (ArrowReader reader = SinterArrow.toArrow(spark.range(5), allocator)) {
                assertTrue(reader.loadNextBatch());
                assertEquals(0L, reader.getVectorSchemaRoot().getVector("id").getObject(0));
            }
            assertEquals(
                    staff().collectAsList(),
                    SinterArrow.fromArrow(spark, SinterArrow.toArrow(staff(), allocator), allocator)
                            .collectAsList());
        }
    }

    @Test void collectedRowsKeepTheirOwnNestedValues() {
        List<Row> rows = spark.sql("SELECT array(id), struct(-id), if(id = 0, NULL, map('k', id)) FROM range(2)")
                .collectAsList();
        Row first = rows.get(0), second = rows.get(1);
        assertSame(first.getList(0), first.getList(0));
        assertEquals(List.of(1L), second.getList(0));
        assertEquals(List.of(0L), first.getList(0));
        assertTrue(first.isNullAt(2));
        assertEquals(RowFactory.create(List.of(1L), RowFactory.create(-1L), Map.of("k", 1L)), second);
    }

    @Test void jdbcStreamsItsResults() throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sinter:sinter.threads=2");
                PreparedStatement statement = connection.prepareStatement(
                        "SELECT id, ? AS text, nullif(id, 0) AS gap FROM range(1000000000000)")) {
            statement.setString(1, "it's");
            ResultSet rows = statement.executeQuery();
            assertTrue(rows.next());
            assertEquals(
                    "0 it's 0 true",
                    rows.getLong(1) + " " + rows.getString("TEXT") + " " + rows.getInt(3) + " " + rows.wasNull());
            assertEquals(Types.BIGINT, rows.getMetaData().getColumnType(1));
            assertThrows(SQLFeatureNotSupportedException.class, rows::previous);
            rows.close();
            assertThrows(SQLException.class, rows::next);
        }
    }

    @Test void jdbcWritesABatchOfPlainInsertsAtOnce() throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sinter:spark.sql.warehouse.dir=" + folder);
                Statement statement = connection.createStatement();
                PreparedStatement insert = connection.prepareStatement("INSERT INTO b VALUES (?, 'x', ?, ?)")) {
            statement.execute("CREATE TABLE b (n INT, s STRING, d DECIMAL(9, 2), z DATE) USING parquet");
            addRow(insert, 1, null, null);
            addRow(insert, 2, new BigDecimal("1000"), null);
            addRow(insert, 3, new BigDecimal("0.25"), null);
            assertEquals(3, insert.executeBatch().length);
            assertEquals(1, folder.resolve("b").toFile().list((parent, name) -> name.endsWith(".parquet")).length);

            addRow(insert, 4L, null, null);
            addRow(insert, 1L << 40, null, null);
            assertEquals(0, assertThrows(BatchUpdateException.class, insert::executeBatch).getUpdateCounts().length);

            // Values of mixed types run one by one.
            addRow(insert, 10, 1, null);
            addRow(insert, 20L, 0.5, null);
            insert.executeBatch();
            ResultSet sums = statement.executeQuery("SELECT concat_ws(' ', sum(n), max(s), sum(d), count(z)) FROM b");
            assertTrue(sums.next());
            assertEquals("36 x 1001.75 0", sums.getString(1));
        }
    }

    private static void addRow(PreparedStatement statement, Object... values) throws SQLException {
        for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
        statement.addBatch();
    }

    @Test void jdbcHasErrorsTimeoutsBatchesAndMetadata() throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sinter:spark.sql.warehouse.dir=" + folder);
                Statement statement = connection.createStatement()) {
            assertEquals(
                    "42P01",
                    assertThrows(SQLException.class, () -> statement.executeQuery("SELECT * FROM nope"))
                            .getSQLState());
            statement.addBatch("CREATE TABLE t (a INT) USING parquet");
            statement.addBatch("INSERT INTO t VALUES (7)");
            assertEquals(2, statement.executeBatch().length);
            ResultSet columns = connection.getMetaData().getColumns(null, null, "t", "%");
            assertTrue(columns.next());
            assertEquals("a INT", columns.getString("COLUMN_NAME") + " " + columns.getString("TYPE_NAME"));
            statement.setQueryTimeout(1);
            assertThrows(
                    SQLTimeoutException.class,
                    () -> statement.executeQuery("SELECT max(hash(id)) FROM range(1000000000000000)"));
        }
    }
}
