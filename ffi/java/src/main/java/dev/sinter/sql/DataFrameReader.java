package dev.sinter.sql;

import dev.sinter.api.java.JavaRDD;
import dev.sinter.internal.Configurable;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Iterators;
import dev.sinter.rdd.RDD;
import dev.sinter.sql.types.StructType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Reads files and tables. Each path is a file, a folder or a glob. */
public final class DataFrameReader extends Configurable<DataFrameReader> {
    private final SparkSession session;
    private String schema;

    DataFrameReader(SparkSession session) { this.session = session; }
    public DataFrameReader schema(StructType schema) { return schema(schema == null ? null : schema.toDDL()); }

    public DataFrameReader schema(String schemaString) {
        schema = schemaString;
        return this;
    }

    public Dataset<Row> load() {
        return load(options.containsKey("path") ? new String[] {options.get("path")} : new String[0]);
    }

    public Dataset<Row> load(String path) { return load(new String[] {path}); }
    public Dataset<Row> parquet(String path) { return format("parquet").load(path); }
    public Dataset<Row> parquet(String... paths) { return format("parquet").load(paths); }
    public Dataset<Row> json(String path) { return format("json").load(path); }
    public Dataset<Row> json(String... paths) { return format("json").load(paths); }
    public Dataset<Row> json(Dataset<String> jsonDataset) { return parse("json", jsonDataset); }
    public Dataset<Row> json(JavaRDD<String> jsonRDD) { return json(jsonRDD.rdd()); }
    public Dataset<Row> json(RDD<String> jsonRDD) { return json(session.createDataset(jsonRDD, Encoders.STRING())); }
    public Dataset<Row> csv(String path) { return format("csv").load(path); }
    public Dataset<Row> csv(String... paths) { return format("csv").load(paths); }
    public Dataset<Row> csv(Dataset<String> csvDataset) { return parse("csv", csvDataset); }
    public Dataset<Row> text(String path) { return format("text").load(path); }
    public Dataset<Row> text(String... paths) { return format("text").load(paths); }
    public Dataset<Row> orc(String... paths) { return format("orc").load(paths); }
    public Dataset<String> textFile(String path) { return textFile(new String[] {path}); }
    public Dataset<String> textFile(String... paths) { return text(paths).select("value").as(Encoders.STRING()); }
    public Dataset<Row> table(String tableName) { return session.table(tableName); }

    public Dataset<Row> load(String... paths) {
        Map<String, String> own = new HashMap<>(options);
        own.keySet().removeIf("path"::equalsIgnoreCase);
        return session.source(Layout.ANY, "read", format(session.engine()), own, schema, paths);
    }

    /** The lines pass through a temporary file, and the rows are kept in memory. */
    private Dataset<Row> parse(String source, Dataset<String> lines) {
        try {
            Path file = Files.createTempFile("sinter", "." + source);
            try {
                Iterable<String> each =
                        () -> lines.where(Expressions.position(0).isNotNull()).toLocalIterator();
                if (source.equals("json"))
                    Files.write(file, (Iterable<String>) () -> Iterators.map(
                            each.iterator(), line -> line.replace('\n', ' ').replace('\r', ' ')));
                else Files.write(file, each);
                options.remove("multiLine", "true");
                return format(source).load(file.toString()).localCheckpoint();
            } finally {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw Errors.raise(e);
        }
    }
}
