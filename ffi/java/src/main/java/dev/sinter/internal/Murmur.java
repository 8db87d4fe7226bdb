package dev.sinter.internal;

import java.util.Objects;

/** MurmurHash3, by which Spark places tuples in partitions, orders its hash tables and seeds its samples. */
public final class Murmur {
    private Murmur() {}

    public static int mix(int hash, int word) {
        return Integer.rotateLeft(hash ^ Integer.rotateLeft(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
    }

    public static int finish(int hash, int length) {
        hash ^= length;
        hash = (hash ^ hash >>> 16) * 0x85ebca6b;
        hash = (hash ^ hash >>> 13) * 0xc2b2ae35;
        return hash ^ hash >>> 16;
    }

    /** Scala's hash of an element, in which equal numbers of different types agree. */
    public static int element(Object value) {
        if (value instanceof Long number) return number.intValue() == number ? number.intValue() : number.hashCode();
        if (value instanceof Double || value instanceof Float) {
            double number = ((Number) value).doubleValue();
            if ((long) number == number) return element((long) number);
            return (float) number == number ? Float.hashCode((float) number) : Double.hashCode(number);
        }
        return Objects.hashCode(value);
    }
}
