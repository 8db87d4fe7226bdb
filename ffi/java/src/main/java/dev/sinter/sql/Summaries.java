package dev.sinter.sql;

import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.NumericType;
import dev.sinter.sql.types.StringType;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Small tables that describe or turn a Dataset. */
final class Summaries {
    private static final String[] USUAL = {"count", "mean", "stddev", "min", "25%", "50%", "75%", "max"};
    private static final int MOST_TRANSPOSED = 500;

    private Summaries() {}

    static Dataset<Row> summary(Dataset<Row> input, String[] asked) {
        String[] statistics = asked.length > 0 ? asked : USUAL;
        StructType schema = new StructType().add("summary", DataTypes.StringType);
        List<Column> aggregates = new ArrayList<>();
        for (int i = 0; i < input.schema().length(); i++) {
            StructField field = input.schema().apply(i);
            if (!(field.dataType() instanceof NumericType || field.dataType() instanceof StringType)) continue;
            schema = schema.add(field.name(), DataTypes.StringType);
            Column column = Expressions.position(i),
                    number = field.dataType() instanceof StringType ? column.try_cast(DataTypes.DoubleType) : column;
            for (String statistic : statistics)
                aggregates.add(statistic(statistic, column, number).cast(DataTypes.StringType));
        }
        Row all = input.agg(functions.count("*"), aggregates.toArray(new Column[0]))
                .first();
        List<Row> rows = new ArrayList<>();
        for (int line = 0; line < statistics.length; line++) {
            Object[] values = new Object[schema.length()];
            values[0] = statistics[line];
            for (int i = 1; i < values.length; i++) values[i] = all.get(1 + (i - 1) * statistics.length + line);
            rows.add(RowFactory.create(values));
        }
        return input.sparkSession().createDataFrame(rows, schema);
    }

    static Dataset<Row> transpose(Dataset<Row> input, Column index) {
        Dataset<Row> values = input.drop(index);
        String[] names = values.columns();
        Column cells =
                functions.array(Arrays.stream(names).map(Expressions::exactly).toArray(Column[]::new));
        Dataset<Row> table = input.where(index.isNotNull()).sort(index).select(index.cast(DataTypes.StringType), cells);
        List<Row> rows = table.takeAsList(MOST_TRANSPOSED + 1);
        if (rows.size() > MOST_TRANSPOSED)
            throw Errors.raise("TRANSPOSE_EXCEED_ROW_LIMIT", "At most " + MOST_TRANSPOSED + " rows can be transposed.");
        StructType schema = new StructType().add("key", DataTypes.StringType, false);
        for (Row row : rows)
            schema = schema.add(
                    row.getString(0), ((ArrayType) table.schema().apply(1).dataType()).elementType());
        List<Row> turned = IntStream.range(0, names.length)
                .mapToObj(i -> RowFactory.create(
                        Stream.concat(Stream.of(names[i]), rows.stream().map(row -> row.getList(1)
                                        .get(i)))
                                .toArray()))
                .toList();
        return input.sparkSession().createDataFrame(turned, schema);
    }

    private static Column statistic(String name, Column column, Column number) {
        if (name.endsWith("%")) {
            return Expressions.call(
                    "percentile_approx", number, Double.parseDouble(name.substring(0, name.length() - 1)) / 100);
        }
        return switch (name.toLowerCase(Locale.ROOT)) {
            case "count", "min", "max", "approx_count_distinct" -> Expressions.call(name, column);
            case "count_distinct" -> functions.count_distinct(column);
            case "mean", "stddev" -> Expressions.call(name, number);
            default -> throw new IllegalArgumentException(name + " is not a known statistic.");
        };
    }
}
