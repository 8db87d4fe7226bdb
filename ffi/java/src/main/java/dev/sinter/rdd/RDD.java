package dev.sinter.rdd;

import dev.sinter.Option;
import dev.sinter.Partition;
import dev.sinter.Partitioner;
import dev.sinter.SparkContext;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.rdd.Blocks;
import dev.sinter.internal.rdd.Body;
import dev.sinter.internal.rdd.Sink;
import dev.sinter.internal.rdd.Stage;
import dev.sinter.internal.rdd.TextFiles;
import dev.sinter.storage.StorageLevel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** A partitioned collection and its lineage. {@link #toJavaRDD} has its operations. */
public final class RDD<T> implements Closure.Shared {
    private final SparkContext context;
    private final int id;
    private final String kind;
    private final Partitioner partitioner;
    private volatile List<RDD<?>> parents;
    private volatile java.util.function.IntSupplier counter;
    private volatile Body<T> body, stored;
    private volatile int partitions = -1;
    private volatile StorageLevel level = StorageLevel.NONE();
    private volatile String name, checkpointFile;
    private volatile Checkpoint checkpoint = Checkpoint.NONE;
    /** Until an RDD is marked for a checkpoint, no job needs to look for one. */
    private static volatile boolean areAnyMarked;

    private enum Checkpoint {
        NONE,
        MARKED,
        MARKED_LOCALLY,
        WRITING,
        DONE
    }

    /** For Sinter's own use. */
    public RDD(
            SparkContext context,
            String kind,
            List<RDD<?>> parents,
            java.util.function.IntSupplier partitions,
            Partitioner partitioner,
            Body<T> body) {
        context.requireRunning();
        this.context = context;
        this.kind = kind;
        this.parents = parents;
        this.partitioner = partitioner;
        this.body = body;
        counter = partitions;
        id = context.newRddId();
    }

    /** For Sinter's own use. */
    public RDD(String kind, List<RDD<?>> parents, Partitioner partitioner, Body<T> body) {
        this(parents.get(0).context, kind, parents, partitioner::numPartitions, partitioner, body);
    }

    public JavaRDD<T> toJavaRDD() { return new JavaRDD<>(this); }
    public SparkContext context() { return context; }
    public SparkContext sparkContext() { return context; }
    public int id() { return id; }
    public String name() { return name; }
    public long count() { return toJavaRDD().count(); }
    public T first() { return toJavaRDD().first(); }
    public boolean isEmpty() { return toJavaRDD().isEmpty(); }
    public Option<Partitioner> partitioner() { return Option.apply(partitioner); }
    public StorageLevel getStorageLevel() { return level; }
    public RDD<T> cache() { return persist(StorageLevel.MEMORY_ONLY()); }
    public RDD<T> persist() { return cache(); }
    public boolean isCheckpointed() { return checkpoint == Checkpoint.DONE; }
    public Option<String> getCheckpointFile() { return Option.apply(checkpointFile); }

    public Partition[] partitions() {
        return Arrays.stream(allPartitions())
                .<Partition>mapToObj(index -> () -> index)
                .toArray(Partition[]::new);
    }

    public int getNumPartitions() {
        if (partitions < 0) partitions = counter.getAsInt();
        return partitions;
    }

    public RDD<T> setName(String name) {
        this.name = name;
        return this;
    }

    public synchronized RDD<T> persist(StorageLevel newLevel) {
        if (level.isValid() && level != newLevel)
            throw new UnsupportedOperationException(
                    "Cannot change storage level of an RDD after it was already assigned a level");
        if (level != newLevel && newLevel.isValid()) {
            stored = Blocks.persist(
                    new RDD<>(context, kind, parents, this::getNumPartitions, partitioner, body), newLevel);
            context.persisted().put(id, this);
        }
        level = newLevel;
        return this;
    }

    public synchronized RDD<T> unpersist(boolean blocking) {
        if (stored != null) stored.blocks().release();
        stored = null;
        level = StorageLevel.NONE();
        context.persisted().remove(id);
        return this;
    }

    /** After its next action, the RDD is written to the context's checkpoint folder and forgets its parents. */
    public void checkpoint() {
        context.requireCheckpointDir();
        mark(Checkpoint.MARKED);
    }

    /** Persists the RDD in memory and on disk. It keeps its parents, in case a block is lost. */
    public RDD<T> localCheckpoint() {
        if (!level.isValid()) persist(StorageLevel.MEMORY_AND_DISK());
        mark(Checkpoint.MARKED_LOCALLY);
        return this;
    }

    public String toDebugString() {
        StringBuilder text = new StringBuilder("(" + getNumPartitions() + ") ");
        describe(text, " |  ");
        return text.toString();
    }

    @Override public String toString() { return (name == null ? "" : name + " ") + kind + "[" + id + "]"; }

    // For Sinter's own use.

    public String kind() { return kind; }
    public Partitioner partitionerOrNull() { return partitioner; }
    public int[] allPartitions() { return IntStream.range(0, getNumPartitions()).toArray(); }
    public Iterator<T> iterator(int partition) throws Exception { return current().compute(partition); }
    public void feed(int partition, Sink<? super T> sink) throws Exception { current().feed(partition, sink); }

    /** A child each of whose partitions reads the same partition of this. */
    public <R> RDD<R> derive(boolean keepsKeys, Body<R> child) {
        return new RDD<>(
                context,
                "MapPartitionsRDD",
                List.of(this),
                this::getNumPartitions,
                keepsKeys ? partitioner : null,
                child);
    }

    public <R> List<R> runJob(Iterators.Mapper<Iterator<T>, R> task) {
        return runJob(allPartitions(), partition -> task.apply(iterator(partition)));
    }

    public <R> List<R> runJob(int[] wanted, Iterators.Mapper<Integer, R> task) {
        List<R> results = Stage.run(this, wanted, task);
        if (areAnyMarked) walk(RDD::writeCheckpoint);
        return results;
    }

    /** The bodies that run within a task of this RDD. */
    public List<Body<?>> narrowBodies() {
        List<Body<?>> bodies = new ArrayList<>();
        walk(rdd -> {
            Body<?> own = rdd.current();
            bodies.add(own);
            return own.blocks() == null;
        });
        return bodies;
    }

    private Body<T> current() {
        Body<T> kept = stored;
        return kept != null ? kept : body;
    }

    /** Visits each ancestor once, as far as {@code visit} gives true. */
    private void walk(Predicate<RDD<?>> visit) {
        Set<RDD<?>> seen = new HashSet<>();
        for (Deque<RDD<?>> pending = new ArrayDeque<>(List.of(this)); !pending.isEmpty(); ) {
            RDD<?> rdd = pending.pop();
            if (seen.add(rdd) && visit.test(rdd)) pending.addAll(rdd.parents);
        }
    }

    private synchronized void mark(Checkpoint how) {
        if (checkpoint == Checkpoint.NONE) checkpoint = how;
        areAnyMarked = true;
    }

    /** Gives whether the parents may still be due. */
    private boolean writeCheckpoint() {
        synchronized (this) {
            if (checkpoint == Checkpoint.MARKED_LOCALLY) checkpoint = Checkpoint.DONE;
            if (checkpoint != Checkpoint.MARKED) return checkpoint == Checkpoint.NONE;
            checkpoint = Checkpoint.WRITING;
        }
        String folder = context.requireCheckpointDir() + "/rdd-" + id;
        TextFiles.saveObjects(this, folder);
        RDD<T> saved = TextFiles.objects(context, folder);
        synchronized (this) {
            body = saved.body;
            parents = List.of();
            counter = saved.counter;
            StorageLevel kept = level;
            if (kept.isValid()) unpersist(true).persist(kept);
            checkpointFile = folder;
            checkpoint = Checkpoint.DONE;
        }
        return false;
    }

    private void describe(StringBuilder text, String indent) {
        text.append(this).append(level.isValid() ? " [" + level.description() + "]" : " []");
        for (RDD<?> parent : parents) {
            boolean isWide = body.blocks() != null;
            text.append('\n')
                    .append(
                            isWide
                                    ? indent.substring(0, indent.length() - 3) + "+-(" + parent.getNumPartitions()
                                            + ") "
                                    : indent);
            parent.describe(text, isWide ? "   " + indent : indent);
        }
    }
}
