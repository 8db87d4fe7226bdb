package dev.sinter.sql;

import dev.sinter.internal.Expressions;
import dev.sinter.sql.types.BooleanType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.DoubleType;
import dev.sinter.sql.types.FloatType;
import dev.sinter.sql.types.NumericType;
import dev.sinter.sql.types.StringType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Drops, fills and replaces missing values: NULL, and NaN. */
public final class DataFrameNaFunctions {
    private final Dataset<Row> input;

    DataFrameNaFunctions(Dataset<Row> input) { this.input = input; }
    public Dataset<Row> drop() { return drop("any"); }

    public Dataset<Row> drop(String how) {
        return dropAmong(least(how, input.schema().length()), input.allColumns().toArray(new Column[0]));
    }

    public Dataset<Row> drop(String[] cols) { return drop(cols.length, cols); }
    public Dataset<Row> drop(String how, String[] cols) { return drop(least(how, cols.length), cols); }

    public Dataset<Row> drop(int minNonNulls) {
        return dropAmong(minNonNulls, input.allColumns().toArray(new Column[0]));
    }

    public Dataset<Row> drop(int minNonNulls, String[] cols) { return dropAmong(minNonNulls, Expressions.named(cols)); }
    public Dataset<Row> fill(long value) { return fillAmong(value, null); }
    public Dataset<Row> fill(double value) { return fillAmong(value, null); }
    public Dataset<Row> fill(String value) { return fillAmong(value, null); }
    public Dataset<Row> fill(boolean value) { return fillAmong(value, null); }
    public Dataset<Row> fill(long value, String[] cols) { return fillAmong(value, cols); }
    public Dataset<Row> fill(double value, String[] cols) { return fillAmong(value, cols); }
    public Dataset<Row> fill(String value, String[] cols) { return fillAmong(value, cols); }
    public Dataset<Row> fill(boolean value, String[] cols) { return fillAmong(value, cols); }

    public <T> Dataset<Row> replace(String col, Map<T, T> replacement) {
        return replace(col.equals("*") ? null : new String[] {col}, replacement);
    }

    public Dataset<Row> fill(Map<String, Object> valueMap) {
        Map<String, Object> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        valueMap.forEach((name, value) -> values.put(input.select(name).columns()[0], value));
        return change(
                null,
                field -> values.containsKey(field.name()),
                (field, column) -> filled(field, column, values.get(field.name())));
    }

    public <T> Dataset<Row> replace(String[] cols, Map<T, T> replacement) {
        if (replacement.isEmpty()) return input;
        Object example = replacement.keySet().iterator().next();
        return change(cols, field -> suits(example, field), (field, column) -> {
            List<Object> branches = new ArrayList<>();
            replacement.forEach((old, fresh) -> Collections.addAll(
                    branches, column.equalTo(old), functions.lit(fresh).cast(field.dataType())));
            branches.add(column);
            return Expressions.call("when", branches, false, null);
        });
    }

    private static int least(String how, int columns) {
        return switch (how.toLowerCase(Locale.ROOT)) {
            case "any" -> columns;
            case "all" -> 1;
            default -> throw new IllegalArgumentException("how must be 'any' or 'all', but is '" + how + "'.");
        };
    }

    private Dataset<Row> dropAmong(int least, Column[] columns) {
        StructType types = input.select(columns).schema();
        Stream<Column> present = IntStream.range(0, columns.length)
                .mapToObj(i -> withoutNaN(types.apply(i), columns[i]).isNotNull());
        if (least == columns.length)
            return input.filter(present.reduce(Column::and).orElse(functions.lit(true)));
        return input.filter(present.map(test -> test.cast(DataTypes.IntegerType))
                .reduce(functions.lit(0), Column::plus)
                .geq(least));
    }

    private Dataset<Row> fillAmong(Object value, String[] names) {
        return change(names, field -> suits(value, field), (field, column) -> filled(field, column, value));
    }

    /** Changes the chosen columns among those named, or among all if {@code names} is null. */
    private Dataset<Row> change(
            String[] names, Predicate<StructField> isChosen, BiFunction<StructField, Column, Column> change) {
        Set<String> named = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        Collections.addAll(named, (names == null ? input : input.select(Expressions.named(names))).columns());
        return input.select(IntStream.range(0, input.schema().length())
                .mapToObj(i -> {
                    StructField field = input.schema().apply(i);
                    return named.contains(field.name()) && isChosen.test(field)
                            ? change.apply(field, Expressions.position(i)).name(field.name())
                            : Expressions.position(i);
                })
                .toArray(Column[]::new));
    }

    private static boolean suits(Object value, StructField field) {
        Class<?> kind = value instanceof Number
                ? NumericType.class
                : value instanceof Boolean ? BooleanType.class : StringType.class;
        return kind.isInstance(field.dataType());
    }

    private static Column filled(StructField field, Column column, Object value) {
        return functions.coalesce(
                withoutNaN(field, column), functions.lit(value).cast(field.dataType()));
    }

    private static Column withoutNaN(StructField field, Column column) {
        boolean isFloating = field.dataType() instanceof DoubleType || field.dataType() instanceof FloatType;
        return isFloating
                ? Expressions.call("nanvl", column, functions.lit(null).cast(field.dataType()))
                : column;
    }
}
