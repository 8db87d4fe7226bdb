package dev.sinter.jdbc;

import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.NumericType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;

/** A {@link ResultSetMetaData}. */
record JdbcColumns(StructType schema) {
    static int position(StructType schema, int column) throws SQLException {
        if (column < 1 || column > schema.length())
            throw new SQLException("There is no column " + column + " of " + schema.length() + ".", "07009");
        return column - 1;
    }

    int getColumnCount() { return schema.length(); }
    String getColumnName(int column) throws SQLException { return field(column).name(); }
    String getColumnLabel(int column) throws SQLException { return getColumnName(column); }
    String getColumnTypeName(int column) throws SQLException { return field(column).dataType().sql(); }
    String getTableName(int column) { return ""; }
    String getSchemaName(int column) { return ""; }
    String getCatalogName(int column) { return ""; }

    int isNullable(int column) throws SQLException {
        return field(column).nullable() ? ResultSetMetaData.columnNullable : ResultSetMetaData.columnNoNulls;
    }

    int getPrecision(int column) throws SQLException {
        return field(column).dataType() instanceof DecimalType decimal ? decimal.precision() : 0;
    }

    int getScale(int column) throws SQLException {
        return field(column).dataType() instanceof DecimalType decimal ? decimal.scale() : 0;
    }

    boolean isSigned(int column) throws SQLException { return field(column).dataType() instanceof NumericType; }
    boolean isAutoIncrement(int column) { return false; }
    boolean isReadOnly(int column) { return true; }

    int getColumnType(int column) throws SQLException {
        return switch (field(column).dataType().typeName().replaceAll("\\(.*", "")) {
            case "boolean" -> Types.BOOLEAN;
            case "byte" -> Types.TINYINT;
            case "short" -> Types.SMALLINT;
            case "integer" -> Types.INTEGER;
            case "long" -> Types.BIGINT;
            case "float" -> Types.REAL;
            case "double" -> Types.DOUBLE;
            case "decimal" -> Types.DECIMAL;
            case "string", "char", "varchar" -> Types.VARCHAR;
            case "binary" -> Types.VARBINARY;
            case "date" -> Types.DATE;
            case "timestamp", "timestamp_ntz" -> Types.TIMESTAMP;
            case "void" -> Types.NULL;
            default -> Types.JAVA_OBJECT;
        };
    }

    private StructField field(int column) throws SQLException { return schema.apply(position(schema, column)); }
}
