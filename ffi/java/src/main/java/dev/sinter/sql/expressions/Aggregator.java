package dev.sinter.sql.expressions;

import dev.sinter.internal.Closure;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.JavaFunction;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Decoders;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.sql.Encoder;
import dev.sinter.sql.Row;
import dev.sinter.sql.TypedColumn;
import dev.sinter.sql.types.StructType;
import java.io.Serializable;
import java.util.List;

/** An aggregate function over objects. A group's values are gathered first, and then go through one buffer. */
public abstract class Aggregator<IN, BUF, OUT> implements Serializable {
    public abstract BUF zero();
    public abstract BUF reduce(BUF buffer, IN value);
    public abstract BUF merge(BUF first, BUF second);
    public abstract OUT finish(BUF reduction);
    public abstract Encoder<BUF> bufferEncoder();
    public abstract Encoder<OUT> outputEncoder();

    public TypedColumn<IN, OUT> toColumn() {
        String name = getClass().getSimpleName();
        return new TypedColumn<>(Expressions.call(name), outputEncoder(), (input, schema, columns) -> Expressions.call(
                        name, columns, false, function(arguments -> input.rowDecoder(schema, false)))
                .name(name + "("
                        + (input.valueClass() == Row.class
                                ? "org.apache.spark.sql.Row"
                                : input.valueClass().getName()) + ")"));
    }

    @SuppressWarnings("unchecked")
    JavaFunction<Aggregator<IN, BUF, OUT>> function(java.util.function.Function<StructType, RowDecoder> inputs) {
        Codec<OUT> output = Codec.of(outputEncoder());
        return new JavaFunction<>(
                new Closure<>(this),
                new JavaFunction.Result(output.type(), true, output.encoder()),
                arguments -> {
                    RowDecoder group = Decoders.group(arguments, 0, inputs);
                    return (own, rows, start) -> {
                        BUF buffer = own.zero();
                        for (IN value : (List<IN>) group.read(rows, start)) buffer = own.reduce(buffer, value);
                        return own.finish(own.merge(own.zero(), buffer));
                    };
                },
                true,
                true);
    }
}
