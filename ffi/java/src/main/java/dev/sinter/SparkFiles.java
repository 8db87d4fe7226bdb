package dev.sinter;

import dev.sinter.internal.Errors;
import java.io.FileNotFoundException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.ConcurrentHashMap;

/** The files that were given to {@code addFile}. Tasks read them where they are. */
public final class SparkFiles {
    private static final Map<String, Path> ADDED = new ConcurrentHashMap<>();

    private SparkFiles() {}

    public static String get(String filename) {
        if (!ADDED.containsKey(filename))
            throw new NoSuchElementException("No file named " + filename + " has been added.");
        return ADDED.get(filename).toString();
    }

    static void add(Path file) {
        if (!Files.exists(file)) throw Errors.raise(new FileNotFoundException("File file:" + file + " does not exist"));
        ADDED.put(file.getFileName().toString(), file);
    }
}
