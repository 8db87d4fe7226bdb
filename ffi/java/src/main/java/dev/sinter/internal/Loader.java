package dev.sinter.internal;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.zip.ZipEntry;

/**
 * Loads the native library: the file that the property {@code sinter.library} names, or else the jar's own, or else
 * one on {@code java.library.path}.
 */
public final class Loader {
    private static final String FILE = "libsinter.so";
    private static boolean isLoaded;
    private static Throwable failure;

    private Loader() {}

    /** Does its work once. A failure is remembered, and thrown again by each call. */
    public static synchronized void load() {
        if (!isLoaded && failure == null) {
            try {
                find();
                isLoaded = true;
            } catch (IOException | RuntimeException | LinkageError e) {
                failure = e;
            }
        }
        if (failure != null) {
            throw (Error) new UnsatisfiedLinkError("Sinter cannot load its native library: " + failure.getMessage()
                            + ". The property sinter.library names another file, and sinter.unpack.dir a folder to unpack it in"
                            + " that allows execution.")
                    .initCause(failure);
        }
    }

    private static void find() throws IOException {
        String named = System.getProperty("sinter.library");
        if (named != null) {
            System.load(new File(named).getAbsolutePath());
            return;
        }
        String platform = System.getProperty("os.name")
                .toLowerCase(Locale.ROOT)
                .concat("-")
                .concat(System.getProperty("os.arch"));
        URL resource = Loader.class.getResource(String.join("/", "/dev/sinter/native", platform, FILE));
        if (resource == null) {
            try {
                System.loadLibrary("sinter");
            } catch (UnsatisfiedLinkError e) {
                throw new IOException("the jar has none for " + platform + ", and " + e.getMessage(), e);
            }
        } else if (resource.getProtocol().equals("file")) {
            System.load(Path.of(URI.create(resource.toString())).toString());
        } else {
            loadUnpacked(resource.openConnection());
        }
    }

    private static void loadUnpacked(URLConnection resource) throws IOException {
        Path folder = resource instanceof JarURLConnection ? lastingFolder() : null;
        if (folder != null) {
            ZipEntry entry = ((JarURLConnection) resource).getJarEntry();
            Path file = folder.resolve(
                    String.join("-", Long.toHexString(entry.getCrc()), Long.toString(entry.getSize()), FILE));
            if (file.toFile().length() != entry.getSize()) {
                removeStale(folder);
                unpack(resource, file);
            }
            try {
                System.load(file.toString());
                return;
            } catch (UnsatisfiedLinkError e) {
                // The folder may forbid execution, or another class loader may hold the file. A copy helps with both.
            }
        }
        Path scratch = Files.createTempDirectory("sinter");
        try {
            unpack(resource, scratch.resolve(FILE));
            System.load(scratch.resolve(FILE).toString());
        } finally {
            Files.deleteIfExists(scratch.resolve(FILE));
            Files.delete(scratch);
        }
    }

    /** A folder that only this user can write to, or null if there is none. */
    private static Path lastingFolder() {
        String parent = System.getProperty("sinter.unpack.dir", System.getenv("XDG_CACHE_HOME"));
        Path folder = parent != null
                ? Path.of(parent, "sinter")
                : Path.of(System.getProperty("user.home"), ".cache", "sinter");
        if (!folder.isAbsolute()) return null;
        try {
            Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
            if (!Files.isDirectory(folder))
                Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(ownerOnly));
            PosixFileAttributes found =
                    Files.readAttributes(folder, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            boolean isOwn = found.owner().getName().equals(System.getProperty("user.name"));
            return isOwn && found.permissions().equals(ownerOnly) && Files.isWritable(folder) ? folder : null;
        } catch (IOException | UnsupportedOperationException e) {
            return null;
        }
    }

    /** The file appears whole or not at all, so that JVMs may start together. */
    private static void unpack(URLConnection resource, Path file) throws IOException {
        Path draft = Files.createTempFile(file.getParent(), "draft", FILE);
        try (InputStream in = resource.getURL().openStream()) {
            Files.copy(in, draft, StandardCopyOption.REPLACE_EXISTING);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static void removeStale(Path folder) {
        long monthAgo = System.currentTimeMillis() - TimeUnit.DAYS.toMillis(30);
        for (File file : Objects.requireNonNullElse(folder.toFile().listFiles(), new File[0])) {
            if (file.getName().endsWith(FILE) && file.lastModified() < monthAgo) file.delete();
        }
    }
}
