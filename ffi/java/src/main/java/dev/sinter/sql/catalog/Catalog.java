package dev.sinter.sql.catalog;

import dev.sinter.internal.Errors;
import dev.sinter.internal.SqlText;
import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.Row;
import dev.sinter.sql.SparkSession;
import dev.sinter.storage.StorageLevel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** A session's databases, tables, views and functions. */
public final class Catalog {
    private static final String NAME = "spark_catalog";

    private final SparkSession session;
    private final Runnable uncacheDatasets;

    /** For Sinter's own use. */
    public Catalog(SparkSession session, Runnable uncacheDatasets) {
        this.session = session;
        this.uncacheDatasets = uncacheDatasets;
    }

    public String currentCatalog() { return NAME; }
    public String currentDatabase() { return session.sql("SELECT current_database()").first().getString(0); }
    public void setCurrentDatabase(String dbName) { session.sql("USE " + SqlText.name(dbName)); }

    public boolean databaseExists(String dbName) {
        return firstColumn("SHOW DATABASES").anyMatch(dbName::equalsIgnoreCase);
    }

    public boolean tableExists(String tableName) { return facts(tableName) != null; }
    public boolean tableExists(String dbName, String tableName) { return tableExists(qualified(dbName, tableName)); }

    public boolean functionExists(String functionName) {
        return session.engine().ask("session.hasFunction", functionName).equals(1L);
    }

    public Dataset<Table> listTables() { return tables(currentDatabase()); }
    public Dataset<Table> listTables(String dbName) throws AnalysisException { return tables(dbName); }

    public Table getTable(String dbName, String tableName) throws AnalysisException {
        return getTable(qualified(dbName, tableName));
    }

    public Dataset<Column> listColumns(String dbName, String tableName) throws AnalysisException {
        return listColumns(qualified(dbName, tableName));
    }

    public boolean dropTempView(String viewName) { return dropIfTemporary(SqlText.name(viewName)); }
    public void cacheTable(String tableName) { session.sql("CACHE TABLE " + SqlText.path(tableName)); }
    public void cacheTable(String tableName, StorageLevel storageLevel) { cacheTable(tableName); }
    public void uncacheTable(String tableName) { session.sql("UNCACHE TABLE " + SqlText.path(tableName)); }
    public boolean isCached(String tableName) { return required(tableName).get(2).equals(1L); }
    public void refreshTable(String tableName) { session.sql("REFRESH TABLE " + SqlText.path(tableName)); }
    public void recoverPartitions(String tableName) { refreshTable(tableName); }

    public Dataset<Row> createTable(String tableName, String path) {
        return createTable(tableName, path, session.conf().get("spark.sql.sources.default"));
    }

    public Dataset<Row> createTable(String tableName, String path, String source) {
        session.sql("CREATE TABLE " + SqlText.path(tableName) + " USING " + SqlText.name(source) + " LOCATION "
                + SqlText.string(path));
        return session.table(tableName);
    }

    public boolean dropGlobalTempView(String viewName) {
        boolean existed = dropIfTemporary(qualified("global_temp", viewName));
        session.sparkContext().shareView(SqlText.name(viewName), null);
        return existed;
    }

    public void clearCache() {
        uncacheDatasets.run();
        session.sql("CLEAR CACHE");
    }

    public Dataset<Database> listDatabases() {
        String warehouse = Path.of(session.conf().get("spark.sql.warehouse.dir", "spark-warehouse"))
                .toAbsolutePath()
                .toString();
        return session.createDataset(
                firstColumn("SHOW DATABASES")
                        .map(name -> name.equals("default")
                                ? new Database(name, NAME, "default database", "file:" + warehouse)
                                : new Database(name, NAME, "", "file:" + warehouse + "/" + name + ".db"))
                        .toList(),
                Encoders.bean(Database.class));
    }

    public Database getDatabase(String dbName) throws AnalysisException {
        return listDatabases().collectAsList().stream()
                .filter(database -> database.name().equalsIgnoreCase(dbName))
                .findAny()
                .orElseThrow(
                        () -> Errors.raise("SCHEMA_NOT_FOUND", "There is no database " + SqlText.name(dbName) + "."));
    }

    public Table getTable(String tableName) throws AnalysisException {
        List<String> path = SqlText.parts(tableName);
        String kind = (String) required(tableName).get(0), name = path.get(path.size() - 1);
        boolean isTemporary = kind.equals("TEMPORARY");
        List<String> namespace = path.size() > 1
                ? List.of(path.get(path.size() - 2))
                : isTemporary ? List.of() : List.of(currentDatabase());
        return new Table(name, isTemporary ? null : NAME, namespace.toArray(new String[0]), null, kind, isTemporary);
    }

    public Dataset<Column> listColumns(String tableName) throws AnalysisException {
        List<?> partitioning = (List<?>) required(tableName).get(1);
        return session.createDataset(
                Arrays.stream(session.table(tableName).schema().fields())
                        .map(field -> new Column(
                                field.name(),
                                null,
                                field.dataType().simpleString(),
                                field.nullable(),
                                partitioning.contains(field.name()),
                                false,
                                false))
                        .toList(),
                Encoders.bean(Column.class));
    }

    private Dataset<Table> tables(String database) {
        List<Table> tables = new ArrayList<>();
        try {
            for (Row row :
                    session.sql("SHOW TABLES IN " + SqlText.name(database)).collectAsList()) {
                tables.add(getTable(
                        row.getString(0).isEmpty()
                                ? SqlText.name(row.getString(1))
                                : qualified(row.getString(0), row.getString(1))));
            }
        } catch (AnalysisException e) {
            throw Errors.raise(e);
        }
        return session.createDataset(tables, Encoders.bean(Table.class));
    }

    private boolean dropIfTemporary(String name) {
        List<?> facts = facts(name);
        boolean isTemporary = facts != null && facts.get(0).equals("TEMPORARY");
        if (isTemporary) session.sql("DROP VIEW " + name);
        return isTemporary;
    }

    /** A table's kind, its partition columns and whether it is cached, or null. */
    private List<?> facts(String name) { return (List<?>) session.engine().ask("session.table", name); }

    private List<?> required(String name) {
        List<?> facts = facts(name);
        if (facts == null)
            throw Errors.raise("TABLE_OR_VIEW_NOT_FOUND", "There is no table or view " + SqlText.path(name) + ".");
        return facts;
    }

    private Stream<String> firstColumn(String sql) {
        return session.sql(sql).collectAsList().stream().map(row -> row.getString(0));
    }

    private static String qualified(String database, String table) {
        return SqlText.name(database) + "." + SqlText.name(table);
    }
}
