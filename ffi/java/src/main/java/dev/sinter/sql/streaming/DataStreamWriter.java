package dev.sinter.sql.streaming;

import dev.sinter.api.java.function.VoidFunction2;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Configurable;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Task;
import dev.sinter.internal.TypeText;
import dev.sinter.internal.Wire;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.ForeachWriter;
import dev.sinter.sql.SaveMode;
import dev.sinter.sql.types.StructType;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeoutException;

/** Says where a stream's rows go and when, and starts its query. */
public final class DataStreamWriter<T> extends Configurable<DataStreamWriter<T>> {
    private final Dataset<T> dataset;
    private String mode = "append";
    private Trigger trigger = Trigger.ProcessingTime(0);
    private String[] partitionColumns = {};
    private VoidFunction2<Dataset<T>, Long> sink;

    /** For Sinter's own use. */
    public DataStreamWriter(Dataset<T> dataset) {
        if (!dataset.isStreaming())
            throw Errors.raise("WRITE_STREAM_NOT_ALLOWED", "`writeStream` needs a Dataset that reads a stream.");
        this.dataset = dataset;
    }

    public DataStreamWriter<T> outputMode(OutputMode outputMode) { return outputMode(outputMode.toString()); }
    public DataStreamWriter<T> queryName(String queryName) { return option("queryName", queryName); }

    public DataStreamWriter<T> outputMode(String outputMode) {
        mode = outputMode.toLowerCase(Locale.ROOT);
        if (!mode.matches("append|update|complete")) {
            throw new IllegalArgumentException(
                    "There is no output mode " + outputMode + ", only append, update and complete.");
        }
        return this;
    }

    public DataStreamWriter<T> trigger(Trigger trigger) {
        this.trigger = trigger;
        return this;
    }

    public DataStreamWriter<T> partitionBy(String... colNames) {
        partitionColumns = colNames.clone();
        return this;
    }

    /** The function runs on the query's thread. */
    public DataStreamWriter<T> foreachBatch(VoidFunction2<Dataset<T>, Long> function) {
        sink = Objects.requireNonNull(function, "function");
        return this;
    }

    public DataStreamWriter<T> foreach(ForeachWriter<T> writer) {
        Closure<ForeachWriter<T>> closure = new Closure<>(writer);
        return foreachBatch((batch, epoch) -> {
            Task task = new Task(0, 0, 1, 0, Thread.currentThread().getContextClassLoader(), Map.of());
            ForeachWriter<T> own = closure.forTask(task);
            task.run(() -> {
                Throwable failure = null;
                try {
                    if (own.open(0, epoch)) batch.toLocalIterator().forEachRemaining(own::process);
                    return null;
                } catch (Throwable e) {
                    failure = e;
                    throw e;
                } finally {
                    own.close(failure);
                }
            });
            task.commit();
        });
    }

    public StreamingQuery start(String path) {
        option("path", path);
        return begin();
    }

    public StreamingQuery start() throws TimeoutException { return begin(); }

    /** Appends each batch to a table, which is created if need be. After a crash, a batch may be appended twice. */
    public StreamingQuery toTable(String tableName) throws TimeoutException {
        String source = format(dataset.sparkSession().engine());
        SaveMode saveMode = mode.equals("complete") ? SaveMode.Overwrite : SaveMode.Append;
        return foreachBatch((batch, epoch) -> batch.write()
                        .format(source)
                        .mode(saveMode)
                        .partitionBy(partitionColumns)
                        .saveAsTable(tableName))
                .begin();
    }

    private StreamingQuery begin() {
        Engine engine = dataset.sparkSession().engine();
        VoidFunction2<Dataset<T>, Long> function = sink;
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        Callback callback = function == null
                ? null
                : (action, payload) -> {
                    List<?> facts = (List<?>) Wire.decode(payload);
                    Thread.currentThread().setContextClassLoader(loader);
                    Frame batch = new Frame(engine, new Engine.Handle((Long) facts.get(1)), (StructType)
                            TypeText.fromWire(facts.get(0)));
                    function.call(dataset.over(batch), (Long) facts.get(2));
                    return null;
                };
        String name = options.get("queryName");
        return dataset.sparkSession()
                .streams()
                .start(
                        name,
                        dataset.frame(),
                        format(engine),
                        mode,
                        options,
                        name,
                        partitionColumns,
                        trigger.kind(),
                        trigger.intervalMs(),
                        callback);
    }
}
