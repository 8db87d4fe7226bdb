package dev.sinter.streaming.dstream;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.Tuple2;
import dev.sinter.api.java.JavaPairRDD;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.JavaSparkContext;
import dev.sinter.api.java.Optional;
import dev.sinter.api.java.function.Function2;
import dev.sinter.api.java.function.Function3;
import dev.sinter.api.java.function.Function4;
import dev.sinter.internal.Copies;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.rdd.Steps;
import dev.sinter.rdd.RDD;
import dev.sinter.storage.StorageLevel;
import dev.sinter.streaming.Duration;
import dev.sinter.streaming.Time;
import dev.sinter.streaming.api.java.JavaStreamingContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;

/** An RDD for each batch, made from those of its parents. {@code JavaDStream} has its operations. */
public final class DStream<T> {
    private final JavaStreamingContext context;
    private final Duration slide;
    private final List<DStream<?>> parents;
    /** How far back it reads its parents. */
    private final long reach;
    /** Gives null for a batch that has no RDD. */
    private final Iterators.Mapper<Time, RDD<T>> compute;

    private final TreeMap<Long, RDD<T>> made = new TreeMap<>();
    private StorageLevel level = StorageLevel.NONE();
    private long remembered;
    private boolean isEager;

    /** For Sinter's own use, as is all of this class but {@link #slideDuration}. */
    public DStream(
            JavaStreamingContext context,
            Duration slide,
            List<DStream<?>> parents,
            long reach,
            Iterators.Mapper<Time, RDD<T>> compute) {
        context.requireNotStarted();
        this.context = context;
        this.slide = slide;
        this.parents = parents;
        this.reach = reach;
        this.compute = compute;
        isEager = parents.isEmpty();
    }

    /** Each key's state after each batch. States are kept on the heap, with no lineage. */
    public static <K, V, S> DStream<Tuple2<K, S>> stateful(
            DStream<Tuple2<K, V>> input,
            Partitioner chosen,
            JavaPairRDD<K, S> initial,
            Function4<Time, K, List<V>, Optional<S>, Optional<S>> update) {
        JavaSparkContext sc = input.context.sparkContext();
        Partitioner partitioner = chosen != null ? chosen : new HashPartitioner(sc.defaultParallelism());
        AtomicReference<JavaPairRDD<K, S>> states =
                new AtomicReference<>(initial != null ? initial : JavaPairRDD.fromJavaRDD(sc.emptyRDD()));
        DStream<Tuple2<K, S>> stream = input.derive((rdd, time) -> {
            JavaRDD<Tuple2<K, S>> updated = new JavaPairRDD<>(rdd)
                    .cogroup(states.get(), partitioner)
                    .flatMap(group -> {
                        Iterator<S> old = group._2._2.iterator();
                        Optional<S> state = update.call(
                                time,
                                group._1,
                                (List<V>) group._2._1,
                                Optional.ofNullable(old.hasNext() ? old.next() : null));
                        return state.isPresent()
                                ? Iterators.of(new Tuple2<>(group._1, state.get()))
                                : Collections.<Tuple2<K, S>>emptyIterator();
                    });
            List<Tuple2<K, S>>[] parts = updated.collectPartitions(updated.rdd().allPartitions());
            states.set(new JavaPairRDD<>(
                    new RDD<>(sc.sc(), "StateRDD", List.of(), () -> parts.length, partitioner, partition -> Copies.of(
                                    new ArrayList<>(parts[partition]))
                            .iterator())));
            return states.get().rdd();
        });
        stream.isEager = true;
        return stream;
    }

    public JavaStreamingContext context() { return context; }
    public Duration slideDuration() { return slide; }

    public DStream<T> persist(StorageLevel newLevel) {
        level = newLevel;
        return this;
    }

    public <U> DStream<U> derive(Function2<RDD<T>, Time, RDD<U>> function) {
        return new DStream<>(
                context, slide, List.of(this), 0, time -> at(time) == null ? null : function.call(at(time), time));
    }

    public <U, R> DStream<R> combine(DStream<U> other, Function3<RDD<T>, RDD<U>, Time, RDD<R>> function) {
        if (!slide.equals(other.slide))
            throw new IllegalArgumentException("The streams slide by " + slide + " and by " + other.slide + ".");
        return new DStream<>(
                context,
                slide,
                List.of(this, other),
                0,
                time -> function.call(orEmpty(time), other.orEmpty(time), time));
    }

    public DStream<T> window(Duration length, Duration newSlide) {
        if (length.milliseconds() <= 0
                || newSlide.milliseconds() <= 0
                || !length.isMultipleOf(slide)
                || !newSlide.isMultipleOf(slide)) {
            throw new IllegalArgumentException("A window's length (" + length + ") and slide (" + newSlide
                    + ") must be multiples of " + slide + ".");
        }
        if (!level.isValid()) persist(StorageLevel.MEMORY_ONLY());
        return new DStream<>(
                context,
                newSlide,
                List.of(this),
                length.milliseconds(),
                time -> Steps.union(
                        context.sparkContext().sc(), slice(time.minus(length).plus(slide), time)));
    }

    public List<RDD<T>> slice(Time from, Time to) {
        List<RDD<T>> rdds = new ArrayList<>();
        for (Time time = from; !time.greater(to); time = time.plus(slide)) {
            if (at(time) != null) rdds.add(at(time));
        }
        return rdds;
    }

    /** Null if there is no RDD for this time. */
    public synchronized RDD<T> at(Time time) {
        long age = time.milliseconds() - context.zeroTime();
        if (age <= 0 || age % slide.milliseconds() != 0) return null;
        if (!made.containsKey(time.milliseconds())) {
            RDD<T> rdd = Iterators.apply(compute, time);
            made.put(
                    time.milliseconds(),
                    rdd != null && level.isValid() && !rdd.getStorageLevel().isValid() ? rdd.persist(level) : rdd);
        }
        return made.get(time.milliseconds());
    }

    /** Adds this and its ancestors, parents first, and makes each keep its RDDs as long as a child may ask for them. */
    public void enlist(Set<DStream<?>> all, long wanted) {
        if (all.contains(this) && wanted <= remembered) return;
        remembered = wanted;
        parents.forEach(parent -> parent.enlist(all, wanted + reach));
        all.add(this);
    }

    /** Inputs and states move on with each batch, whether or not it has an output. */
    public void advance(Time time) { if (isEager) at(time); }

    public synchronized void forget(Time time) {
        Map<Long, RDD<T>> old = made.headMap(time.milliseconds() - remembered, true);
        old.values().stream().filter(rdd -> rdd != null && level.isValid()).forEach(rdd -> rdd.unpersist(false));
        old.clear();
    }

    private RDD<T> orEmpty(Time time) {
        return Objects.requireNonNullElseGet(
                at(time), () -> context.sparkContext().<T>emptyRDD().rdd());
    }
}
