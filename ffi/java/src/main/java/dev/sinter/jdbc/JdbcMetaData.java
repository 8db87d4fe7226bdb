package dev.sinter.jdbc;

import dev.sinter.internal.Native;
import dev.sinter.internal.Operation;
import dev.sinter.internal.SqlText;
import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.RowFactory;
import dev.sinter.sql.catalog.Database;
import dev.sinter.sql.catalog.Table;
import dev.sinter.sql.types.StructType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** A {@link DatabaseMetaData}. A temporary view has no schema. */
record JdbcMetaData(JdbcConnection connection) {
    Connection getConnection() { return connection.facade; }
    String getURL() { return connection.url; }
    String getDatabaseProductName() { return "Sinter"; }
    String getDatabaseProductVersion() { return (String) Native.library("version"); }
    String getDriverName() { return "Sinter JDBC"; }
    String getDriverVersion() { return getDatabaseProductVersion(); }
    String getIdentifierQuoteString() { return "`"; }
    String getSearchStringEscape() { return "\\"; }
    boolean supportsTransactions() { return false; }
    boolean supportsBatchUpdates() { return true; }
    boolean isReadOnly() { return false; }
    ResultSet getCatalogs() { return result("TABLE_CAT STRING", List.of(RowFactory.create(connection.getCatalog()))); }

    ResultSet getTableTypes() {
        return result("TABLE_TYPE STRING", List.of(RowFactory.create("TABLE"), RowFactory.create("VIEW")));
    }

    ResultSet getSchemas() {
        return result(
                "TABLE_SCHEM STRING, TABLE_CATALOG STRING",
                databases()
                        .map(name -> RowFactory.create(name, connection.getCatalog()))
                        .toList());
    }

    ResultSet getTables(String catalog, String schemas, String names, String[] types) throws AnalysisException {
        List<Row> rows = new ArrayList<>();
        for (Table table : tables(schemas, names)) {
            String type = table.isTemporary() || table.tableType().equals("VIEW") ? "VIEW" : "TABLE";
            if (types == null || List.of(types).contains(type))
                rows.add(RowFactory.create(table.catalog(), table.database(), table.name(), type, null));
        }
        return result(
                "TABLE_CAT STRING, TABLE_SCHEM STRING, TABLE_NAME STRING, TABLE_TYPE STRING, REMARKS STRING", rows);
    }

    ResultSet getColumns(String catalog, String schemas, String names, String columnNames)
            throws AnalysisException, SQLException {
        List<Row> rows = new ArrayList<>();
        for (Table table : tables(schemas, names)) {
            String name =
                    (table.database() == null ? "" : SqlText.name(table.database()) + ".") + SqlText.name(table.name());
            JdbcColumns columns = new JdbcColumns(connection.session.table(name).schema());
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                if (!matches(columnNames, columns.getColumnName(i))) continue;
                rows.add(RowFactory.create(
                        table.catalog(),
                        table.database(),
                        table.name(),
                        columns.getColumnName(i),
                        columns.getColumnType(i),
                        columns.getColumnTypeName(i),
                        columns.getPrecision(i),
                        null,
                        columns.getScale(i),
                        10,
                        columns.isNullable(i),
                        null,
                        null,
                        null,
                        null,
                        null,
                        i,
                        columns.isNullable(i) == ResultSetMetaData.columnNullable ? "YES" : "NO"));
            }
        }
        return result(
                "TABLE_CAT STRING, TABLE_SCHEM STRING, TABLE_NAME STRING, COLUMN_NAME STRING, DATA_TYPE INT, TYPE_NAME STRING, COLUMN_SIZE INT, "
                        + "BUFFER_LENGTH INT, DECIMAL_DIGITS INT, NUM_PREC_RADIX INT, NULLABLE INT, REMARKS STRING, COLUMN_DEF STRING, SQL_DATA_TYPE INT, "
                        + "SQL_DATETIME_SUB INT, CHAR_OCTET_LENGTH INT, ORDINAL_POSITION INT, IS_NULLABLE STRING",
                rows);
    }

    private Stream<String> databases() {
        return connection.session.catalog().listDatabases().collectAsList().stream()
                .map(Database::name);
    }

    private Collection<Table> tables(String schemas, String names) throws AnalysisException {
        Set<Table> tables = new TreeSet<>(Comparator.comparing((Table table) -> String.valueOf(table.database()))
                .thenComparing(Table::name));
        for (String database : databases().toList())
            tables.addAll(connection.session.catalog().listTables(database).collectAsList());
        tables.removeIf(table ->
                !matches(schemas, Objects.requireNonNullElse(table.database(), "")) || !matches(names, table.name()));
        return tables;
    }

    private boolean matches(String pattern, String name) {
        return pattern == null
                || connection
                        .session
                        .sql("SELECT ? ILIKE ?", new Object[] {name, pattern})
                        .first()
                        .getBoolean(0);
    }

    private ResultSet result(String columns, List<Row> rows) {
        Dataset<Row> frame = connection.session.createDataFrame(rows, StructType.fromDDL(columns));
        return new JdbcResultSet(new JdbcStatement(connection, null), new Operation(connection.session.engine()), frame)
                .facade;
    }
}
