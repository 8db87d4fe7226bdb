package dev.sinter.internal.rdd;

import dev.sinter.SparkContext;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Task;
import dev.sinter.internal.Wire;
import dev.sinter.rdd.RDD;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Narrow steps that run fused in each task. The native scheduler opens, reads, retries and closes the attempts. */
public final class Stage implements Callback {
    /** Computes a partition of the stage's output. */
    interface Work {
        Iterator<Chunk> open(int partition) throws Exception;
    }

    private final RDD<?> input;
    private final int[] partitions;
    private final Work work;
    /** Whether it runs within the tasks that read it, as a persisted RDD does. */
    private final boolean isInner;

    private final int id;
    private final ClassLoader loader = Thread.currentThread().getContextClassLoader();
    private final Map<String, String> properties;
    /** The partitions whose additions to accumulators have been counted. */
    private final Set<Integer> counted = ConcurrentHashMap.newKeySet();

    Stage(RDD<?> input, int[] partitions, boolean isInner, Work work) {
        this.input = input;
        this.partitions = partitions;
        this.isInner = isInner;
        this.work = work;
        id = input.context().newStageId();
        properties = input.context().localProperties();
    }

    /** Runs a job, and gives each partition's result. */
    public static <R> List<R> run(RDD<?> input, int[] partitions, Iterators.Mapper<Integer, R> task) {
        Map<Integer, List<R>> results = new ConcurrentHashMap<>();
        Stage stage = new Stage(input, partitions, false, partition -> {
            results.put(partition, Collections.singletonList(task.apply(partition)));
            return Collections.emptyIterator();
        });
        input.context().engine().run("rdd.run", stage.arguments(stage));
        return Arrays.stream(partitions)
                .mapToObj(partition -> results.get(partition).get(0))
                .toList();
    }

    /** Fails if the current task has been cancelled. */
    static void check(SparkContext context) { context.engine().ask("rdd.check"); }

    /** The start of a request, and then {@code more}. */
    Object[] arguments(Callback callback, Object... more) {
        input.context().requireRunning();
        List<Object> parents = new ArrayList<>();
        for (Body<?> body : input.narrowBodies()) {
            if (body.blocks() != null) parents.add(body.blocks().handle());
        }
        return Stream.concat(Stream.of(input.kind(), partitions.length, parents, callback), Arrays.stream(more))
                .toArray();
    }

    @Override public Object call(int action, byte[] payload) {
        if (action == PREPARE) {
            input.narrowBodies().forEach(Body::prepare);
            return null;
        }
        List<?> facts = (List<?>) Wire.decode(payload);
        int partition = partitions[((Long) facts.get(0)).intValue()], attempt = ((Long) facts.get(1)).intValue();
        return new Attempt(
                partition,
                isInner ? null : new Task(id, partition, input.getNumPartitions(), attempt, loader, properties));
    }

    private final class Attempt implements Callback {
        private final int partition;
        private final Task task;
        private Iterator<Chunk> chunks;

        Attempt(int partition, Task task) {
            this.partition = partition;
            this.task = task;
        }

        @Override public Object call(int action, byte[] payload) throws Exception {
            if (task == null) return action == NEXT ? next() : null;
            return task.run(() -> {
                Chunk chunk = action == NEXT ? next() : null;
                if (chunk != null) return chunk;
                if (action == CLOSE) task.abandon();
                task.complete();
                if (action == NEXT && counted.add(partition)) task.commit();
                return null;
            });
        }

        private Chunk next() throws Exception {
            if (chunks == null) chunks = work.open(partition);
            return chunks.hasNext() ? chunks.next() : null;
        }
    }
}
