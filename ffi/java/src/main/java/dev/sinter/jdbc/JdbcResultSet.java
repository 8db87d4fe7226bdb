package dev.sinter.jdbc;

import dev.sinter.internal.Cursor;
import dev.sinter.internal.Operation;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.types.StructType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;

/** A {@link ResultSet} that computes rows as they are read. */
final class JdbcResultSet implements Facade.Shortcuts {
    final ResultSet facade = Facade.of(ResultSet.class, this);
    private final JdbcStatement statement;
    private final StructType schema;
    private final Cursor<Row> cursor;
    private Row row;
    private int number;
    private boolean wasNull;
    private volatile boolean isClosed;

    JdbcResultSet(JdbcStatement statement, Operation operation, Dataset<Row> rows) {
        this.statement = statement;
        schema = rows.schema();
        cursor = new Cursor<>(operation, rows.frame(), rows.decoder());
        cursor.hasNext();
    }

    @Override public Object call(String method, Object[] arguments) throws SQLException {
        if (arguments == null) return method.equals("next") ? next() : method.equals("wasNull") ? wasNull : NONE;
        if (!(arguments[0] instanceof Integer column)) return NONE;
        return switch (method) {
            case "getInt" -> getInt(column);
            case "getLong" -> getLong(column);
            case "getDouble" -> getDouble(column);
            case "getString" -> getString(column);
            case "getBigDecimal" -> arguments.length == 1 ? getBigDecimal(column) : NONE;
            case "getObject" -> arguments.length == 1
                    ? getObject(column)
                    : arguments[1] instanceof Class<?> type ? getObject(column, type) : NONE;
            default -> NONE;
        };
    }

    boolean next() {
        row = cursor.hasNext() ? cursor.next() : null;
        number++;
        return row != null;
    }

    void close() {
        isClosed = true;
        cursor.close();
    }

    @Override public boolean isClosed() { return isClosed || statement.isClosed(); }
    int getRow() { return row == null ? 0 : number; }
    boolean wasNull() { return wasNull; }
    int getType() { return ResultSet.TYPE_FORWARD_ONLY; }
    int getConcurrency() { return ResultSet.CONCUR_READ_ONLY; }
    Statement getStatement() { return statement.facade; }
    ResultSetMetaData getMetaData() { return Facade.of(ResultSetMetaData.class, new JdbcColumns(schema)); }

    int findColumn(String label) throws SQLException {
        for (int i = 0; i < schema.length(); i++) {
            if (schema.apply(i).name().equalsIgnoreCase(label)) return i + 1;
        }
        throw new SQLException("There is no column " + label + ".", "42703");
    }

    Object getObject(int column) throws SQLException {
        if (row == null) throw new SQLException("The result is not on a row.", "24000");
        Object value = row.get(JdbcColumns.position(schema, column));
        wasNull = value == null;
        return value;
    }

    <T> T getObject(int column, Class<T> type) throws SQLException {
        Object value = getObject(column);
        if (value == null || type.isInstance(value)) return type.cast(value);
        if (type == String.class) return type.cast(getString(column));
        if (type == Long.class) return type.cast(getLong(column));
        if (type == Integer.class) return type.cast(getInt(column));
        if (type == Double.class) return type.cast(getDouble(column));
        if (type == BigDecimal.class) return type.cast(getBigDecimal(column));
        if (type == LocalDate.class && value instanceof java.sql.Date date) return type.cast(date.toLocalDate());
        if (type == Instant.class && value instanceof Timestamp time) return type.cast(time.toInstant());
        if (type == LocalDateTime.class && value instanceof Timestamp time) return type.cast(time.toLocalDateTime());
        if (type == Timestamp.class && value instanceof LocalDateTime time) return type.cast(Timestamp.valueOf(time));
        throw new SQLException("Column " + column + " cannot be read as " + type.getName() + ".", "22018");
    }

    String getString(int column) throws SQLException {
        Object value = getObject(column);
        return value == null ? null : value instanceof BigDecimal exact ? exact.toPlainString() : value.toString();
    }

    BigDecimal getBigDecimal(int column) throws SQLException {
        Object value = getObject(column);
        if (value == null || value instanceof BigDecimal) return (BigDecimal) value;
        if (value instanceof Boolean flag) return BigDecimal.valueOf(flag ? 1 : 0);
        return new BigDecimal(value.toString().trim());
    }

    long getLong(int column) throws SQLException {
        Object value = getObject(column);
        if (value instanceof Long || value instanceof Integer) return ((Number) value).longValue();
        return value == null ? 0 : getBigDecimal(column).toBigInteger().longValueExact();
    }

    double getDouble(int column) throws SQLException {
        return getObject(column) instanceof Number value
                ? value.doubleValue()
                : wasNull ? 0 : getBigDecimal(column).doubleValue();
    }

    boolean getBoolean(int column) throws SQLException {
        return getObject(column) instanceof Boolean flag ? flag : getDouble(column) != 0;
    }

    float getFloat(int column) throws SQLException { return (float) getDouble(column); }
    int getInt(int column) throws SQLException { return Math.toIntExact(getLong(column)); }
    short getShort(int column) throws SQLException { return BigInteger.valueOf(getLong(column)).shortValueExact(); }
    byte getByte(int column) throws SQLException { return BigInteger.valueOf(getLong(column)).byteValueExact(); }
    byte[] getBytes(int column) throws SQLException { return getObject(column, byte[].class); }
    java.sql.Date getDate(int column) throws SQLException { return getObject(column, java.sql.Date.class); }
    Timestamp getTimestamp(int column) throws SQLException { return getObject(column, Timestamp.class); }
    <T> T getObject(String label, Class<T> type) throws SQLException { return getObject(findColumn(label), type); }
    Object getObject(String label) throws SQLException { return getObject(findColumn(label)); }
    String getString(String label) throws SQLException { return getString(findColumn(label)); }
    BigDecimal getBigDecimal(String label) throws SQLException { return getBigDecimal(findColumn(label)); }
    long getLong(String label) throws SQLException { return getLong(findColumn(label)); }

    double getDouble(String label) throws SQLException {
        return getDouble(findColumn(label));
    }

    boolean getBoolean(String label) throws SQLException { return getBoolean(findColumn(label)); }
    float getFloat(String label) throws SQLException { return getFloat(findColumn(label)); }
    int getInt(String label) throws SQLException { return getInt(findColumn(label)); }
    short getShort(String label) throws SQLException { return getShort(findColumn(label)); }
    byte getByte(String label) throws SQLException { return getByte(findColumn(label)); }
    byte[] getBytes(String label) throws SQLException { return getBytes(findColumn(label)); }
    java.sql.Date getDate(String label) throws SQLException { return getDate(findColumn(label)); }
    Timestamp getTimestamp(String label) throws SQLException { return getTimestamp(findColumn(label)); }
}
