package dev.sinter.streaming.api.java;

import dev.sinter.SparkConf;
import dev.sinter.api.java.JavaRDD;
import dev.sinter.api.java.JavaSparkContext;
import dev.sinter.api.java.function.Function0;
import dev.sinter.api.java.function.VoidFunction;
import dev.sinter.api.java.function.VoidFunction2;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.rdd.Steps;
import dev.sinter.internal.rdd.TextFiles;
import dev.sinter.rdd.RDD;
import dev.sinter.storage.StorageLevel;
import dev.sinter.streaming.Duration;
import dev.sinter.streaming.StreamingContextState;
import dev.sinter.streaming.Time;
import dev.sinter.streaming.dstream.DStream;
import dev.sinter.streaming.receiver.Receiver;
import java.io.Closeable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Runs a graph of DStreams, a batch for each interval. Their state is not recovered after a restart. */
public class JavaStreamingContext implements Closeable {
    /** Shows that a checkpoint folder has been used. */
    private static final String MARK = "dstreams-started";

    private final JavaSparkContext context;
    private final Duration batch;
    private final Map<VoidFunction<Time>, DStream<?>> outputs = new LinkedHashMap<>();
    private final List<Receiver<?>> receivers = new ArrayList<>();
    private final CountDownLatch stopping = new CountDownLatch(1), ended = new CountDownLatch(1);
    private volatile StreamingContextState state = StreamingContextState.INITIALIZED;
    private volatile Throwable failure;
    private volatile boolean isGraceful;
    private long zeroTime, remembered;
    private Thread thread;

    public JavaStreamingContext(SparkConf conf, Duration batchDuration) {
        this(new JavaSparkContext(conf), batchDuration);
    }

    public JavaStreamingContext(String master, String appName, Duration batchDuration) {
        this(new JavaSparkContext(master, appName), batchDuration);
    }

    public JavaStreamingContext(JavaSparkContext sparkContext, Duration batchDuration) {
        if (batchDuration.milliseconds() <= 0)
            throw new IllegalArgumentException("The batch duration must be positive, but is " + batchDuration + ".");
        context = sparkContext;
        batch = batchDuration;
    }

    public static JavaStreamingContext getOrCreate(
            String checkpointPath, Function0<JavaStreamingContext> creatingFunc) {
        if (Files.exists(TextFiles.path(checkpointPath).resolve(MARK)))
            throw Errors.unsupported("recovering DStreams from a checkpoint; Structured Streaming recovers");
        return Iterators.apply(Function0::call, creatingFunc);
    }

    public JavaSparkContext sparkContext() { return context; }
    public StreamingContextState getState() { return state; }
    public void remember(Duration duration) { remembered = duration.milliseconds(); }

    public void checkpoint(String directory) {
        context.setCheckpointDir(directory);
        Iterators.apply(
                mark -> Files.write(mark, new byte[0]),
                TextFiles.path(directory).resolve(MARK));
    }

    public <T> JavaInputDStream<T> queueStream(Queue<JavaRDD<T>> queue) { return queueStream(queue, true); }

    public <T> JavaInputDStream<T> queueStream(Queue<JavaRDD<T>> queue, boolean oneAtATime) {
        return queueStream(queue, oneAtATime, context.emptyRDD());
    }

    /** As in Spark, what is added to the queue after this call is not seen. */
    public <T> JavaInputDStream<T> queueStream(Queue<JavaRDD<T>> queue, boolean oneAtATime, JavaRDD<T> defaultRDD) {
        Iterator<RDD<T>> waiting = queue.stream().map(JavaRDD::rdd).toList().iterator();
        return new JavaInputDStream<>(input(time -> !waiting.hasNext()
                ? defaultRDD.rdd()
                : oneAtATime ? waiting.next() : Steps.union(context.sc(), Iterators.toList(waiting))));
    }

    /** The lines of files that appear in the folder after this call. */
    public JavaDStream<String> textFileStream(String directory) {
        Supplier<List<Path>> files =
                () -> Files.isDirectory(TextFiles.path(directory)) ? TextFiles.list(directory) : List.of();
        Set<Path> seen = new HashSet<>(files.get());
        return new JavaDStream<>(input(time -> Steps.union(
                context.sc(),
                files.get().stream()
                        .filter(seen::add)
                        .map(file -> context.textFile(file.toString(), 1).rdd())
                        .toList())));
    }

    public JavaReceiverInputDStream<String> socketTextStream(String hostname, int port) {
        return socketTextStream(hostname, port, StorageLevel.MEMORY_AND_DISK_SER_2());
    }

    public JavaReceiverInputDStream<String> socketTextStream(String hostname, int port, StorageLevel storageLevel) {
        return receiverStream(new SocketReceiver(hostname, port, storageLevel));
    }

    public <T> JavaReceiverInputDStream<T> receiverStream(Receiver<T> receiver) {
        receivers.add(receiver);
        return new JavaReceiverInputDStream<>(
                input(time -> context.parallelize(receiver.takeStored()).rdd()));
    }

    @SafeVarargs public final <T> JavaDStream<T> union(JavaDStream<T>... streams) {
        return Arrays.stream(streams).reduce(JavaDStream::union).orElseThrow();
    }

    @SafeVarargs public final <K, V> JavaPairDStream<K, V> union(JavaPairDStream<K, V>... streams) {
        return Arrays.stream(streams).reduce(JavaPairDStream::union).orElseThrow();
    }

    public synchronized void start() {
        if (state == StreamingContextState.ACTIVE) return;
        requireNotStarted();
        if (outputs.isEmpty())
            throw new IllegalArgumentException("No output operations registered, so nothing to execute");
        Set<DStream<?>> streams = new LinkedHashSet<>();
        outputs.values().forEach(stream -> stream.enlist(streams, remembered));
        zeroTime = System.currentTimeMillis() / batch.milliseconds() * batch.milliseconds();
        state = StreamingContextState.ACTIVE;
        receivers.forEach(Receiver::begin);
        thread = new Thread(() -> run(streams), "sinter-dstreams");
        thread.setDaemon(true);
        thread.start();
    }

    public void awaitTermination() throws InterruptedException { awaitTerminationOrTimeout(Long.MAX_VALUE); }

    /** Throws what a batch threw, which has ended the stream. */
    public boolean awaitTerminationOrTimeout(long timeout) throws InterruptedException {
        boolean hasEnded = ended.await(timeout, TimeUnit.MILLISECONDS);
        if (failure != null) throw Errors.raise(failure);
        return hasEnded;
    }

    public void stop() { stop(true); }
    public void stop(boolean stopSparkContext) { stop(stopSparkContext, false); }

    /** The batch that is running finishes. With {@code stopGracefully}, so does one more of what receivers have stored. */
    public void stop(boolean stopSparkContext, boolean stopGracefully) {
        Thread running;
        synchronized (this) {
            state = StreamingContextState.STOPPED;
            isGraceful = stopGracefully && !receivers.isEmpty();
            running = thread;
        }
        receivers.forEach(receiver -> receiver.stop("The context has been stopped."));
        stopping.countDown();
        try {
            if (running == null) ended.countDown();
            else if (running != Thread.currentThread()) running.join();
        } catch (InterruptedException e) {
            running.interrupt();
            Thread.currentThread().interrupt();
        }
        if (stopSparkContext) context.stop();
    }

    @Override public void close() { stop(); }

    /** For Sinter's own use. */
    public long zeroTime() { return zeroTime; }

    /** For Sinter's own use. */
    public void requireNotStarted() {
        if (state != StreamingContextState.INITIALIZED)
            throw new IllegalStateException("The streaming context has already been started or stopped.");
    }

    <T> void addOutput(DStream<T> stream, VoidFunction2<RDD<T>, Time> output) {
        requireNotStarted();
        outputs.put(
                time -> {
                    if (stream.at(time) != null) output.call(stream.at(time), time);
                },
                stream);
    }

    private <T> DStream<T> input(Iterators.Mapper<Time, RDD<T>> compute) {
        return new DStream<>(this, batch, List.of(), 0, compute);
    }

    private void run(Set<DStream<?>> streams) {
        try {
            boolean isLast = false;
            for (Time time = new Time(zeroTime).plus(batch); !isLast; time = time.plus(batch)) {
                isLast = stopping.await(time.milliseconds() - System.currentTimeMillis(), TimeUnit.MILLISECONDS);
                if (isLast && !isGraceful) break;
                for (DStream<?> stream : streams) stream.advance(time);
                for (VoidFunction<Time> output : outputs.keySet()) output.call(time);
                for (DStream<?> stream : streams) stream.forget(time);
            }
        } catch (Throwable e) {
            failure = e;
        } finally {
            ended.countDown();
        }
    }
}
