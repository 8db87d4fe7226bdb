package dev.sinter.sql;

import dev.sinter.internal.Expressions;
import java.util.List;
import java.util.Locale;

/**
 * How a Dataset is cut when it becomes an RDD. The engine divides a query's work by itself.
 *
 * @param partitions zero for the default parallelism
 * @param keys if there are any, their hash picks a row's partition
 * @param isChosen whether the user asked for it, so that the engine's own partitions are others
 */
record Layout(int partitions, List<Column> keys, boolean isChosen) {
    static final Layout ANY = new Layout(0);

    Layout(int partitions) { this(partitions, List.of(), false); }
    static Layout chosen(int partitions, Column... keys) { return new Layout(partitions, List.of(keys), true); }

    /** Whether a request's arguments would show that the engine's partitions are not these. */
    boolean showsIn(Object[] arguments) {
        return isChosen
                && Expressions.mentions(
                        arguments,
                        tree -> tree.get(1) instanceof String text
                                && (tree.get(0).equals("call") || tree.get(0).equals("sql"))
                                && text.toLowerCase(Locale.ROOT).contains("spark_partition_id"));
    }
}
