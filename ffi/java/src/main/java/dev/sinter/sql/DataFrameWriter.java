package dev.sinter.sql;

import dev.sinter.internal.Configurable;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Frame;
import java.util.Locale;

/** Writes a Dataset to files or to a table. */
public final class DataFrameWriter<T> extends Configurable<DataFrameWriter<T>> {
    private Frame frame;
    private SaveMode mode = SaveMode.ErrorIfExists;
    private String[] partitionColumns = {};

    DataFrameWriter(Dataset<T> dataset) { frame = dataset.frame(); }

    public DataFrameWriter<T> mode(SaveMode saveMode) {
        mode = saveMode;
        return this;
    }

    public DataFrameWriter<T> mode(String saveMode) {
        return mode(
                switch (saveMode.toLowerCase(Locale.ROOT)) {
                    case "overwrite" -> SaveMode.Overwrite;
                    case "append" -> SaveMode.Append;
                    case "ignore" -> SaveMode.Ignore;
                    case "error", "errorifexists", "default" -> SaveMode.ErrorIfExists;
                    default -> throw Errors.raise(
                            "INVALID_SAVE_MODE",
                            "There is no save mode '" + saveMode + "', only overwrite, append, ignore and error.");
                });
    }

    public DataFrameWriter<T> partitionBy(String... colNames) {
        partitionColumns = colNames.clone();
        return this;
    }

    /** Has no effect, since no answer depends on buckets and the engine has no use for them. */
    public DataFrameWriter<T> bucketBy(int numBuckets, String colName, String... colNames) { return this; }

    public DataFrameWriter<T> sortBy(String colName, String... colNames) {
        frame = frame.then("sort", Expressions.sortKeys(Expressions.named(colName, colNames)), false);
        return this;
    }

    public void save(String path) { write("save", path); }
    public void saveAsTable(String tableName) { write("saveAsTable", tableName); }
    public void insertInto(String tableName) { write("insertInto", tableName); }
    public void parquet(String path) { format("parquet").save(path); }
    public void json(String path) { format("json").save(path); }
    public void csv(String path) { format("csv").save(path); }
    public void text(String path) { format("text").save(path); }
    public void orc(String path) { format("orc").save(path); }

    public void save() {
        if ("noop".equals(format)) frame.act("discard");
        else if (options.containsKey("path")) save(options.get("path"));
        else throw new IllegalArgumentException("save() needs the option path.");
    }

    private void write(String operation, String target) {
        frame.act(operation, format(frame.engine()), mode.ordinal(), options, partitionColumns, target);
    }
}
