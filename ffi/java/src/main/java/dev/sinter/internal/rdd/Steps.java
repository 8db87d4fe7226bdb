package dev.sinter.internal.rdd;

import dev.sinter.HashPartitioner;
import dev.sinter.Partitioner;
import dev.sinter.SparkContext;
import dev.sinter.SparkException;
import dev.sinter.Tuple2;
import dev.sinter.api.java.function.FlatMapFunction;
import dev.sinter.api.java.function.FlatMapFunction2;
import dev.sinter.api.java.function.Function;
import dev.sinter.api.java.function.Function2;
import dev.sinter.api.java.function.PairFunction;
import dev.sinter.internal.Closure;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Task;
import dev.sinter.rdd.RDD;
import java.io.BufferedReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** Narrow transformations. */
public final class Steps {
    /** How many values one value may become before the task checks whether it has been cancelled. */
    private static final int BETWEEN_CHECKS = 1 << 16;

    private Steps() {}

    public static <T, R> RDD<R> map(RDD<T> parent, boolean keepsKeys, Function<T, R> function) {
        Closure<Function<T, R>> closure = new Closure<>(function);
        return parent.derive(keepsKeys, new Body<>() {
            @Override public Iterator<R> compute(int partition) throws Exception {
                return Iterators.map(parent.iterator(partition), closure.forTask()::call);
            }

            @Override public void feed(int partition, Sink<? super R> sink) throws Exception {
                Function<T, R> own = closure.forTask();
                parent.feed(partition, value -> sink.accept(own.call(value)));
            }
        });
    }

    /** Apart from {@link #map}, so that the JIT sees each kind of function at a call of its own. */
    public static <T, K, V> RDD<Tuple2<K, V>> mapToPair(RDD<T> parent, PairFunction<T, K, V> function) {
        Closure<PairFunction<T, K, V>> closure = new Closure<>(function);
        return parent.derive(false, new Body<>() {
            @Override public Iterator<Tuple2<K, V>> compute(int partition) throws Exception {
                return Iterators.map(parent.iterator(partition), closure.forTask()::call);
            }

            @Override public void feed(int partition, Sink<? super Tuple2<K, V>> sink) throws Exception {
                PairFunction<T, K, V> own = closure.forTask();
                parent.feed(partition, value -> sink.accept(own.call(value)));
            }
        });
    }

    public static <T> RDD<T> filter(RDD<T> parent, Function<T, Boolean> function) {
        Closure<Function<T, Boolean>> closure = new Closure<>(function);
        return parent.derive(true, new Body<>() {
            @Override public Iterator<T> compute(int partition) throws Exception {
                return Iterators.filter(parent.iterator(partition), closure.forTask()::call);
            }

            @Override public void feed(int partition, Sink<? super T> sink) throws Exception {
                Function<T, Boolean> own = closure.forTask();
                parent.feed(partition, value -> {
                    if (own.call(value)) sink.accept(value);
                });
            }
        });
    }

    public static <T, R> RDD<R> flatMap(RDD<T> parent, boolean keepsKeys, FlatMapFunction<T, R> function) {
        Closure<FlatMapFunction<T, R>> closure = new Closure<>(function);
        return parent.derive(keepsKeys, new Body<>() {
            @Override public Iterator<R> compute(int partition) throws Exception {
                return Iterators.flatMap(parent.iterator(partition), closure.forTask()::call);
            }

            @Override public void feed(int partition, Sink<? super R> sink) throws Exception {
                FlatMapFunction<T, R> own = closure.forTask();
                parent.feed(partition, value -> {
                    int count = 0;
                    for (Iterator<R> results = own.call(value); results.hasNext(); ) {
                        sink.accept(results.next());
                        if (++count % BETWEEN_CHECKS == 0) Stage.check(parent.context());
                    }
                });
            }
        });
    }

    public static <T, R> RDD<R> mapPartitions(
            RDD<T> parent, boolean keepsKeys, Function2<Integer, Iterator<T>, Iterator<R>> function) {
        Closure<Function2<Integer, Iterator<T>, Iterator<R>>> closure = new Closure<>(function);
        return parent.derive(keepsKeys, partition -> closure.forTask().call(partition, parent.iterator(partition)));
    }

    public static <T, U, R> RDD<R> zipPartitions(
            RDD<T> left, RDD<U> right, FlatMapFunction2<Iterator<T>, Iterator<U>, R> function) {
        if (left.getNumPartitions() != right.getNumPartitions()) {
            throw new IllegalArgumentException("Can't zip RDDs with unequal numbers of partitions: List("
                    + left.getNumPartitions() + ", " + right.getNumPartitions() + ")");
        }
        Closure<FlatMapFunction2<Iterator<T>, Iterator<U>, R>> closure = new Closure<>(function);
        return new RDD<>(
                left.context(),
                "ZippedPartitionsRDD2",
                List.of(left, right),
                left::getNumPartitions,
                null,
                partition -> closure.forTask().call(left.iterator(partition), right.iterator(partition)));
    }

    public static <T, U> RDD<Tuple2<T, U>> zip(RDD<T> left, RDD<U> right) {
        return zipPartitions(
                left,
                right,
                (first, second) -> Iterators.until(() -> {
                    if (first.hasNext() != second.hasNext())
                        throw new SparkException("Can only zip RDDs with same number of elements in each partition");
                    return first.hasNext() ? new Tuple2<>(first.next(), second.next()) : null;
                }));
    }

    /** Numbers each partition's values from its start on, {@code step} apart. */
    public static <T> RDD<Tuple2<T, Long>> number(RDD<T> parent, long[] starts, int step) {
        return parent.derive(false, partition -> {
            long[] last = {starts[partition] - step};
            return Iterators.map(parent.iterator(partition), value -> new Tuple2<>(value, last[0] += step));
        });
    }

    public static <T> RDD<T> union(SparkContext context, List<RDD<T>> parents) {
        List<RDD<T>> filled =
                parents.stream().filter(parent -> parent.getNumPartitions() > 0).toList();
        Partitioner shared = filled.isEmpty() ? null : filled.get(0).partitionerOrNull();
        if (shared != null && filled.stream().allMatch(parent -> shared.equals(parent.partitionerOrNull()))) {
            return new RDD<>(
                    "PartitionerAwareUnionRDD",
                    List.copyOf(filled),
                    shared,
                    partition -> Iterators.flatMap(filled.iterator(), parent -> parent.iterator(partition)));
        }
        int total = filled.stream().mapToInt(RDD::getNumPartitions).sum();
        return new RDD<>(context, "UnionRDD", List.copyOf(filled), () -> total, null, partition -> {
            int parent = 0;
            while (partition >= filled.get(parent).getNumPartitions())
                partition -= filled.get(parent++).getNumPartitions();
            return filled.get(parent).iterator(partition);
        });
    }

    public static <T, U> RDD<Tuple2<T, U>> cartesian(RDD<T> left, RDD<U> right) {
        return new RDD<>(
                left.context(),
                "CartesianRDD",
                List.of(left, right),
                () -> left.getNumPartitions() * right.getNumPartitions(),
                null,
                partition -> {
                    List<U> seconds = Iterators.toList(right.iterator(partition % right.getNumPartitions()));
                    return Iterators.flatMap(
                            left.iterator(partition / right.getNumPartitions()),
                            first -> Iterators.map(seconds.iterator(), second -> new Tuple2<>(first, second)));
                });
    }

    public static <T> RDD<T> coalesce(RDD<T> parent, int partitions, boolean shuffles) {
        if (partitions <= 0)
            throw new IllegalArgumentException("Number of partitions (" + partitions + ") must be positive.");
        if (shuffles) {
            RDD<Tuple2<Integer, T>> dealt = parent.derive(false, partition -> {
                int[] turn = {new Sampling.XorShift(partition).nextInt(partitions)};
                return Iterators.map(
                        parent.iterator(partition), value -> new Tuple2<>(turn[0] = (turn[0] + 1) % partitions, value));
            });
            return map(Shuffles.partition(dealt, new HashPartitioner(partitions)), false, Tuple2::_2);
        }
        long before = parent.getNumPartitions();
        int after = (int) Math.min(partitions, before);
        return new RDD<>(
                parent.context(),
                "CoalescedRDD",
                List.of(parent),
                () -> after,
                null,
                partition -> Iterators.flatMap(
                        Iterators.range((int) (partition * before / after), (int) ((partition + 1) * before / after)),
                        parent::iterator));
    }

    /** Sends each partition's values, a line each, through a process. */
    public static <T> RDD<String> pipe(RDD<T> parent, List<String> command, Map<String, String> environment) {
        return parent.derive(false, partition -> {
            Path input = Files.createTempFile("sinter-pipe", null);
            Task.current().addTaskCompletionListener(task -> input.toFile().delete());
            TextFiles.writeLines(parent, partition, input);
            ProcessBuilder builder = new ProcessBuilder(command)
                    .redirectInput(input.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT);
            builder.environment().putAll(environment);
            Process process = builder.start();
            Task.current().addTaskCompletionListener(task -> process.destroy());
            BufferedReader output = process.inputReader(StandardCharsets.UTF_8);
            return Iterators.until(() -> {
                String line = output.readLine();
                if (line == null && process.waitFor() != 0)
                    throw new IllegalStateException(
                            "Subprocess exited with status " + process.exitValue() + ". Command ran: " + command);
                return line;
            });
        });
    }
}
