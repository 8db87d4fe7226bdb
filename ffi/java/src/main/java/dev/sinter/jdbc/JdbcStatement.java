package dev.sinter.jdbc;

import dev.sinter.internal.Engine;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Operation;
import dev.sinter.internal.Wire;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.functions;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** A {@link PreparedStatement}, or without a text of its own a {@link Statement}. Commands report no count of rows. */
final class JdbcStatement implements Facade.Closing {
    private record Call(String sql, Object[] values) {}

    final PreparedStatement facade = Facade.of(PreparedStatement.class, this);
    private final JdbcConnection connection;
    private final String text;
    private final Map<Integer, Object> parameters = new TreeMap<>();
    private final List<Call> batch = new ArrayList<>();
    private volatile Operation running;
    private volatile JdbcResultSet result;
    private volatile boolean isClosed, hasTimedOut;
    private int timeoutSeconds, maxRows, fetchSize, updateCount = -1;

    JdbcStatement(JdbcConnection connection, String text) {
        this.connection = connection;
        this.text = text;
    }

    boolean execute(String sql) throws SQLException { return run(sql, new Object[0]); }
    boolean execute() throws SQLException { return run(text, values()); }
    ResultSet executeQuery(String sql) throws SQLException { return rows(execute(sql)); }
    ResultSet executeQuery() throws SQLException { return rows(execute()); }
    int executeUpdate(String sql) throws SQLException { return count(execute(sql)); }
    int executeUpdate() throws SQLException { return count(execute()); }
    ResultSet getResultSet() { return result == null ? null : result.facade; }
    int getUpdateCount() { return updateCount; }
    Connection getConnection() { return connection.facade; }
    int getQueryTimeout() { return timeoutSeconds; }
    void setQueryTimeout(int seconds) { timeoutSeconds = seconds; }
    int getMaxRows() { return maxRows; }
    void setMaxRows(int max) { maxRows = max; }
    int getFetchSize() { return fetchSize; }
    void setFetchSize(int rows) { fetchSize = rows; }
    void addBatch(String sql) { batch.add(new Call(sql, new Object[0])); }
    void clearBatch() { batch.clear(); }
    void clearParameters() { parameters.clear(); }
    void setObject(int index, Object value) { parameters.put(index, value); }
    void setNull(int index, int type) { setObject(index, null); }
    void setBoolean(int index, boolean value) { setObject(index, value); }
    void setByte(int index, byte value) { setObject(index, value); }
    void setShort(int index, short value) { setObject(index, value); }
    void setInt(int index, int value) { setObject(index, value); }
    void setLong(int index, long value) { setObject(index, value); }
    void setFloat(int index, float value) { setObject(index, value); }
    void setDouble(int index, double value) { setObject(index, value); }
    void setBigDecimal(int index, BigDecimal value) { setObject(index, value); }
    void setString(int index, String value) { setObject(index, value); }
    void setBytes(int index, byte[] value) { setObject(index, value); }
    void setDate(int index, java.sql.Date value) { setObject(index, value); }
    void setTimestamp(int index, Timestamp value) { setObject(index, value); }

    void addBatch() throws SQLException { batch.add(new Call(text, values())); }

    int[] executeBatch() throws SQLException {
        int[] counts = new int[batch.size()];
        Arrays.fill(counts, Statement.SUCCESS_NO_INFO);
        int done = 0;
        try {
            if (insertAll()) return counts;
            for (; done < counts.length; done++) count(run(batch.get(done).sql, batch.get(done).values));
            return counts;
        } catch (Exception e) {
            throw new java.sql.BatchUpdateException(
                    e.getMessage(), Facade.translate(e).getSQLState(), Arrays.copyOf(counts, done), e);
        } finally {
            batch.clear();
        }
    }

    boolean getMoreResults() {
        if (result != null) result.close();
        result = null;
        updateCount = -1;
        return false;
    }

    void cancel() {
        Operation operation = running;
        if (operation != null) operation.cancel();
    }

    void close() {
        isClosed = true;
        cancel();
        getMoreResults();
    }

    @Override public boolean isClosed() { return isClosed || connection.isClosed(); }

    SQLException explain(Exception e) {
        return hasTimedOut
                ? new SQLTimeoutException("The statement ran for over " + timeoutSeconds + " seconds.", "HYT00", e)
                : Facade.translate(e);
    }

    private Object[] values() throws SQLException {
        for (int index = 1; index <= parameters.size(); index++) {
            if (!parameters.containsKey(index))
                throw new SQLException("Parameter " + index + " has no value.", "07001");
        }
        return parameters.values().toArray();
    }

    private ResultSet rows(boolean hasRows) throws SQLException {
        if (!hasRows) throw new SQLException("The statement gives no rows.", "02000");
        return result.facade;
    }

    private int count(boolean hasRows) {
        getMoreResults();
        return updateCount = 0;
    }

    /** Whether the batch was of a plain {@code INSERT}, which has then written all its rows at once. */
    private boolean insertAll() throws SQLException {
        if (batch.size() < 2 || !batch.stream().allMatch(call -> call.sql.equals(text))) return false;
        Dataset<Row> rows = BatchRows.of(connection.session, batch.stream().map(Call::values).toList());
        if (rows == null) return false;
        try (Engine.Handle freed = rows.frame().handle()) {
            return timed(operation ->
                    Wire.decode((byte[]) operation.send("action.insertAll", freed, text)).equals(1L));
        }
    }

    private boolean run(String sql, Object[] values) throws SQLException {
        return timed(operation -> {
            List<Object> arguments =
                    Arrays.stream(values).<Object>map(functions::lit).toList();
            Dataset<Row> rows = connection.session.rowsOf(
                    Frame.of(connection.session.engine(), operation.send("source.sql", sql, arguments)));
            if (rows.schema().isEmpty()) updateCount = 0;
            else result = new JdbcResultSet(this, operation, maxRows > 0 ? rows.limit(maxRows) : rows);
            return result != null;
        });
    }

    /** The timeout covers the wait for the first rows. */
    private boolean timed(Predicate<Operation> start) throws SQLException {
        getMoreResults();
        Operation operation = running = new Operation(connection.session.engine());
        CompletableFuture<Void> finished = new CompletableFuture<>();
        hasTimedOut = false;
        if (timeoutSeconds > 0) {
            finished.orTimeout(timeoutSeconds, TimeUnit.SECONDS).exceptionally(late -> {
                hasTimedOut = true;
                operation.cancel();
                return null;
            });
        }
        try {
            return start.test(operation);
        } catch (Exception e) {
            throw explain(e);
        } finally {
            finished.complete(null);
            if (result == null) operation.close();
        }
    }
}
