package dev.sinter.jdbc;

import dev.sinter.sql.SparkSession;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;

/** A {@link Connection}. There are no transactions: each statement commits by itself. */
final class JdbcConnection implements Facade.Closing {
    final String url;
    final SparkSession session;
    final Connection facade = Facade.of(Connection.class, this);

    JdbcConnection(String url, SparkSession session) {
        this.url = url;
        this.session = session;
    }

    Statement createStatement() { return prepareStatement(null); }

    Statement createStatement(int type, int concurrency) throws SQLException {
        return prepareStatement(null, type, concurrency);
    }

    PreparedStatement prepareStatement(String sql) { return new JdbcStatement(this, sql).facade; }
    DatabaseMetaData getMetaData() { return Facade.of(DatabaseMetaData.class, new JdbcMetaData(this)); }
    String nativeSQL(String sql) { return sql; }
    String getCatalog() { return session.catalog().currentCatalog(); }
    String getSchema() { return session.catalog().currentDatabase(); }
    void setSchema(String schema) { session.catalog().setCurrentDatabase(schema); }
    boolean getAutoCommit() { return true; }
    boolean isReadOnly() { return false; }
    int getTransactionIsolation() { return Connection.TRANSACTION_NONE; }
    boolean isValid(int timeout) { return !isClosed(); }
    void close() { session.stop(); }

    PreparedStatement prepareStatement(String sql, int type, int concurrency) throws SQLException {
        if (type != ResultSet.TYPE_FORWARD_ONLY || concurrency != ResultSet.CONCUR_READ_ONLY)
            throw new SQLFeatureNotSupportedException("Results are read once, forwards.", "0A000");
        return prepareStatement(sql);
    }

    void setAutoCommit(boolean autoCommit) throws SQLException {
        if (!autoCommit) throw new SQLFeatureNotSupportedException("Sinter has no transactions.", "0A000");
    }

    @Override public boolean isClosed() { return session.engine().isClosed(); }
}
