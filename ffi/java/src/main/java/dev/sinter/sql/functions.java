package dev.sinter.sql;

import dev.sinter.internal.Expressions;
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
import dev.sinter.sql.builtin.FunctionsSToZ;
import dev.sinter.sql.expressions.Aggregator;
import dev.sinter.sql.expressions.UserDefinedFunction;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** Spark's functions. Those here are the ones that are more than a call by name; it inherits the rest. */
public final class functions extends FunctionsSToZ {
    /** A lambda of three parameters. */
    public interface Lambda3 {
        Column apply(Column first, Column second, Column third);
    }

    private static final AtomicLong PARAMETERS = new AtomicLong();

    private functions() {}
    public static Column col(String colName) { return new Column(colName); }
    public static Column column(String colName) { return col(colName); }
    public static Column lit(Object literal) { return Expressions.literal(literal); }
    public static Column typedLit(Object literal) { return lit(literal); }
    public static Column expr(String expr) { return Expressions.node("sql", expr); }
    public static Column asc(String columnName) { return col(columnName).asc(); }
    public static Column asc_nulls_first(String columnName) { return col(columnName).asc_nulls_first(); }
    public static Column asc_nulls_last(String columnName) { return col(columnName).asc_nulls_last(); }
    public static Column desc(String columnName) { return col(columnName).desc(); }
    public static Column desc_nulls_first(String columnName) { return col(columnName).desc_nulls_first(); }
    public static Column desc_nulls_last(String columnName) { return col(columnName).desc_nulls_last(); }
    public static Column when(Column condition, Object value) { return Expressions.call("when", condition, value); }
    public static Column not(Column e) { return Expressions.call("not", e); }
    public static Column negate(Column e) { return Expressions.call("negative", e); }
    public static Column bitwise_not(Column e) { return Expressions.call("~", e); }
    public static Column bitwiseNOT(Column e) { return bitwise_not(e); }

    public static Column call_function(String funcName, Column... cols) {
        return Expressions.call(funcName, (Object[]) cols);
    }

    public static Column call_udf(String udfName, Column... cols) { return call_function(udfName, cols); }
    public static Column callUDF(String udfName, Column... cols) { return call_function(udfName, cols); }
    public static Column monotonicallyIncreasingId() { return call_function("monotonically_increasing_id"); }
    public static <U> Dataset<U> broadcast(Dataset<U> df) { return df.hint("broadcast"); }

    // Aggregates and windows.

    public static Column count(Column e) { return Expressions.call("count", e.toString().equals("*") ? 1 : e); }

    public static TypedColumn<Object, Object> count(String columnName) {
        return TypedSteps.cast(count(col(columnName)).as(Encoders.LONG()));
    }

    public static Column count_distinct(Column expr, Column... exprs) {
        return distinct("count", Expressions.prepend(expr, exprs));
    }

    public static Column countDistinct(Column expr, Column... exprs) { return count_distinct(expr, exprs); }

    public static Column countDistinct(String columnName, String... columnNames) {
        return count_distinct(col(columnName), Expressions.named(columnNames));
    }

    public static Column sum_distinct(Column e) { return distinct("sum", List.of(e)); }
    public static Column sumDistinct(Column e) { return sum_distinct(e); }
    public static Column sumDistinct(String columnName) { return sum_distinct(col(columnName)); }

    public static Column listagg_distinct(Column e, Column... delimiter) {
        return distinct("listagg", Expressions.prepend(e, delimiter));
    }

    public static Column string_agg_distinct(Column e, Column... delimiter) {
        return distinct("string_agg", Expressions.prepend(e, delimiter));
    }

    public static Column mean(Column e) { return avg(e); }
    public static Column mean(String columnName) { return avg(columnName); }

    public static Column approx_count_distinct(String columnName, double rsd) {
        return approx_count_distinct(col(columnName), rsd);
    }

    public static Column approxCountDistinct(Column e) { return approx_count_distinct(e); }
    public static Column approxCountDistinct(String columnName) { return approx_count_distinct(columnName); }

    public static Column corr(String columnName1, String columnName2) {
        return corr(col(columnName1), col(columnName2));
    }

    public static Column covar_pop(String columnName1, String columnName2) {
        return covar_pop(col(columnName1), col(columnName2));
    }

    public static Column covar_samp(String columnName1, String columnName2) {
        return covar_samp(col(columnName1), col(columnName2));
    }

    public static Column first(String columnName, boolean ignoreNulls) { return first(col(columnName), ignoreNulls); }
    public static Column last(String columnName, boolean ignoreNulls) { return last(col(columnName), ignoreNulls); }
    public static Column grouping(Column e) { return call_function("grouping", e); }
    public static Column grouping(String columnName) { return grouping(col(columnName)); }
    public static Column grouping_id(Column... cols) { return call_function("grouping_id", cols); }

    public static Column grouping_id(String colName, String... colNames) {
        return grouping_id(Expressions.named(colName, colNames));
    }

    public static Column lag(String columnName, int offset) { return lag(col(columnName), offset); }

    public static Column lag(String columnName, int offset, Object defaultValue) {
        return lag(col(columnName), offset, defaultValue);
    }

    public static Column lag(Column e, int offset, Object defaultValue, boolean ignoreNulls) {
        return skipping(ignoreNulls, "lag", e, offset, defaultValue);
    }

    public static Column lead(String columnName, int offset) { return lead(col(columnName), offset); }

    public static Column lead(String columnName, int offset, Object defaultValue) {
        return lead(col(columnName), offset, defaultValue);
    }

    public static Column lead(Column e, int offset, Object defaultValue, boolean ignoreNulls) {
        return skipping(ignoreNulls, "lead", e, offset, defaultValue);
    }

    public static Column nth_value(Column e, int offset, boolean ignoreNulls) {
        return skipping(ignoreNulls, "nth_value", e, offset);
    }

    public static Column ntile(int n) { return Expressions.call("ntile", n); }

    public static Column product(Column e) {
        return aggregate(
                        collect_list(e.cast(DataTypes.DoubleType)),
                        lit(null).cast(DataTypes.DoubleType),
                        (total, factor) -> coalesce(total.multiply(factor), factor))
                .name("product(" + e + ")");
    }

    // Numbers.

    public static Column rand(long seed) { return Expressions.call("rand", seed); }
    public static Column randn(long seed) { return Expressions.call("randn", seed); }
    public static Column log(Column e) { return call_function("ln", e); }
    public static Column log(String columnName) { return log(col(columnName)); }
    public static Column log(double base, Column a) { return Expressions.call("log", base, a); }
    public static Column log(double base, String columnName) { return log(base, col(columnName)); }
    public static Column pow(Column l, Object r) { return ofNumbers("power", l, r); }
    public static Column pow(String leftName, Object r) { return ofNumbers("power", leftName, r); }
    public static Column pow(double l, Object r) { return ofNumbers("power", l, r); }
    public static Column atan2(Column y, Object x) { return ofNumbers("atan2", y, x); }
    public static Column atan2(String yName, Object x) { return ofNumbers("atan2", yName, x); }
    public static Column atan2(double y, Object x) { return ofNumbers("atan2", y, x); }
    public static Column hypot(Column l, Object r) { return ofNumbers("hypot", l, r); }
    public static Column hypot(String leftName, Object r) { return ofNumbers("hypot", leftName, r); }
    public static Column hypot(double l, Object r) { return ofNumbers("hypot", l, r); }
    public static Column toDegrees(Column e) { return degrees(e); }
    public static Column toRadians(Column e) { return radians(e); }
    public static Column shiftLeft(Column e, int numBits) { return shiftleft(e, numBits); }
    public static Column shiftRight(Column e, int numBits) { return shiftright(e, numBits); }
    public static Column shiftRightUnsigned(Column e, int numBits) { return shiftrightunsigned(e, numBits); }

    public static Column greatest(String columnName, String... columnNames) {
        return greatest(Expressions.named(columnName, columnNames));
    }

    public static Column least(String columnName, String... columnNames) {
        return least(Expressions.named(columnName, columnNames));
    }

    // Text and times.

    public static Column concat_ws(String sep, Column... exprs) {
        return Expressions.variadic("concat_ws", sep, exprs);
    }

    public static Column format_string(String format, Column... arguments) {
        return Expressions.variadic("format_string", format, arguments);
    }

    public static Column decode(Column value, String charset) { return Expressions.call("decode", value, charset); }
    public static Column locate(String substr, Column str) { return Expressions.call("locate", substr, str); }

    public static Column locate(String substr, Column str, int pos) {
        return Expressions.call("locate", substr, str, pos);
    }

    public static Column trim(Column e, Object trimString) { return Expressions.call("trim", trimString, e); }
    public static Column ltrim(Column e, Object trimString) { return Expressions.call("ltrim", trimString, e); }
    public static Column rtrim(Column e, Object trimString) { return Expressions.call("rtrim", trimString, e); }

    public static Column date_trunc(String format, Column timestamp) {
        return Expressions.call("date_trunc", format, timestamp);
    }

    public static Column timestamp_add(String unit, Column quantity, Column ts) {
        return Expressions.call("timestampadd", unit, quantity, ts);
    }

    public static Column timestamp_diff(String unit, Column start, Column end) {
        return Expressions.call("timestampdiff", unit, start, end);
    }

    public static Column window(Column timeColumn, String windowDuration) {
        return window(timeColumn, windowDuration, windowDuration);
    }

    public static Column window(Column timeColumn, String windowDuration, String slideDuration) {
        return window(timeColumn, windowDuration, slideDuration, "0 second");
    }

    public static Column session_window(Column timeColumn, Object gapDuration) {
        return Expressions.call("session_window", timeColumn, gapDuration);
    }

    public static Column window_time(Column windowColumn) { return call_function("window_time", windowColumn); }

    public static Column window(Column timeColumn, String windowDuration, String slideDuration, String startTime) {
        return Expressions.call("window", timeColumn, windowDuration, slideDuration, startTime);
    }

    // Nested values.

    public static Column struct(Column... cols) { return call_function("struct", cols); }

    public static Column struct(String colName, String... colNames) {
        return struct(Expressions.named(colName, colNames));
    }

    public static Column array(String colName, String... colNames) {
        return array(Expressions.named(colName, colNames));
    }

    public static Column json_tuple(Column json, String... fields) {
        return Expressions.variadic("json_tuple", json, fields);
    }

    public static Column schema_of_json(String json) { return schema_of_json(lit(json)); }
    public static Column schema_of_csv(String csv) { return schema_of_csv(lit(csv)); }

    public static Column transform(Column column, UnaryOperator<Column> f) {
        return call_function("transform", column, lambda(f));
    }

    public static Column transform(Column column, BinaryOperator<Column> f) {
        return call_function("transform", column, lambda(f));
    }

    public static Column filter(Column column, UnaryOperator<Column> f) {
        return call_function("filter", column, lambda(f));
    }

    public static Column filter(Column column, BinaryOperator<Column> f) {
        return call_function("filter", column, lambda(f));
    }

    public static Column exists(Column column, UnaryOperator<Column> f) {
        return call_function("exists", column, lambda(f));
    }

    public static Column forall(Column column, UnaryOperator<Column> f) {
        return call_function("forall", column, lambda(f));
    }

    public static Column array_sort(Column e) { return call_function("array_sort", e); }

    public static Column array_sort(Column e, BinaryOperator<Column> comparator) {
        return call_function("array_sort", e, lambda(comparator));
    }

    public static Column zip_with(Column left, Column right, BinaryOperator<Column> f) {
        return call_function("zip_with", left, right, lambda(f));
    }

    public static Column transform_keys(Column expr, BinaryOperator<Column> f) {
        return call_function("transform_keys", expr, lambda(f));
    }

    public static Column transform_values(Column expr, BinaryOperator<Column> f) {
        return call_function("transform_values", expr, lambda(f));
    }

    public static Column map_filter(Column expr, BinaryOperator<Column> f) {
        return call_function("map_filter", expr, lambda(f));
    }

    public static Column map_zip_with(Column left, Column right, Lambda3 f) {
        return call_function("map_zip_with", left, right, lambda(3, f));
    }

    public static Column aggregate(Column expr, Column initialValue, BinaryOperator<Column> merge) {
        return aggregate(expr, initialValue, merge, total -> total);
    }

    public static Column reduce(Column expr, Column initialValue, BinaryOperator<Column> merge) {
        return reduce(expr, initialValue, merge, total -> total);
    }

    public static Column aggregate(
            Column expr, Column initialValue, BinaryOperator<Column> merge, UnaryOperator<Column> finish) {
        return call_function("aggregate", expr, initialValue, lambda(merge), lambda(finish));
    }

    public static Column reduce(
            Column expr, Column initialValue, BinaryOperator<Column> merge, UnaryOperator<Column> finish) {
        return call_function("reduce", expr, initialValue, lambda(merge), lambda(finish));
    }

    // Java functions.

    public static <IN, BUF, OUT> UserDefinedFunction udaf(Aggregator<IN, BUF, OUT> agg, Encoder<IN> inputEncoder) {
        return UserDefinedFunction.of(agg, inputEncoder);
    }

    public static UserDefinedFunction udf(UDF0<?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 0, returnType);
    }

    public static UserDefinedFunction udf(UDF1<?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 1, returnType);
    }

    public static UserDefinedFunction udf(UDF2<?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 2, returnType);
    }

    public static UserDefinedFunction udf(UDF3<?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 3, returnType);
    }

    public static UserDefinedFunction udf(UDF4<?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 4, returnType);
    }

    public static UserDefinedFunction udf(UDF5<?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 5, returnType);
    }

    public static UserDefinedFunction udf(UDF6<?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 6, returnType);
    }

    public static UserDefinedFunction udf(UDF7<?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 7, returnType);
    }

    public static UserDefinedFunction udf(UDF8<?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 8, returnType);
    }

    public static UserDefinedFunction udf(UDF9<?, ?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 9, returnType);
    }

    public static UserDefinedFunction udf(UDF10<?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        return UserDefinedFunction.of(f, 10, returnType);
    }

    private static Column distinct(String name, List<Column> arguments) {
        return Expressions.call(name, arguments, true, null);
    }

    private static Column skipping(boolean ignoresNulls, String name, Object... arguments) {
        return Expressions.node(
                "call",
                name,
                Arrays.stream(arguments).map(functions::lit).toList(),
                false,
                ignoresNulls ? true : null,
                null);
    }

    /** A string names a column, and a number is a double. */
    private static Column ofNumbers(String name, Object... arguments) {
        return Expressions.call(
                name,
                Arrays.stream(arguments)
                        .map(each -> each instanceof String column
                                ? col(column)
                                : each instanceof Number number ? (Object) number.doubleValue() : each)
                        .toArray());
    }

    private static Column lambda(UnaryOperator<Column> body) { return lambda(1, (x, y, z) -> body.apply(x)); }
    private static Column lambda(BinaryOperator<Column> body) { return lambda(2, (x, y, z) -> body.apply(x, y)); }

    private static Column lambda(int arity, Lambda3 body) {
        long id = PARAMETERS.getAndIncrement();
        List<String> names = List.of("x_" + id, "y_" + id, "z_" + id);
        return Expressions.node(
                "lambda", names.subList(0, arity), body.apply(col(names.get(0)), col(names.get(1)), col(names.get(2))));
    }
}
