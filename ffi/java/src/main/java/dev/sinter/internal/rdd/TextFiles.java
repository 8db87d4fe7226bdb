package dev.sinter.internal.rdd;

import dev.sinter.SparkContext;
import dev.sinter.Tuple2;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Serial;
import dev.sinter.internal.Task;
import dev.sinter.rdd.RDD;
import java.io.BufferedOutputStream;
import java.io.BufferedWriter;
import java.io.DataInputStream;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** RDDs in local files, which are found, split and named as Hadoop does it. */
public final class TextFiles {
    private static final long LARGEST_SPLIT = 32 << 20;
    /** Starts a file of serialized objects, and holds the format's version. */
    private static final int OBJECTS_MAGIC = 0x534e4f01;

    private record Split(Path file, long start, long end) {}

    private interface PartWriter {
        void write(int partition, Path file) throws Exception;
    }

    private TextFiles() {}

    public static Path path(String text) {
        if (text.matches("(?!file:)[a-z][a-z0-9]+://.*"))
            throw Errors.unsupported("the path " + text + ", which is not local");
        return Path.of(text.replaceFirst("^file:", "")).toAbsolutePath();
    }

    public static RDD<String> lines(SparkContext context, String paths, int minPartitions) {
        AtomicReference<List<Split>> splits = new AtomicReference<>();
        return new RDD<>(
                context,
                "HadoopRDD",
                List.of(),
                () -> splits.updateAndGet(known -> known != null ? known : splits(list(paths), minPartitions))
                        .size(),
                null,
                partition -> {
                    Split split = splits.get().get(partition);
                    InputStream in = open(split.file, split.start);
                    return new Lines(in, split.start > 0, split.end - split.start, () -> Stage.check(context));
                });
    }

    public static RDD<Tuple2<String, String>> whole(SparkContext context, String paths, int minPartitions) {
        List<Path> files = list(paths);
        RDD<String> names = Sources.ofList(
                context,
                files.stream().map(Path::toString).toList(),
                Math.max(Math.min(minPartitions, files.size()), 1));
        return Steps.mapToPair(
                names,
                name -> new Tuple2<>(
                        "file:" + name, new String(open(Path.of(name), 0).readAllBytes(), StandardCharsets.UTF_8)));
    }

    public static void saveLines(RDD<?> rdd, String folder) {
        save(rdd, folder, (partition, file) -> writeLines(rdd, partition, file));
    }

    public static void saveObjects(RDD<?> rdd, String folder) {
        save(rdd, folder, (partition, file) -> {
            try (java.io.DataOutputStream out =
                    new java.io.DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
                out.writeInt(OBJECTS_MAGIC);
                for (Iterator<? extends List<?>> chunks = Iterators.grouped(rdd.iterator(partition), Chunk.ITEMS);
                        chunks.hasNext(); ) {
                    byte[] bytes = Serial.write(chunks.next());
                    out.writeInt(bytes.length);
                    out.write(bytes);
                }
                out.writeInt(0);
            }
        });
    }

    /** A partition for each file. */
    @SuppressWarnings("unchecked")
    public static <T> RDD<T> objects(SparkContext context, String paths) {
        List<Path> files = list(paths);
        return new RDD<>(context, "ObjectFileRDD", List.of(), files::size, null, partition -> {
            DataInputStream in = new DataInputStream(open(files.get(partition), 0));
            if (in.readInt() != OBJECTS_MAGIC)
                throw new IOException(files.get(partition) + " was not written by this version's saveAsObjectFile.");
            return Iterators.flatMap(
                    Iterators.until(() -> {
                        int length = in.readInt();
                        return length == 0 ? null : (List<T>) Serial.read(in.readNBytes(length), null);
                    }),
                    List::iterator);
        });
    }

    static void writeLines(RDD<?> rdd, int partition, Path file) throws Exception {
        try (Writer out =
                new BufferedWriter(new OutputStreamWriter(Files.newOutputStream(file), StandardCharsets.UTF_8))) {
            rdd.feed(partition, value -> out.append(String.valueOf(value)).append('\n'));
        }
    }

    /** The parts get their names only when all have been written. */
    private static void save(RDD<?> rdd, String target, PartWriter writer) {
        Path folder = path(target), drafts = folder.resolve("_temporary");
        try {
            if (Files.exists(folder))
                throw new FileAlreadyExistsException("Output directory file:" + folder + " already exists");
            int[] partitions = rdd.allPartitions();
            Files.createDirectories(drafts);
            try {
                List<Path> parts = rdd.runJob(partitions, partition -> {
                    Path draft = drafts.resolve(Long.toString(Task.current().taskAttemptId()));
                    writer.write(partition, draft);
                    return draft;
                });
                for (int i = 0; i < parts.size(); i++)
                    Files.move(parts.get(i), folder.resolve(String.format("part-%05d", i)));
                Files.createFile(folder.resolve("_SUCCESS"));
            } finally {
                for (Path draft : children(drafts)) Files.delete(draft);
                Files.delete(drafts);
            }
        } catch (IOException e) {
            throw Errors.raise(e);
        }
    }

    /** Is closed when the task ends. */
    private static InputStream open(Path file, long start) throws IOException {
        FileChannel channel = FileChannel.open(file);
        InputStream in = Channels.newInputStream(channel.position(start));
        Task.current()
                .addTaskCompletionListener(task -> Iterators.apply(
                        stream -> {
                            stream.close();
                            return null;
                        },
                        in));
        if (file.toString().matches(".*\\.(bz2|lz4|snappy|zst|deflate)"))
            throw Errors.unsupported("an RDD of " + file + "; spark.read() takes more codecs than gzip");
        return isCompressed(file) ? new GZIPInputStream(in) : in;
    }

    private static boolean isCompressed(Path file) { return file.toString().endsWith(".gz"); }

    private static List<Split> splits(List<Path> files, int minPartitions) {
        long total = files.stream().mapToLong(file -> file.toFile().length()).sum();
        long size = Math.max(1, Math.min(total / Math.max(minPartitions, 1), LARGEST_SPLIT));
        List<Split> splits = new ArrayList<>();
        for (Path file : files) {
            long start = 0, length = isCompressed(file) ? 0 : file.toFile().length();
            for (; (double) (length - start) / size > 1.1; start += size)
                splits.add(new Split(file, start, start + size));
            splits.add(new Split(file, start, Long.MAX_VALUE));
        }
        return splits;
    }

    /** The visible files that a list of paths and globs names, in folders too. */
    public static List<Path> list(String paths) {
        List<Path> files = new ArrayList<>();
        for (String text : paths.split(",(?![^{]*})")) {
            List<Path> found = List.of(path(text).getRoot());
            for (Path part : path(text)) {
                PathMatcher glob = part.toString().matches(".*[*?\\[{].*")
                        ? FileSystems.getDefault().getPathMatcher("glob:" + part)
                        : null;
                found = found.stream()
                        .flatMap(folder -> glob == null
                                ? Stream.of(folder.resolve(part)).filter(Files::exists)
                                : children(folder).stream().filter(child -> glob.matches(child.getFileName())))
                        .toList();
            }
            if (found.isEmpty())
                throw Errors.raise(new FileNotFoundException("Input path does not exist: file:" + path(text)));
            found.stream()
                    .filter(TextFiles::isVisible)
                    .flatMap(each -> Files.isDirectory(each) ? children(each).stream() : Stream.of(each))
                    .filter(TextFiles::isVisible)
                    .forEach(files::add);
        }
        for (Path file : files) {
            if (Files.isDirectory(file)) throw Errors.raise(new IOException("Not a file: file:" + file));
        }
        return files;
    }

    private static boolean isVisible(Path path) { return !String.valueOf(path.getFileName()).matches("[._].*"); }

    private static List<Path> children(Path folder) {
        return Arrays.stream(Objects.requireNonNullElse(folder.toFile().listFiles(), new File[0]))
                .map(File::toPath)
                .sorted()
                .toList();
    }
}
