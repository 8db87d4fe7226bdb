package dev.sinter.sql;

import java.util.List;

/**
 * How a Dataset is cut when it becomes an RDD. Queries ignore it, since the engine divides their work by itself.
 *
 * @param partitions zero for the default parallelism
 * @param keys if there are any, their hash picks a row's partition
 */
record Layout(int partitions, List<Column> keys) {
    static final Layout ANY = new Layout(0);

    Layout(int partitions) { this(partitions, List.of()); }
}
