package dev.sinter.sql;

import dev.sinter.Tuple2;
import dev.sinter.Tuple3;
import dev.sinter.Tuple4;
import dev.sinter.Tuple5;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.function.FilterFunction;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.ForeachFunction;
import dev.sinter.api.java.function.ForeachPartitionFunction;
import dev.sinter.api.java.function.MapFunction;
import dev.sinter.api.java.function.MapPartitionsFunction;
import dev.sinter.api.java.function.ReduceFunction;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Engine;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Frame;
import dev.sinter.internal.SqlText;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.internal.rdd.Sampling;
import dev.sinter.rdd.RDD;
import dev.sinter.sql.streaming.DataStreamWriter;
import dev.sinter.sql.types.StructType;
import dev.sinter.storage.StorageLevel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A lazy query whose rows are objects of {@code T}. A mistake in one is thrown by the call that makes it. */
public class Dataset<T> extends Results<T> implements Closure.Shared {
    private final SparkSession session;
    /** What this Dataset's columns refer to. */
    private final Frame origin;

    private final Codec<T> codec;
    private final Layout layout;
    private TypedSteps.Filtered<T> filtered;
    private volatile Cache cache;
    private volatile RowDecoder decoder;
    private RDD<T> rdd;

    private record Cache(Engine.Handle table, Frame frame, StorageLevel level) {}

    Dataset(SparkSession session, Frame frame, Codec<T> codec, Layout layout) {
        this.session = session;
        origin = frame;
        this.codec = codec.valueClass() == Row.class ? TypedSteps.cast(Codec.rows(frame.schema())) : codec;
        this.layout = layout;
    }

    static Dataset<Row> ofRows(SparkSession session, Frame frame, Layout layout) {
        return new Dataset<>(session, frame, Codec.rows(frame.schema()), layout);
    }

    // What it is.

    @Override public SparkSession sparkSession() { return session; }
    public SQLContext sqlContext() { return session.sqlContext(); }
    @Override public Encoder<T> encoder() { return codec; }
    @Override public StructType schema() { return origin.schema(); }
    public Column apply(String colName) { return col(colName); }
    public Column scalar() { return Expressions.node("scalar", frame()); }
    public Column exists() { return Expressions.node("exists", frame()); }

    /** This Dataset's column, told apart from others of its name in a join. */
    public Column col(String colName) {
        Column column = Expressions.node("member", origin, colName);
        if (!Arrays.asList(columns()).contains(colName)) origin.then("select", List.of(column));
        return column;
    }

    /** The columns whose names match a pattern in backticks. */
    public Column colRegex(String colName) {
        if (!colName.matches("(?s)`.+`")) return col(colName);
        Pattern pattern = Pattern.compile(colName.substring(1, colName.length() - 1), Pattern.CASE_INSENSITIVE);
        return Expressions.node(
                "several",
                Arrays.stream(columns())
                        .filter(pattern.asMatchPredicate())
                        .map(name -> col(SqlText.name(name)))
                        .toList());
    }

    // Columns.

    public Dataset<Row> toDF() { return rows(frame(), layout); }
    public Dataset<Row> toDF(String... colNames) { return narrowRows("toDF", Arrays.asList(colNames)); }
    public Dataset<T> as(String alias) { return narrow("alias", alias); }
    public Dataset<T> alias(String alias) { return as(alias); }
    public Dataset<Row> select(String col, String... cols) { return select(Expressions.named(col, cols)); }
    public Dataset<Row> select(Column... cols) { return narrowRows("select", bound(cols)); }

    public Dataset<Row> selectExpr(String... exprs) {
        return select(Arrays.stream(exprs).map(functions::expr).toArray(Column[]::new));
    }

    public Dataset<Row> withColumn(String colName, Column col) {
        return withColumns(Collections.singletonMap(colName, col));
    }

    public Dataset<Row> withColumns(Map<String, Column> colsMap) { return narrowRows("withColumns", colsMap); }

    public Dataset<Row> withColumnRenamed(String existingName, String newName) {
        return narrowRows("rename", existingName, newName);
    }

    public Dataset<Row> drop(String colName) { return drop(new String[] {colName}); }

    public Dataset<Row> drop(String... colNames) {
        return narrowRows(
                "drop", Arrays.stream(colNames).map(Expressions::exactly).toList());
    }

    public Dataset<Row> drop(Column col) { return narrowRows("drop", List.of(col)); }
    public Dataset<Row> drop(Column col, Column... cols) { return narrowRows("drop", Expressions.prepend(col, cols)); }
    public DataFrameNaFunctions na() { return new DataFrameNaFunctions(toDF()); }
    public DataFrameStatFunctions stat() { return new DataFrameStatFunctions(toDF()); }

    public <U> Dataset<U> transform(java.util.function.Function<Dataset<T>, Dataset<U>> function) {
        return function.apply(this);
    }

    public <U> Dataset<U> as(Encoder<U> encoder) {
        Dataset<U> typed = new Dataset<>(session, frame(), Codec.of(encoder), layout);
        typed.decoder();
        return typed;
    }

    public Dataset<Row> withColumnsRenamed(Map<String, String> colsMap) throws AnalysisException {
        Dataset<Row> renamed = toDF();
        for (Map.Entry<String, String> names : colsMap.entrySet())
            renamed = renamed.withColumnRenamed(names.getKey(), names.getValue());
        return renamed;
    }

    /** The columns of {@code schema}, found by name and cast. One that is missing is NULL, if it may be. */
    public Dataset<Row> to(StructType schema) { return select(Expressions.conformed(schema(), schema)); }

    public <U1> Dataset<U1> select(TypedColumn<T, U1> c1) {
        Dataset<Row> one = select(new Column[] {c1});
        return (Codec.of(c1.encoder()).isStruct() ? one.toDF("value").select("value.*") : one).as(c1.encoder());
    }

    public <U1, U2> Dataset<Tuple2<U1, U2>> select(TypedColumn<T, U1> c1, TypedColumn<T, U2> c2) {
        return tuples(c1, c2);
    }

    public <U1, U2, U3> Dataset<Tuple3<U1, U2, U3>> select(
            TypedColumn<T, U1> c1, TypedColumn<T, U2> c2, TypedColumn<T, U3> c3) {
        return tuples(c1, c2, c3);
    }

    public <U1, U2, U3, U4> Dataset<Tuple4<U1, U2, U3, U4>> select(
            TypedColumn<T, U1> c1, TypedColumn<T, U2> c2, TypedColumn<T, U3> c3, TypedColumn<T, U4> c4) {
        return tuples(c1, c2, c3, c4);
    }

    public <U1, U2, U3, U4, U5> Dataset<Tuple5<U1, U2, U3, U4, U5>> select(
            TypedColumn<T, U1> c1,
            TypedColumn<T, U2> c2,
            TypedColumn<T, U3> c3,
            TypedColumn<T, U4> c4,
            TypedColumn<T, U5> c5) {
        return tuples(c1, c2, c3, c4, c5);
    }

    public Dataset<Row> unpivot(Column[] ids, Column[] values, String variableColumnName, String valueColumnName) {
        return narrowRows("unpivot", ids, values, variableColumnName, valueColumnName);
    }

    public Dataset<Row> unpivot(Column[] ids, String variableColumnName, String valueColumnName) {
        return unpivot(ids, new Column[0], variableColumnName, valueColumnName);
    }

    public Dataset<Row> melt(Column[] ids, Column[] values, String variableColumnName, String valueColumnName) {
        return unpivot(ids, values, variableColumnName, valueColumnName);
    }

    public Dataset<Row> melt(Column[] ids, String variableColumnName, String valueColumnName) {
        return unpivot(ids, variableColumnName, valueColumnName);
    }

    public Dataset<Row> transpose() { return transpose(Expressions.exactly(columns()[0])); }
    public Dataset<Row> transpose(Column indexColumn) { return Summaries.transpose(toDF(), indexColumn); }

    public Dataset<String> toJSON() {
        return select(functions.to_json(TypedSteps.struct(schema(), 0)).name("value"))
                .as(Encoders.STRING());
    }

    public Dataset<Row> zipWithIndex() { return zipWithIndex("index"); }
    public Dataset<Row> zipWithIndex(String indexColName) { return Interchange.indexed(toDF(), indexColName); }

    // Rows.

    public Dataset<T> filter(Column condition) { return narrow("filter", condition); }
    public Dataset<T> filter(String conditionExpr) { return filter(functions.expr(conditionExpr)); }
    public Dataset<T> where(Column condition) { return filter(condition); }
    public Dataset<T> where(String conditionExpr) { return filter(conditionExpr); }
    public Dataset<T> sort(String sortCol, String... sortCols) { return sort(Expressions.named(sortCol, sortCols)); }
    public Dataset<T> sort(Column... sortExprs) { return wide("sort", Expressions.sortKeys(sortExprs), true); }
    public Dataset<T> orderBy(String sortCol, String... sortCols) { return sort(sortCol, sortCols); }
    public Dataset<T> orderBy(Column... sortExprs) { return sort(sortExprs); }

    public Dataset<T> sortWithinPartitions(String sortCol, String... sortCols) {
        return sortWithinPartitions(Expressions.named(sortCol, sortCols));
    }

    public Dataset<T> sortWithinPartitions(Column... sortExprs) {
        return narrow("sort", Expressions.sortKeys(sortExprs), layout.partitions() > 0);
    }

    public Dataset<T> limit(int n) { return same(frame().then("limit", functions.lit(n)), new Layout(1)); }
    public Dataset<T> offset(int n) { return wide("offset", functions.lit(n)); }
    public Dataset<T> distinct() { return dropDuplicates(); }
    public Dataset<T> dropDuplicates() { return wide("distinct", List.of()); }
    public Dataset<T> dropDuplicates(String[] colNames) { return wide("distinct", Arrays.asList(colNames)); }

    public Dataset<T> dropDuplicates(String col1, String... cols) {
        return wide("distinct", Expressions.prepend(col1, cols));
    }

    public Dataset<T> dropDuplicatesWithinWatermark() { return dropDuplicatesWithinWatermark(columns()); }

    public Dataset<T> dropDuplicatesWithinWatermark(String[] colNames) {
        return wide("distinctWithinWatermark", Arrays.asList(colNames));
    }

    public Dataset<T> dropDuplicatesWithinWatermark(String col1, String... cols) {
        return wide("distinctWithinWatermark", Expressions.prepend(col1, cols));
    }

    public Dataset<T> withWatermark(String eventTime, String delayThreshold) {
        return narrow("watermark", eventTime, delayThreshold);
    }

    public Dataset<T> hint(String name, Object... parameters) {
        return narrow(
                "hint", name, Arrays.stream(parameters).map(functions::lit).toList());
    }

    public Dataset<T> sample(double fraction) { return sample(false, fraction); }
    public Dataset<T> sample(double fraction, long seed) { return sample(false, fraction, seed); }

    public Dataset<T> sample(boolean withReplacement, double fraction) {
        return sample(withReplacement, fraction, new Random().nextLong());
    }

    public Dataset<T>[] randomSplit(double[] weights) { return randomSplit(weights, new Random().nextLong()); }

    public Dataset<T> sample(boolean withReplacement, double fraction, long seed) {
        Sampling.checkFraction(withReplacement, fraction);
        if (!withReplacement) return narrow("sample", 0.0, fraction, seed);
        return same(
                Interchange.deferred(
                        origin.engine(),
                        toDF().javaRDD().sample(true, fraction, seed).rdd(),
                        Codec.rows(schema())),
                layout);
    }

    @SuppressWarnings("unchecked")
    public Dataset<T>[] randomSplit(double[] weights, long seed) {
        return randomSplitAsList(weights, seed).toArray(Dataset[]::new);
    }

    public List<Dataset<T>> randomSplitAsList(double[] weights, long seed) {
        double[] cuts = Sampling.cuts(weights);
        // Each split must see the rows in one order.
        Column[] keys = IntStream.range(0, schema().length())
                .filter(i -> !schema().apply(i).dataType().simpleString().contains("map<"))
                .mapToObj(Expressions::position)
                .toArray(Column[]::new);
        Dataset<T> ordered = keys.length == 0 ? localCheckpoint() : narrow("sort", Expressions.sortKeys(keys), false);
        return IntStream.range(0, weights.length)
                .mapToObj(i -> ordered.narrow("sample", cuts[i], cuts[i + 1], seed))
                .toList();
    }

    public Dataset<T> repartition(int numPartitions) {
        return same(frame().then("repartition", positive(numPartitions)), Layout.chosen(numPartitions));
    }

    public Dataset<T> repartition(Column... partitionExprs) {
        return repartition(session.sparkContext().defaultParallelism(), partitionExprs);
    }

    public Dataset<T> repartitionByRange(Column... partitionExprs) {
        return repartitionByRange(session.sparkContext().defaultParallelism(), partitionExprs);
    }

    public Dataset<T> repartitionByRange(int numPartitions, Column... partitionExprs) {
        return same(sort(partitionExprs).frame(), Layout.chosen(positive(numPartitions)));
    }

    public Dataset<T> repartition(int numPartitions, Column... partitionExprs) {
        if (partitionExprs.length == 0) return repartition(numPartitions);
        return same(
                frame().then("repartitionBy", positive(numPartitions), partitionExprs),
                Layout.chosen(numPartitions, partitionExprs));
    }

    public Dataset<T> coalesce(int numPartitions) {
        int present = layout.partitions() > 0
                ? layout.partitions()
                : session.sparkContext().defaultParallelism();
        return same(
                frame().then("coalesce", positive(numPartitions)),
                numPartitions < present ? new Layout(numPartitions, layout.keys(), true) : layout);
    }

    // Several Datasets.

    public Dataset<T> union(Dataset<T> other) { return wide("union", other.frame()); }
    public Dataset<T> unionAll(Dataset<T> other) { return union(other); }
    public Dataset<T> unionByName(Dataset<T> other) { return unionByName(other, false); }

    public Dataset<T> unionByName(Dataset<T> other, boolean allowMissingColumns) {
        return wide("unionByName", other.frame(), allowMissingColumns);
    }

    public Dataset<T> intersect(Dataset<T> other) { return wide("intersect", other.frame()); }
    public Dataset<T> intersectAll(Dataset<T> other) { return wide("intersectAll", other.frame()); }
    public Dataset<T> except(Dataset<T> other) { return wide("except", other.frame()); }
    public Dataset<T> exceptAll(Dataset<T> other) { return wide("exceptAll", other.frame()); }
    public Dataset<Row> join(Dataset<?> right) { return join(right, new String[0]); }
    public Dataset<Row> join(Dataset<?> right, String usingColumn) { return join(right, usingColumn, "inner"); }
    public Dataset<Row> join(Dataset<?> right, String[] usingColumns) { return join(right, usingColumns, "inner"); }

    public Dataset<Row> join(Dataset<?> right, String usingColumn, String joinType) {
        return join(right, new String[] {usingColumn}, joinType);
    }

    public Dataset<Row> join(Dataset<?> right, String[] usingColumns, String joinType) {
        return joined(right, joinType, false, null, usingColumns);
    }

    public Dataset<Row> join(Dataset<?> right, Column joinExprs) { return join(right, joinExprs, "inner"); }

    public Dataset<Row> join(Dataset<?> right, Column joinExprs, String joinType) {
        return joined(right, joinType, false, joinExprs);
    }

    public Dataset<Row> crossJoin(Dataset<?> right) { return joined(right, "cross", false, null); }
    public Dataset<Row> lateralJoin(Dataset<?> right) { return lateralJoin(right, "inner"); }
    public Dataset<Row> lateralJoin(Dataset<?> right, String joinType) { return lateralJoin(right, null, joinType); }

    public Dataset<Row> lateralJoin(Dataset<?> right, Column joinExprs) {
        return lateralJoin(right, joinExprs, "inner");
    }

    public Dataset<Row> lateralJoin(Dataset<?> right, Column joinExprs, String joinType) {
        return joined(right, joinType, true, joinExprs);
    }

    public <U> Dataset<Tuple2<T, U>> joinWith(Dataset<U> other, Column condition) {
        return joinWith(other, condition, "inner");
    }

    public <U> Dataset<Tuple2<T, U>> joinWith(Dataset<U> other, Column condition, String joinType) {
        if (joinType.toLowerCase(Locale.ROOT).matches(".*(semi|anti)")) {
            throw Errors.raise(
                    "INVALID_JOIN_TYPE_FOR_JOINWITH",
                    "joinWith gives both sides, which a " + joinType + " join does not.");
        }
        int width = schema().length();
        Dataset<Row> both = withPacked().join(other.withPacked(), condition, joinType);
        Column left = Expressions.position(width),
                right = Expressions.position(both.schema().length() - 1);
        return both.select(left.name("_1"), right.name("_2")).as(Encoders.tuple(codec, other.codec));
    }

    // Groups.

    public RelationalGroupedDataset groupBy(Column... cols) {
        return new RelationalGroupedDataset(this, "groupBy", List.of(), List.of(cols));
    }

    public RelationalGroupedDataset groupBy(String col1, String... cols) {
        return groupBy(Expressions.named(col1, cols));
    }

    public RelationalGroupedDataset rollup(Column... cols) {
        return new RelationalGroupedDataset(this, "rollup", List.of(), List.of(cols));
    }

    public RelationalGroupedDataset rollup(String col1, String... cols) {
        return rollup(Expressions.named(col1, cols));
    }

    public RelationalGroupedDataset cube(Column... cols) {
        return new RelationalGroupedDataset(this, "cube", List.of(), List.of(cols));
    }

    public RelationalGroupedDataset cube(String col1, String... cols) { return cube(Expressions.named(col1, cols)); }
    public Dataset<Row> agg(Column expr, Column... exprs) { return groupBy().agg(expr, exprs); }
    public Dataset<Row> agg(Map<String, String> exprs) { return groupBy().agg(exprs); }

    public Dataset<Row> describe(String... cols) {
        return (cols.length == 0 ? toDF() : select(Expressions.named(cols)))
                .summary("count", "mean", "stddev", "min", "max");
    }

    public Dataset<Row> summary(String... statistics) { return Summaries.summary(toDF(), statistics); }

    public <K> KeyValueGroupedDataset<K, T> groupByKey(MapFunction<T, K> func, Encoder<K> encoder) {
        return KeyValueGroupedDataset.of(this, func, encoder);
    }

    /** The metrics are computed by a query of their own. */
    public Dataset<T> observe(Observation observation, Column expr, Column... exprs) {
        observation.measure(agg(expr, exprs));
        return this;
    }

    // Java functions.

    public <U> Dataset<U> map(MapFunction<T, U> func, Encoder<U> encoder) {
        return typed(TypedSteps.one(func), Codec.of(encoder));
    }

    public <U> Dataset<U> flatMap(FlatMapFunction<T, U> f, Encoder<U> encoder) {
        return typed(TypedSteps.many(f), Codec.of(encoder));
    }

    public <U> Dataset<U> mapPartitions(MapPartitionsFunction<T, U> f, Encoder<U> encoder) {
        return session.createDataset(javaRDD().mapPartitions(f::call).rdd(), encoder);
    }

    public void foreach(ForeachFunction<T> func) { javaRDD().foreach(func::call); }
    public void foreachPartition(ForeachPartitionFunction<T> func) { javaRDD().foreachPartition(func::call); }
    public T reduce(ReduceFunction<T> func) { return javaRDD().reduce(func::call); }
    public JavaRDD<T> javaRDD() { return new JavaRDD<>(rdd()); }
    public JavaRDD<T> toJavaRDD() { return javaRDD(); }

    public Dataset<T> filter(FilterFunction<T> func) {
        Dataset<T> kept = filter(TypedSteps.condition(this, func));
        kept.filtered = isFusible()
                ? new TypedSteps.Filtered<>(filtered.input(), TypedSteps.both(filtered.condition(), func))
                : new TypedSteps.Filtered<>(this, func);
        return kept;
    }

    /** The query runs with the RDD's first action, and its result is kept natively as long as the RDD is. */
    public synchronized RDD<T> rdd() {
        if (rdd == null) rdd = Interchange.toRdd(this, layout);
        return rdd;
    }

    public long count() { return groupBy().count().first().getLong(0); }
    public Object tail(int n) { return offset(Math.toIntExact(Math.max(count() - n, 0))).collect(); }

    // Keeping and writing.

    public Dataset<T> cache() { return persist(); }
    public Dataset<T> persist() { return persist(StorageLevel.MEMORY_AND_DISK()); }
    public Dataset<T> unpersist() { return unpersist(false); }
    public Dataset<T> checkpoint() { return checkpoint(true); }
    public Dataset<T> localCheckpoint() { return localCheckpoint(true); }
    public Dataset<T> localCheckpoint(boolean eager, StorageLevel storageLevel) { return localCheckpoint(eager); }

    public Dataset<T> localCheckpoint(boolean eager) {
        return eager ? narrow("checkpoint") : same(frame(), layout).persist();
    }

    public DataFrameWriter<T> write() { return new DataFrameWriter<>(this); }
    public DataStreamWriter<T> writeStream() { return new DataStreamWriter<>(this); }

    /** At any level but {@code NONE}, the first action stores the rows in native memory. */
    public synchronized Dataset<T> persist(StorageLevel newLevel) {
        if (cache == null && newLevel.isValid()) {
            Engine.Handle table = origin.engine().open("rows.cache", origin);
            cache = new Cache(table, origin.then("stored", table), newLevel);
            session.noteCached(this);
        }
        return this;
    }

    public synchronized Dataset<T> unpersist(boolean blocking) {
        if (cache != null && !origin.engine().isClosed()) origin.engine().ask("rows.uncache", cache.table);
        cache = null;
        return this;
    }

    public StorageLevel storageLevel() {
        Cache kept = cache;
        return kept == null ? StorageLevel.NONE() : kept.level;
    }

    /** The rows are kept in memory, as by {@link #localCheckpoint}. */
    public Dataset<T> checkpoint(boolean eager) {
        session.sparkContext().requireCheckpointDir();
        return localCheckpoint(eager);
    }

    /** For Sinter's own use. */
    @Override public Frame frame() {
        Cache kept = cache;
        return kept == null ? origin : kept.frame;
    }

    /** For Sinter's own use: a Dataset of the same type over another frame. */
    public Dataset<T> over(Frame frame) { return same(frame, Layout.ANY); }

    /** For Sinter's own use. */
    @Override public RowDecoder decoder() {
        if (decoder == null) decoder = codec.rowDecoder(schema(), session.hasModernTimes());
        return decoder;
    }

    Frame then(String operation, Object... arguments) {
        if (!layout.showsIn(arguments)) return frame().then(operation, arguments);
        Callback cut = Interchange.computation(origin.engine(), toDF().rdd(), Codec.rows(schema()));
        return origin.then("deferred", cut).then(operation, arguments);
    }

    List<Column> allColumns() { return Expressions.positions(0, schema().length()); }

    List<Column> bound(Column[] columns) {
        List<Column> bound = new ArrayList<>();
        for (Column column : columns) {
            if (column.tree().get(0).equals("several"))
                bound.addAll(TypedSteps.<List<Column>>cast(column.tree().get(1)));
            else bound.add(TypedColumn.bind(column, codec, schema(), 0));
        }
        return bound;
    }

    Dataset<Row> rows(Frame frame, Layout layout) { return ofRows(session, frame, layout); }
    private Dataset<T> same(Frame frame, Layout layout) { return new Dataset<>(session, frame, codec, layout); }

    private Dataset<T> narrow(String operation, Object... arguments) {
        return same(then(operation, arguments), layout);
    }

    private Dataset<T> wide(String operation, Object... arguments) { return over(then(operation, arguments)); }

    private Dataset<Row> narrowRows(String operation, Object... arguments) {
        return rows(then(operation, arguments), layout);
    }

    private Dataset<Row> withPacked() {
        return select(functions.col("*"), TypedSteps.packed(codec, schema(), 0).name("<object>"));
    }

    private boolean isFusible() { return filtered != null && cache == null; }

    private Dataset<Row> joined(
            Dataset<?> right, String joinType, boolean isLateral, Column condition, String... using) {
        return rows(frame().then("join", right.frame(), joinType, isLateral, condition, using), Layout.ANY);
    }

    private <U> Dataset<U> tuples(TypedColumn<?, ?>... columns) {
        return select((Column[]) columns)
                .as(Codec.tuple(Arrays.stream(columns).map(TypedColumn::encoder).toArray(Encoder<?>[]::new)));
    }

    private <U> Dataset<U> typed(TypedSteps.Step step, Codec<U> output) {
        if (isFusible()) return filtered.input().typed(TypedSteps.guarded(filtered.condition(), step), output);
        Frame mapped = frame().then("select", List.of(TypedSteps.rows(allColumns(), decoder(), step, output)));
        return new Dataset<>(session, mapped, output, new Layout(layout.partitions(), List.of(), layout.isChosen()));
    }

    private static int positive(int partitions) {
        if (partitions <= 0)
            throw new IllegalArgumentException(
                    "The number of partitions must be above zero, but is " + partitions + ".");
        return partitions;
    }
}
