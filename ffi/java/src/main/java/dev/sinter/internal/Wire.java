package dev.sinter.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** The tagged values that requests and replies are made of. {@code wire.rs} is the other end. */
public final class Wire {
    /** Something that is sent as another value. */
    public interface Value {
        Object toWire();
    }

    private static final byte NULL = 0, INT = 1, FLOAT = 2, BYTES = 3, TEXT = 4, LIST = 5, OBJECT = 6;

    private ByteBuffer out = ByteBuffer.allocate(256).order(ByteOrder.LITTLE_ENDIAN);
    private final List<Object> objects = new ArrayList<>();
    /** Keeps the handles among them from being freed while the request runs. */
    private final List<Value> mentioned = new ArrayList<>();

    /** A list that may hold nulls. */
    public static List<Object> list(Object... items) { return Arrays.asList(items); }
    public static byte[] encode(Object value) { return new Wire().add(value).bytes(); }

    /** Gives nulls, longs, strings, byte arrays and lists. */
    public static Object decode(byte[] bytes) {
        return bytes == null ? null : read(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN));
    }

    Wire add(Object value) {
        if (value == null) {
            head(NULL, 0, 0);
        } else if (value instanceof String text) {
            byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
            head(TEXT, bytes.length, bytes.length).put(bytes);
        } else if (value instanceof Value other) {
            mentioned.add(other);
            add(other.toWire());
        } else if (value instanceof Boolean flag) {
            head(INT, flag ? 1 : 0, 0);
        } else if (value instanceof Double number) {
            head(FLOAT, Double.doubleToRawLongBits(number), 0);
        } else if (value instanceof Number number) {
            head(INT, number.longValue(), 0);
        } else if (value instanceof byte[] bytes) {
            head(BYTES, bytes.length, bytes.length).put(bytes);
        } else if (value instanceof Object[] items) {
            add(Arrays.asList(items));
        } else if (value instanceof Collection<?> items) {
            head(LIST, items.size(), 0);
            for (Object item : items) add(item);
        } else if (value instanceof Map<?, ?> map) {
            head(LIST, map.size(), 0);
            for (Map.Entry<?, ?> entry : map.entrySet()) add(list(entry.getKey(), entry.getValue()));
        } else {
            head(OBJECT, objects.size(), 0);
            objects.add((Callback) value);
        }
        return this;
    }

    byte[] bytes() { return Arrays.copyOf(out.array(), out.position()); }
    Object[] objects() { return objects.toArray(); }

    private ByteBuffer head(byte tag, long word, int following) {
        if (out.remaining() < 9 + following) {
            int size = Math.max(2 * out.capacity(), Math.addExact(out.position() + 256, following));
            out = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN).put(out.flip());
        }
        return out.put(tag).putLong(word);
    }

    private static Object read(ByteBuffer in) {
        byte tag = in.get();
        long word = in.getLong();
        if (tag == TEXT) {
            in.position(in.position() + (int) word);
            return new String(in.array(), in.position() - (int) word, (int) word, StandardCharsets.UTF_8);
        }
        if (tag == BYTES) {
            byte[] bytes = new byte[(int) word];
            in.get(bytes);
            return bytes;
        }
        if (tag != LIST) return tag == NULL ? null : (Object) word;
        List<Object> items = new ArrayList<>((int) word);
        while (items.size() < word) items.add(read(in));
        return items;
    }
}
