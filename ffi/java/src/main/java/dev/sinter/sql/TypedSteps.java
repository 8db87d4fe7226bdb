package dev.sinter.sql;

import dev.sinter.api.java.function.FilterFunction;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.JavaFunction;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.internal.codec.ValueEncoders;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.StructType;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;

/** Typed operators as expressions: a Java function gives an array of rows, which {@code inline} unnests. */
final class TypedSteps {
    /** Gives an array or a collection of results for a value. */
    interface Step extends Serializable {
        Object apply(Object value) throws Exception;
    }

    /** A Dataset as a typed filter of another, so that the next step can run on the same object. */
    record Filtered<T>(Dataset<T> input, FilterFunction<T> condition) {}

    private static final Object[] NONE = {};

    private TypedSteps() {}

    static <T> Column condition(Dataset<T> input, FilterFunction<T> condition) {
        RowDecoder decoder = input.decoder();
        JavaFunction.Result result =
                new JavaFunction.Result(DataTypes.BooleanType, false, ValueEncoders.of(DataTypes.BooleanType));
        return call(
                "filter",
                input.allColumns(),
                condition,
                result,
                types -> (own, rows, start) -> own.call(cast(decoder.read(rows, start))));
    }

    static <T> Step guarded(FilterFunction<T> condition, Step step) {
        return value -> condition.call(cast(value)) ? step.apply(value) : NONE;
    }

    static <T> FilterFunction<T> both(FilterFunction<T> first, FilterFunction<T> second) {
        return value -> first.call(value) && second.call(value);
    }

    static <T, U> Step one(MapFunction<T, U> function) { return value -> new Object[] {function.call(cast(value))}; }

    static <T, U> Step many(FlatMapFunction<T, U> function) {
        return value -> Iterators.toList(function.call(cast(value)));
    }

    /** The generator of the rows that {@code step} gives for the objects in {@code columns}. */
    static Column rows(List<Column> columns, RowDecoder decoder, Step step, Codec<?> output) {
        return inline(columns, step, output, types -> (own, rows, start) -> own.apply(decoder.read(rows, start)));
    }

    static <F> Column inline(List<Column> columns, F function, Codec<?> output, JavaFunction.Binder<F> binder) {
        return Expressions.call("inline", call("map", columns, function, JavaFunction.Result.rowsOf(output), binder));
    }

    /** Not deterministic, so that it runs once for each row. */
    static <F> Column call(
            String name, List<Column> columns, F function, JavaFunction.Result result, JavaFunction.Binder<F> binder) {
        return Expressions.call(
                name, columns, false, new JavaFunction<>(Closure.ofQuery(function), result, binder, false, false));
    }

    /** The columns from {@code first} on that hold an object, as one column. */
    static Column packed(Codec<?> codec, StructType schema, int first) {
        return codec.isStruct() ? struct(schema, first) : Expressions.position(first);
    }

    static Column struct(StructType schema, int first) {
        return functions.struct(IntStream.range(0, schema.length())
                .mapToObj(i ->
                        Expressions.position(first + i).name(schema.apply(i).name()))
                .toArray(Column[]::new));
    }

    @SuppressWarnings("unchecked")
    static <T> T cast(Object value) { return (T) value; }
}
