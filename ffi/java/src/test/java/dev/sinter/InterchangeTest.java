package dev.sinter;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sinter.arrow.SinterArrow;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.sql.Types;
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
