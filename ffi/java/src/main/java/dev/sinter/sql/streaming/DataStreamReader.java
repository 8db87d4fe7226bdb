package dev.sinter.sql.streaming;

import dev.sinter.internal.Configurable;
import dev.sinter.internal.Frame;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.Row;
import dev.sinter.sql.SparkSession;
import dev.sinter.sql.types.StructType;

/** Reads a stream: files as they arrive in a folder, a rate, a socket or Kafka. */
public final class DataStreamReader extends Configurable<DataStreamReader> {
    private final SparkSession session;
    private String schema;

    /** For Sinter's own use. */
    public DataStreamReader(SparkSession session) { this.session = session; }
    public DataStreamReader schema(StructType schema) { return schema(schema == null ? null : schema.toDDL()); }

    public DataStreamReader schema(String schemaString) {
        schema = schemaString;
        return this;
    }

    public Dataset<Row> load() { return load(options.get("path")); }

    public Dataset<Row> load(String path) {
        return session.rowsOf(
                Frame.make(session.engine(), "stream.read", format(session.engine()), options, schema, path));
    }

    public Dataset<Row> parquet(String path) { return format("parquet").load(path); }
    public Dataset<Row> json(String path) { return format("json").load(path); }
    public Dataset<Row> csv(String path) { return format("csv").load(path); }
    public Dataset<Row> text(String path) { return format("text").load(path); }
    public Dataset<String> textFile(String path) { return text(path).select("value").as(Encoders.STRING()); }
}
