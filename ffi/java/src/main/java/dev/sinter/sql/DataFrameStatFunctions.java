package dev.sinter.sql;

import dev.sinter.internal.Expressions;
import dev.sinter.internal.rdd.Sampling;
import dev.sinter.sql.types.DataTypes;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Statistics of columns. */
public final class DataFrameStatFunctions {
    private final Dataset<Row> input;

    DataFrameStatFunctions(Dataset<Row> input) { this.input = input; }
    public double cov(String col1, String col2) { return ofPair("covar_samp", col1, col2, 0); }
    public double corr(String col1, String col2) { return ofPair("corr", col1, col2, Double.NaN); }

    public double[] approxQuantile(String col, double[] probabilities, double relativeError) {
        return approxQuantile(new String[] {col}, probabilities, relativeError)[0];
    }

    public Dataset<Row> freqItems(String[] cols) { return freqItems(cols, 0.01); }

    public <T> Dataset<Row> sampleBy(String col, Map<T, Double> fractions, long seed) {
        return sampleBy(new Column(col), fractions, seed);
    }

    public double corr(String col1, String col2, String method) {
        if (!method.equals("pearson"))
            throw new IllegalArgumentException("The only method is pearson, not " + method + ".");
        return corr(col1, col2);
    }

    public double[][] approxQuantile(String[] cols, double[] probabilities, double relativeError) {
        if (!(relativeError >= 0))
            throw new IllegalArgumentException("The relative error cannot be " + relativeError + ".");
        int accuracy = (int) Math.ceil(1 / relativeError);
        return Arrays.stream(cols)
                .map(name -> {
                    Column number = Expressions.call(
                            "nanvl",
                            new Column(name).cast(DataTypes.DoubleType),
                            functions.lit(null).cast(DataTypes.DoubleType));
                    List<Double> found = input.select(
                                    Expressions.call("percentile_approx", number, probabilities, accuracy))
                            .first()
                            .getList(0);
                    return found == null
                            ? new double[0]
                            : found.stream().mapToDouble(Double::doubleValue).toArray();
                })
                .toArray(double[][]::new);
    }

    public Dataset<Row> crosstab(String col1, String col2) {
        Column heading = functions.regexp_replace(text(col2), "`", "");
        return input.groupBy(text(col1).name(col1 + "_" + col2))
                .pivot(heading)
                .count()
                .na()
                .fill(0L);
    }

    /** Gives just the values that have this support. Spark may give others as well. */
    public Dataset<Row> freqItems(String[] cols, double support) {
        double least = support * input.count();
        return Arrays.stream(cols)
                .map(name -> input.groupBy(new Column(name).name("item"))
                        .count()
                        .where(new Column("count").geq(least))
                        .select(functions.collect_list("item").name(name + "_freqItems")))
                .reduce(Dataset::crossJoin)
                .orElseThrow();
    }

    public <T> Dataset<Row> sampleBy(Column col, Map<T, Double> fractions, long seed) {
        Column fraction = functions.when(functions.lit(false), 0.0);
        for (Map.Entry<T, Double> stratum : fractions.entrySet()) {
            Sampling.checkFraction(false, stratum.getValue());
            fraction = fraction.when(col.eqNullSafe(stratum.getKey()), stratum.getValue());
        }
        return input.filter(functions.rand(seed).lt(fraction.otherwise(0.0)));
    }

    private static Column text(String name) {
        return functions.coalesce(new Column(name).cast(DataTypes.StringType), functions.lit("null"));
    }

    private double ofPair(String function, String first, String second, double ifNone) {
        Object[] numbers = Stream.of(first, second)
                .map(name -> functions.coalesce(new Column(name).cast(DataTypes.DoubleType), functions.lit(0.0)))
                .toArray();
        Row result = input.select(Expressions.call(function, numbers)).first();
        return result.isNullAt(0) ? ifNone : result.getDouble(0);
    }
}
