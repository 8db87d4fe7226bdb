package dev.sinter.internal;

import dev.sinter.internal.codec.Bytes;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Output;
import dev.sinter.internal.codec.RowEncoder;
import dev.sinter.internal.codec.ValueEncoder;
import dev.sinter.internal.codec.ValueEncoders;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.StructType;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Java code as a function of the engine's, which gives it a block of rows of arguments at a time. */
public record JavaFunction<F>(
        Closure<F> closure, Result result, Binder<F> binder, boolean isDeterministic, boolean aggregates)
        implements Wire.Value {

    public record Result(DataType type, boolean isNullable, ValueEncoder encoder) {
        public Result(DataType type) { this(type, true, ValueEncoders.of(type)); }

        /** An array of rows, for {@code inline}. */
        public static Result rowsOf(Codec<?> codec) {
            ArrayType type = new ArrayType(codec.schema(), false);
            ValueEncoder row = codec.rowEncoder().nested();
            return new Result(type, false, ValueEncoders.arrayWithoutNulls(row));
        }
    }

    /** Is told the types of the arguments. */
    public interface Binder<F> {
        Invoker<F> bind(StructType arguments);
    }

    /** Calls the function on the row at {@code start}. */
    public interface Invoker<F> {
        Object call(F function, byte[] rows, int start) throws Exception;
    }

    /** Serves one thread at a time. */
    private record Worker<F>(F function, Task task, Output output) {}

    private static final Map<Closure<?>, Long> LABELS = new WeakHashMap<>();
    private static long labels;

    @Override public Object toWire() {
        Callback bind = (action, types) -> body(binder.bind((StructType) TypeText.fromWire(Wire.decode(types))));
        return List.of(
                "java#" + label(closure),
                result.type,
                result.isNullable,
                isDeterministic,
                closure.isConstant(),
                aggregates,
                bind);
    }

    /** Calls with equal labels and arguments are one expression. */
    private static synchronized long label(Closure<?> closure) {
        return LABELS.computeIfAbsent(closure, fresh -> labels++);
    }

    private Callback body(Invoker<F> invoker) {
        RowEncoder results =
                ValueEncoders.single(new StructType().add("result", result.type, result.isNullable), result.encoder);
        Queue<Worker<F>> idle = new ConcurrentLinkedQueue<>();
        return (action, rows) -> {
            Worker<F> worker = Objects.requireNonNullElseGet(idle.poll(), this::worker);
            byte[] reply = worker.task.run(() -> {
                for (int at = 0; at < rows.length; at += Bytes.ROW_PREFIX + Bytes.getInt(rows, at)) {
                    worker.output.addRow(results, invoker.call(worker.function, rows, at + Bytes.ROW_PREFIX));
                }
                return worker.output.take();
            });
            worker.task.commit();
            idle.add(worker);
            return reply;
        };
    }

    private Worker<F> worker() {
        Task task = new Task(0, 0, 1, 0, closure.loader(), Map.of());
        return new Worker<>(closure.forTask(task), task, new Output(1024));
    }
}
