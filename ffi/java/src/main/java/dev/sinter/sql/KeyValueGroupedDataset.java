package dev.sinter.sql;

import dev.sinter.Tuple2;
import dev.sinter.Tuple3;
import dev.sinter.Tuple4;
import dev.sinter.Tuple5;
import dev.sinter.api.java.function.CoGroupFunction;
import dev.sinter.api.java.function.FlatMapGroupsFunction;
import dev.sinter.api.java.function.FlatMapGroupsWithStateFunction;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.api.java.function.MapGroupsFunction;
import dev.sinter.api.java.function.MapGroupsWithStateFunction;
import dev.sinter.api.java.function.ReduceFunction;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.GroupStates;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.JavaFunction;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.Decoders;
import dev.sinter.internal.codec.FieldReader;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.sql.streaming.GroupStateTimeout;
import dev.sinter.sql.streaming.OutputMode;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** Objects grouped by a key. A function of groups is given each group whole, so one group must fit in memory. */
public final class KeyValueGroupedDataset<K, V> {
    private static final Column KEY = Expressions.position(0);

    /** The key, and then the value's columns. */
    private final Dataset<Row> keyed;

    private final Codec<K> keyCodec;
    private final Codec<V> valueCodec;
    private final StructType valueSchema;

    private KeyValueGroupedDataset(Dataset<Row> keyed, Codec<K> keyCodec, Codec<V> valueCodec) {
        this.keyed = keyed;
        this.keyCodec = keyCodec;
        this.valueCodec = valueCodec;
        valueSchema = new StructType(
                Arrays.copyOfRange(keyed.schema().fields(), 1, keyed.schema().length()));
    }

    static <K, V> KeyValueGroupedDataset<K, V> of(Dataset<V> input, MapFunction<V, K> function, Encoder<K> encoder) {
        Codec<K> codec = Codec.of(encoder);
        RowDecoder values = input.decoder();
        JavaFunction.Result result = new JavaFunction.Result(codec.type(), !codec.isStruct(), codec.encoder());
        return keyed(
                input,
                TypedSteps.call(
                        "key",
                        input.allColumns(),
                        function,
                        result,
                        types -> (own, rows, start) -> own.call(TypedSteps.cast(values.read(rows, start)))),
                codec);
    }

    static <K, V> KeyValueGroupedDataset<K, V> keyed(Dataset<V> input, Column key, Codec<K> codec) {
        return new KeyValueGroupedDataset<>(
                input.select(key.name("<key>"), functions.col("*")), codec, Codec.of(input.encoder()));
    }

    public <L> KeyValueGroupedDataset<L, V> keyAs(Encoder<L> encoder) {
        return new KeyValueGroupedDataset<>(keyed, Codec.of(encoder), valueCodec);
    }

    public <W> KeyValueGroupedDataset<K, W> mapValues(MapFunction<V, W> func, Encoder<W> encoder) {
        Column values = TypedSteps.rows(valueColumns(), values(), TypedSteps.one(func), Codec.of(encoder));
        return new KeyValueGroupedDataset<>(keyed.select(KEY, values), keyCodec, Codec.of(encoder));
    }

    public Dataset<K> keys() {
        Dataset<Row> distinct = keyed.select(KEY.name("value")).distinct();
        return (keyCodec.isStruct() ? distinct.select("value.*") : distinct).as(keyCodec);
    }

    public Dataset<Tuple2<K, Object>> count() { return aggregate(Expressions.call("count", 1).as(Encoders.LONG())); }
    public <U1> Dataset<Tuple2<K, U1>> agg(TypedColumn<V, U1> c1) { return aggregate(c1); }

    public <U1, U2> Dataset<Tuple3<K, U1, U2>> agg(TypedColumn<V, U1> c1, TypedColumn<V, U2> c2) {
        return aggregate(c1, c2);
    }

    public <U1, U2, U3> Dataset<Tuple4<K, U1, U2, U3>> agg(
            TypedColumn<V, U1> c1, TypedColumn<V, U2> c2, TypedColumn<V, U3> c3) {
        return aggregate(c1, c2, c3);
    }

    public <U1, U2, U3, U4> Dataset<Tuple5<K, U1, U2, U3, U4>> agg(
            TypedColumn<V, U1> c1, TypedColumn<V, U2> c2, TypedColumn<V, U3> c3, TypedColumn<V, U4> c4) {
        return aggregate(c1, c2, c3, c4);
    }

    public Dataset<Tuple2<K, V>> reduceGroups(ReduceFunction<V> f) {
        RowDecoder values = values();
        JavaFunction.Result result = new JavaFunction.Result(valueCodec.type(), true, valueCodec.encoder());
        JavaFunction<ReduceFunction<V>> reducer = new JavaFunction<>(
                new Closure<>(f),
                result,
                types -> {
                    RowDecoder group = Decoders.group(types, 0, row -> values);
                    return (own, rows, start) -> {
                        List<V> all = TypedSteps.cast(group.read(rows, start));
                        V total = all.get(0);
                        for (V value : all.subList(1, all.size())) total = own.call(total, value);
                        return total;
                    };
                },
                true,
                true);
        String name = "ReduceAggregator(" + valueCodec.valueClass().getName() + ")";
        return aggregate(Expressions.call("reduce_groups", valueColumns(), false, reducer)
                .name(name)
                .as(valueCodec));
    }

    public <U> Dataset<U> mapGroups(MapGroupsFunction<K, V, U> f, Encoder<U> encoder) {
        return flatMapGroups(
                (key, values) -> Collections.singleton(f.call(key, values)).iterator(), encoder);
    }

    public <U> Dataset<U> flatMapGroups(FlatMapGroupsFunction<K, V, U> f, Encoder<U> encoder) {
        return flatMapSortedGroups(new Column[0], f, encoder);
    }

    public <U> Dataset<U> flatMapSortedGroups(
            Column[] sortExprs, FlatMapGroupsFunction<K, V, U> f, Encoder<U> encoder) {
        RowDecoder values = values();
        Codec<K> keys = keyCodec;
        return groups(sortExprs)
                .select(TypedSteps.inline(Expressions.positions(0, 2), f, Codec.of(encoder), types -> {
                    RowDecoder key = key(keys, types), group = Decoders.group(types, 1, row -> values);
                    return (own, rows, start) -> Iterators.toList(
                            own.call(TypedSteps.cast(key.read(rows, start)), iterator(group.read(rows, start))));
                }))
                .as(encoder);
    }

    public <U, R> Dataset<R> cogroup(
            KeyValueGroupedDataset<K, U> other, CoGroupFunction<K, V, U, R> f, Encoder<R> encoder) {
        return cogroupSorted(other, new Column[0], new Column[0], f, encoder);
    }

    public <U, R> Dataset<R> cogroupSorted(
            KeyValueGroupedDataset<K, U> other,
            Column[] thisSortExprs,
            Column[] otherSortExprs,
            CoGroupFunction<K, V, U, R> f,
            Encoder<R> encoder) {
        Column leftKey = new Column("k1"), rightKey = new Column("k2");
        Dataset<Row> both = groups(thisSortExprs)
                .toDF("k1", "v1")
                .join(other.groups(otherSortExprs).toDF("k2", "v2"), leftKey.eqNullSafe(rightKey), "full");
        RowDecoder leftValues = values(), rightValues = other.values();
        Codec<K> keys = keyCodec;
        List<Column> arguments = List.of(functions.coalesce(leftKey, rightKey), new Column("v1"), new Column("v2"));
        return both.select(TypedSteps.inline(arguments, f, Codec.of(encoder), types -> {
                    RowDecoder key = key(keys, types),
                            left = Decoders.group(types, 1, row -> leftValues),
                            right = Decoders.group(types, 2, row -> rightValues);
                    return (own, rows, start) -> Iterators.toList(own.call(
                            TypedSteps.cast(key.read(rows, start)),
                            iterator(left.read(rows, start)),
                            iterator(right.read(rows, start))));
                }))
                .as(encoder);
    }

    public <S, U> Dataset<U> mapGroupsWithState(
            MapGroupsWithStateFunction<K, V, S, U> func, Encoder<S> stateEncoder, Encoder<U> outputEncoder) {
        return mapGroupsWithState(func, stateEncoder, outputEncoder, GroupStateTimeout.NoTimeout());
    }

    public <S, U> Dataset<U> mapGroupsWithState(
            MapGroupsWithStateFunction<K, V, S, U> func,
            Encoder<S> stateEncoder,
            Encoder<U> outputEncoder,
            GroupStateTimeout timeoutConf) {
        FlatMapGroupsWithStateFunction<K, V, S, U> flat = (key, values, state) ->
                Collections.singleton(func.call(key, values, state)).iterator();
        return withState(flat, true, OutputMode.Update(), stateEncoder, outputEncoder, timeoutConf);
    }

    public <S, U> Dataset<U> flatMapGroupsWithState(
            FlatMapGroupsWithStateFunction<K, V, S, U> func,
            OutputMode outputMode,
            Encoder<S> stateEncoder,
            Encoder<U> outputEncoder,
            GroupStateTimeout timeoutConf) {
        return withState(func, false, outputMode, stateEncoder, outputEncoder, timeoutConf);
    }

    private <S, U> Dataset<U> withState(
            FlatMapGroupsWithStateFunction<K, V, S, U> function,
            boolean isMap,
            OutputMode mode,
            Encoder<S> state,
            Encoder<U> output,
            GroupStateTimeout timeout) {
        if (!keyed.isStreaming()) {
            return flatMapGroups((key, values) -> function.call(key, values, GroupStates.ofBatch(timeout)), output);
        }
        RowDecoder key =
                key(keyCodec, new StructType(new StructField[] {keyed.schema().apply(0)}));
        Callback body = new GroupStates<>(function, key, values(), Codec.of(state), Codec.of(output), timeout);
        return keyed.rows(
                        keyed.frame()
                                .then("withState", output.schema(), mode.toString(), timeout.toString(), isMap, body),
                        Layout.ANY)
                .as(output);
    }

    private <R> Dataset<R> aggregate(TypedColumn<?, ?>... columns) {
        Column[] bound = Arrays.stream(columns)
                .map(column -> TypedColumn.bind(column, valueCodec, valueSchema, 1))
                .toArray(Column[]::new);
        Stream<Encoder<?>> encoders =
                Stream.concat(Stream.of(keyCodec), Arrays.stream(columns).map(TypedColumn::encoder));
        return keyed.groupBy(KEY.name("key"))
                .agg(bound[0], Arrays.copyOfRange(bound, 1, bound.length))
                .as(Codec.tuple(encoders.toArray(Encoder<?>[]::new)));
    }

    /** Each key, and an array of its rows. */
    private Dataset<Row> groups(Column[] order) {
        return (order.length == 0 ? keyed : keyed.sort(order))
                .groupBy(KEY)
                .agg(functions.collect_list(TypedSteps.struct(valueSchema, 1)));
    }

    private List<Column> valueColumns() { return Expressions.positions(1, keyed.schema().length()); }
    private RowDecoder values() { return valueCodec.rowDecoder(valueSchema, keyed.sparkSession().hasModernTimes()); }

    private static RowDecoder key(Codec<?> codec, StructType row) {
        return FieldReader.of(row, 0, codec.decoder(row.apply(0).dataType(), "key", false), true);
    }

    private static <T> Iterator<T> iterator(Object group) {
        return group == null
                ? Collections.emptyIterator()
                : TypedSteps.<List<T>>cast(group).iterator();
    }
}
