package dev.sinter.internal.rdd;

import dev.sinter.SparkException;
import dev.sinter.Tuple2;
import dev.sinter.internal.Errors;
import dev.sinter.internal.Murmur;
import java.util.Iterator;
import java.util.NoSuchElementException;

/** A hash table that only grows. It probes as Spark's does, so that keys come out in the same order. */
final class Groups<K, C> {
    private static final Object NULL_KEY = new Object();

    /** A key and its value for each slot. The last slot is the null key's. */
    private Object[] data;

    private int[] hashes;
    private int mask, size;
    /** Whether the last {@link #slot} added its key. */
    boolean isNew;

    Groups() { allocate(64); }

    /** The key's slot, which holds until the next call. */
    int slot(K key) {
        if (size > 0.7 * (mask + 1)) grow();
        if (key == null) {
            isNew = data[2 * mask + 2] == null;
            data[2 * mask + 2] = NULL_KEY;
            if (isNew) size++;
            return mask + 1;
        }
        int hash = Murmur.finish(Murmur.mix(0, key.hashCode()), 4);
        for (int slot = hash & mask, step = 1; ; slot = slot + step++ & mask) {
            Object present = data[2 * slot];
            if (present == null) {
                if (key.getClass().isArray())
                    throw Errors.raise(
                            new SparkException("An array cannot be a key, since it has no equals of its own."));
                data[2 * slot] = key;
                hashes[slot] = hash;
                size++;
                isNew = true;
                return slot;
            }
            if (hashes[slot] == hash && (present == key || key.equals(present))) {
                isNew = false;
                return slot;
            }
        }
    }

    @SuppressWarnings("unchecked")
    C get(int slot) { return (C) data[2 * slot + 1]; }
    void set(int slot, C value) { data[2 * slot + 1] = value; }

    @SuppressWarnings("unchecked")
    Iterator<Tuple2<K, C>> iterator() {
        if (size > 0.7 * (mask + 1)) grow();
        return new Iterator<>() {
            private int position, left = size;

            @Override public boolean hasNext() { return left > 0; }

            @Override public Tuple2<K, C> next() {
                if (left == 0) throw new NoSuchElementException();
                if (left-- == size && data[2 * mask + 2] != null) return new Tuple2<>(null, get(mask + 1));
                while (data[2 * position] == null) position++;
                return new Tuple2<>((K) data[2 * position], get(position++));
            }
        };
    }

    private void allocate(int capacity) {
        data = new Object[Math.addExact(capacity, capacity + 2)];
        hashes = new int[capacity];
        mask = capacity - 1;
    }

    private void grow() {
        Object[] old = data;
        int[] oldHashes = hashes;
        allocate(2 * oldHashes.length);
        System.arraycopy(old, old.length - 2, data, data.length - 2, 2);
        for (int from = 0; from < oldHashes.length; from++) {
            if (old[2 * from] == null) continue;
            int slot = oldHashes[from] & mask;
            for (int step = 1; data[2 * slot] != null; step++) slot = slot + step & mask;
            data[2 * slot] = old[2 * from];
            data[2 * slot + 1] = old[2 * from + 1];
            hashes[slot] = oldHashes[from];
        }
    }
}
