package dev.sinter.internal;

import dev.sinter.util.AccumulatorV2;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;

/** Java's serialization, for bytes that stay in this process or in the user's own files. */
public final class Serial {
    /** The classes that have been written. A worker's thread has no class loader that would find them. */
    private static final Map<String, WeakReference<Class<?>>> WRITTEN = new ConcurrentHashMap<>();

    /** Stands for an object that is not copied. */
    private record Shared(int position) implements Serializable {}
    private Serial() {}
    public static byte[] write(Object value) { return write(value, null); }
    public static Object read(byte[] bytes, ClassLoader loader) { return read(bytes, loader, null); }

    /** A deep copy that shares broadcasts, and has what {@code local} gives in place of each accumulator. */
    static Object copy(Object value, UnaryOperator<Object> local) {
        List<Object> shared = new ArrayList<>();
        return read(write(value, shared), null, position -> local.apply(shared.get(position)));
    }

    static byte[] write(Object value, List<Object> shared) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes) {
            {
                enableReplaceObject(shared != null);
            }

            @Override protected void annotateClass(Class<?> type) {
                WRITTEN.put(type.getName(), new WeakReference<>(type));
            }

            @Override protected Object replaceObject(Object object) {
                if (!(object instanceof Closure.Shared || object instanceof AccumulatorV2)) return object;
                shared.add(object);
                return new Shared(shared.size() - 1);
            }
        }) {
            out.writeObject(value);
        } catch (IOException e) {
            throw Errors.raise(e);
        }
        return bytes.toByteArray();
    }

    private static Object read(byte[] bytes, ClassLoader loader, IntFunction<Object> shared) {
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes)) {
            {
                enableResolveObject(shared != null);
            }

            @Override protected Class<?> resolveClass(ObjectStreamClass description) throws ClassNotFoundException {
                WeakReference<Class<?>> written = WRITTEN.get(description.getName());
                Class<?> type = written == null ? null : written.get();
                if (type != null) return type;
                return Class.forName(
                        description.getName(),
                        false,
                        loader != null ? loader : Thread.currentThread().getContextClassLoader());
            }

            @Override protected Object resolveObject(Object object) {
                return object instanceof Shared mark ? shared.apply(mark.position) : object;
            }
        }) {
            return in.readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw Errors.raise(e);
        }
    }
}
