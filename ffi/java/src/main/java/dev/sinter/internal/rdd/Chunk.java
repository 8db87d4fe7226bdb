package dev.sinter.internal.rdd;

import dev.sinter.Tuple2;
import dev.sinter.internal.Callback;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Serial;
import dev.sinter.internal.Wire;
import dev.sinter.sql.catalyst.expressions.GenericRow;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Some objects, which the block manager holds by reference or has serialized. In a shuffle, keys and values alternate. */
record Chunk(int bucket, Object[] items) implements Callback {
    static final int ITEMS = 8192;
    private static final int SAMPLES = 6, DEEPEST = 4, UNKNOWN_BYTES = 64;

    @Override public Object call(int action, byte[] payload) {
        if (action == SERIALIZE) return Serial.write(items);
        return Wire.encode(List.of(
                bucket,
                bytes(Arrays.asList(items), DEEPEST),
                Runtime.getRuntime().maxMemory() * 2 / 5));
    }

    /** A guess at the size on the heap. */
    private static long bytes(Object value, int depth) {
        if (value == null) return 0;
        if (value instanceof String text) return 44 + text.length();
        if (value instanceof Number) return 20;
        if (depth == 0) return UNKNOWN_BYTES;
        if (value instanceof Tuple2<?, ?> pair) return 24 + bytes(pair._1, depth - 1) + bytes(pair._2, depth - 1);
        if (value instanceof GenericRow row) return 24 + bytes(row.values(), depth);
        if (value instanceof Object[] items) return bytes(Arrays.asList(items), depth);
        if (value instanceof byte[] bytes) return 16 + bytes.length;
        if (value.getClass().isArray()) return 16 + 8L * java.lang.reflect.Array.getLength(value);
        if (value instanceof Map<?, ?> map)
            return 32L * map.size() + bytes(map.keySet(), depth) + bytes(map.values(), depth);
        if (!(value instanceof Collection<?> items)) return UNKNOWN_BYTES * 2;
        List<?> samples = Iterators.take(items.iterator(), SAMPLES);
        long sampled = 0;
        for (Object sample : samples) sampled += 4 + bytes(sample, depth - 1);
        return 40 + sampled * items.size() / Math.max(samples.size(), 1);
    }
}
