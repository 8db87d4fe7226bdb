package dev.sinter.sql;

import dev.sinter.HashPartitioner;
import dev.sinter.SparkContext;
import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Wire;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Decoders;
import dev.sinter.internal.codec.FieldReader;
import dev.sinter.internal.codec.Output;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.internal.codec.RowEncoder;
import dev.sinter.internal.rdd.Sources;
import dev.sinter.rdd.RDD;
import dev.sinter.sql.catalyst.expressions.GenericRow;
import dev.sinter.sql.types.DataTypes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/** Java objects on their way into frames, and frames on their way into RDDs. */
final class Interchange {
    private static final int BATCH_BYTES = 1 << 20;

    private Interchange() {}

    static Frame local(Engine engine, Iterator<?> values, Codec<?> codec) {
        List<Engine.Handle> batches = new ArrayList<>();
        try {
            encode(values, codec, block -> batches.add(engine.open("rows.batch", codec.schema(), block)));
            return Frame.source(engine, "local", codec.schema(), List.of(batches));
        } finally {
            batches.forEach(Engine.Handle::close);
        }
    }

    /** Each query that reads the frame computes the RDD. */
    static <T> Frame deferred(Engine engine, RDD<T> rdd, Codec<?> codec) {
        return Frame.source(engine, "deferred", codec.schema(), computation(engine, rdd, codec));
    }

    static <T> Callback computation(Engine engine, RDD<T> rdd, Codec<?> codec) {
        return (action, payload) -> {
            Queue<Engine.Handle> made = new ConcurrentLinkedQueue<>();
            try {
                List<List<Engine.Handle>> parts = rdd.runJob(values -> {
                    List<Engine.Handle> batches = new ArrayList<>();
                    encode(values, codec, block -> batches.add(engine.open("rows.batch", codec.schema(), block)));
                    made.addAll(batches);
                    return batches;
                });
                // The engine frees the table that this number stands for.
                return Wire.encode(engine.ask("rows.table", codec.schema(), parts));
            } finally {
                made.forEach(Engine.Handle::close);
            }
        };
    }

    static <T> RDD<T> toRdd(Dataset<T> dataset, Layout layout) {
        SparkContext context = dataset.sparkSession().sparkContext();
        int partitions = layout.partitions() > 0 ? layout.partitions() : context.defaultParallelism();
        Frame placed = layout.keys().isEmpty() ? null : placed(dataset, layout);
        if (placed == null) return Sources.ofFrame(context, dataset.frame(), dataset.decoder(), partitions);
        RowDecoder value = FieldReader.of(placed.schema(), 1, dataset.decoder().nested(), false);
        RowDecoder place = FieldReader.of(placed.schema(), 0, Decoders.generic(DataTypes.IntegerType, false), false);
        RDD<Tuple2<Integer, T>> pairs = Sources.ofFrame(
                context, placed, (rows, at) -> new Tuple2<>(place.read(rows, at), value.read(rows, at)), partitions);
        return new JavaPairRDD<>(pairs)
                .partitionBy(new HashPartitioner(partitions))
                .values()
                .rdd();
    }

    static Dataset<Row> indexed(Dataset<Row> rows, String name) {
        JavaRDD<Row> indexed = rows.javaRDD().zipWithIndex().map(pair -> {
            Object[] values = Arrays.copyOf(((GenericRow) pair._1).values(), pair._1.length() + 1);
            values[values.length - 1] = pair._2;
            return RowFactory.create(values);
        });
        return rows.sparkSession().createDataFrame(indexed, rows.schema().add(name, DataTypes.LongType, false));
    }

    /** Each row's partition and the row, or null if the keys are not among the columns. */
    private static Frame placed(Dataset<?> dataset, Layout layout) {
        Column place =
                Expressions.call("pmod", Expressions.call("hash", layout.keys(), false, null), layout.partitions());
        try {
            return dataset.frame().then("select", List.of(place, TypedSteps.struct(dataset.schema(), 0)));
        } catch (Exception e) {
            if (e instanceof AnalysisException) return null;
            throw e;
        }
    }

    private static void encode(Iterator<?> values, Codec<?> codec, Consumer<byte[]> blocks) {
        RowEncoder encoder = codec.rowEncoder();
        Output out = new Output(1024);
        while (values.hasNext()) {
            out.addRow(encoder, values.next());
            if (out.size() > BATCH_BYTES || !values.hasNext()) blocks.accept(out.take());
        }
    }
}
