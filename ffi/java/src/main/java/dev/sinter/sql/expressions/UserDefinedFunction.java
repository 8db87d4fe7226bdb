package dev.sinter.sql.expressions;

import dev.sinter.SparkException;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.JavaFunction;
import dev.sinter.internal.Wire;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Decoders;
import dev.sinter.internal.codec.FieldReader;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.sql.Column;
import dev.sinter.sql.Encoder;
import dev.sinter.sql.SparkSession;
import dev.sinter.sql.api.java.UDF0;
import dev.sinter.sql.api.java.UDF1;
import dev.sinter.sql.api.java.UDF10;
import dev.sinter.sql.api.java.UDF2;
import dev.sinter.sql.api.java.UDF3;
import dev.sinter.sql.api.java.UDF4;
import dev.sinter.sql.api.java.UDF5;
import dev.sinter.sql.api.java.UDF6;
import dev.sinter.sql.api.java.UDF7;
import dev.sinter.sql.api.java.UDF8;
import dev.sinter.sql.api.java.UDF9;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import java.util.Arrays;
import java.util.Locale;

/** A Java function for queries. As in Spark, a deterministic one may run more or less often than there are rows. */
public final class UserDefinedFunction implements Wire.Value, Closure.Shared {
    /** Passes a row's arguments on to a function of their number. */
    private interface Spread {
        Object call(Object function, RowDecoder[] arguments, byte[] rows, int start) throws Exception;
    }

    private final String name;
    private final JavaFunction<?> function;

    private UserDefinedFunction(String name, JavaFunction<?> function) {
        this.name = name;
        this.function = function;
    }

    /** For {@code functions.udf}. {@code function} is the UDF interface of {@code arity}. */
    public static UserDefinedFunction of(Object function, int arity, DataType returnType) {
        return new UserDefinedFunction(
                "UDF",
                new JavaFunction<>(
                        Closure.ofQuery(function),
                        new JavaFunction.Result(returnType),
                        types -> {
                            if (types.length() != arity) {
                                throw Errors.raise(
                                        "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                                        "The function takes " + arity + " arguments, not " + types.length() + ".");
                            }
                            boolean modern = SparkSession.getActiveSession().isDefined()
                                    && SparkSession.active().hasModernTimes();
                            RowDecoder[] arguments = new RowDecoder[arity];
                            Arrays.setAll(
                                    arguments,
                                    i -> FieldReader.of(
                                            types,
                                            i,
                                            Decoders.generic(types.apply(i).dataType(), modern),
                                            true));
                            Spread spread = spread(arity);
                            return (own, rows, start) -> {
                                try {
                                    return spread.call(own, arguments, rows, start);
                                } catch (Exception e) {
                                    String message = "[FAILED_EXECUTE_UDF] A function from " + types.sql() + " to "
                                            + returnType.sql() + " failed: " + e;
                                    throw new SparkException("FAILED_EXECUTE_UDF", message, e);
                                }
                            };
                        },
                        true,
                        false));
    }

    /** For {@code functions.udaf}. */
    public static <IN> UserDefinedFunction of(Aggregator<IN, ?, ?> aggregator, Encoder<IN> inputEncoder) {
        Codec<IN> input = Codec.of(inputEncoder);
        return new UserDefinedFunction(
                aggregator.getClass().getSimpleName().toLowerCase(Locale.ROOT), aggregator.function(actual -> {
                    StructType named = new StructType();
                    for (StructField field : actual.fields()) {
                        named = named.add(
                                named.length() < input.schema().length()
                                        ? input.schema().apply(named.length()).name()
                                        : "",
                                field.dataType());
                    }
                    return input.rowDecoder(named, false);
                }));
    }

    public Column apply(Column... exprs) { return Expressions.call(name, Arrays.asList(exprs), false, function); }
    public UserDefinedFunction withName(String name) { return new UserDefinedFunction(name, function); }
    public UserDefinedFunction asNonNullable() { return with(function, false, deterministic()); }
    public UserDefinedFunction asNondeterministic() { return with(function, nullable(), false); }
    public boolean nullable() { return function.result().isNullable(); }
    public boolean deterministic() { return function.isDeterministic(); }
    @Override public Object toWire() { return function; }

    private <F> UserDefinedFunction with(JavaFunction<F> old, boolean isNullable, boolean isDeterministic) {
        JavaFunction.Result result = new JavaFunction.Result(
                old.result().type(), isNullable, old.result().encoder());
        return new UserDefinedFunction(
                name, new JavaFunction<>(old.closure(), result, old.binder(), isDeterministic, old.aggregates()));
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    private static Spread spread(int arity) {
        return switch (arity) {
            case 0 -> (f, a, rows, at) -> ((UDF0) f).call();
            case 1 -> (f, a, rows, at) -> ((UDF1) f).call(a[0].read(rows, at));
            case 2 -> (f, a, rows, at) -> ((UDF2) f).call(a[0].read(rows, at), a[1].read(rows, at));
            default -> (f, a, rows, at) -> {
                Object[] v = Decoders.values(a, rows, at);
                return switch (arity) {
                    case 3 -> ((UDF3) f).call(v[0], v[1], v[2]);
                    case 4 -> ((UDF4) f).call(v[0], v[1], v[2], v[3]);
                    case 5 -> ((UDF5) f).call(v[0], v[1], v[2], v[3], v[4]);
                    case 6 -> ((UDF6) f).call(v[0], v[1], v[2], v[3], v[4], v[5]);
                    case 7 -> ((UDF7) f).call(v[0], v[1], v[2], v[3], v[4], v[5], v[6]);
                    case 8 -> ((UDF8) f).call(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
                    case 9 -> ((UDF9) f).call(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]);
                    default -> ((UDF10) f).call(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9]);
                };
            };
        };
    }
}
