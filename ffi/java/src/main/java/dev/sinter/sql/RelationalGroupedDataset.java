package dev.sinter.sql;

import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.codec.Codec;
import dev.sinter.sql.types.NumericType;
import dev.sinter.sql.types.StructField;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A Dataset with its grouping keys, waiting for aggregates. */
public final class RelationalGroupedDataset {
    private static final int MOST_PIVOT_VALUES = 10_000;

    private final Dataset<?> input;
    private final String operation;
    /** A pivot's column and values. */
    private final List<Object> pivot;

    private final List<Column> keys;

    RelationalGroupedDataset(Dataset<?> input, String operation, List<Object> pivot, List<Column> keys) {
        this.input = input;
        this.operation = operation;
        this.pivot = pivot;
        this.keys = keys;
    }

    public Dataset<Row> agg(Column expr, Column... exprs) {
        return aggregate(input.bound(Expressions.prepend(expr, exprs).toArray(new Column[0])));
    }

    public Dataset<Row> count() { return aggregate(List.of(Expressions.call("count", 1).name("count"))); }
    public Dataset<Row> mean(String... colNames) { return avg(colNames); }
    public Dataset<Row> avg(String... colNames) { return ofNumbers("avg", colNames); }
    public Dataset<Row> max(String... colNames) { return ofNumbers("max", colNames); }
    public Dataset<Row> min(String... colNames) { return ofNumbers("min", colNames); }
    public Dataset<Row> sum(String... colNames) { return ofNumbers("sum", colNames); }
    public RelationalGroupedDataset pivot(String pivotColumn) { return pivot(new Column(pivotColumn)); }

    public RelationalGroupedDataset pivot(String pivotColumn, List<Object> values) {
        return pivot(new Column(pivotColumn), values);
    }

    /** Each entry is a column and the name of its aggregate function. */
    public Dataset<Row> agg(Map<String, String> exprs) {
        return aggregate(exprs.entrySet().stream()
                .map(entry -> switch (entry.getValue().toLowerCase(Locale.ROOT)) {
                    case "avg", "average", "mean" -> functions.avg(entry.getKey());
                    case "stddev", "std" -> functions.stddev(entry.getKey());
                    case "count", "size" -> functions.count(new Column(entry.getKey()));
                    default -> Expressions.call(entry.getValue(), new Column(entry.getKey()));
                })
                .toList());
    }

    public RelationalGroupedDataset pivot(Column pivotColumn) {
        List<Row> rows = input.select(pivotColumn)
                .distinct()
                .sort(Expressions.position(0))
                .takeAsList(MOST_PIVOT_VALUES + 1);
        if (rows.size() > MOST_PIVOT_VALUES)
            throw Errors.unsupported("a pivot of more than " + MOST_PIVOT_VALUES + " values that are not listed");
        return pivot(pivotColumn, rows.stream().map(row -> row.get(0)).toList());
    }

    public RelationalGroupedDataset pivot(Column pivotColumn, List<Object> values) {
        if (!operation.equals("groupBy")) throw Errors.unsupported("a pivot of a " + operation);
        return new RelationalGroupedDataset(
                input,
                "pivot",
                List.of(pivotColumn, values.stream().map(functions::lit).toList()),
                keys);
    }

    public <K, T> KeyValueGroupedDataset<K, T> as(Encoder<K> keyEncoder, Encoder<T> valueEncoder) {
        Column key = Codec.of(keyEncoder).isStruct() ? functions.struct(keys.toArray(new Column[0])) : keys.get(0);
        return KeyValueGroupedDataset.keyed(input.as(valueEncoder), key, Codec.of(keyEncoder));
    }

    private Dataset<Row> ofNumbers(String function, String[] names) {
        Column[] columns = names.length > 0
                ? Expressions.named(names)
                : Arrays.stream(input.schema().fields())
                        .filter(field -> field.dataType() instanceof NumericType)
                        .map(field -> Expressions.exactly(field.name()))
                        .toArray(Column[]::new);
        for (StructField field : input.select(columns).schema().fields()) {
            if (!(field.dataType() instanceof NumericType)) {
                throw Errors.raise(
                        "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                        function + "(names) takes numeric columns, and `" + field.name() + "` is not one.");
            }
        }
        return aggregate(Arrays.stream(columns)
                .map(column -> Expressions.call(function, column))
                .toList());
    }

    private Dataset<Row> aggregate(List<Column> aggregates) {
        List<Object> arguments = new ArrayList<>(List.of(keys));
        arguments.addAll(pivot);
        arguments.add(aggregates);
        return input.rows(input.then(operation, arguments.toArray()), keys.isEmpty() ? new Layout(1) : Layout.ANY);
    }
}
