package dev.sinter.internal;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/** Lazy iterators over functions that may throw anything. */
public final class Iterators {
    public interface Mapper<T, R> {
        R apply(T value) throws Exception;
    }

    private Iterators() {}

    public static <T> List<T> toList(Iterator<? extends T> items) {
        List<T> list = new ArrayList<>();
        while (items.hasNext()) list.add(items.next());
        return list;
    }

    public static <T> Iterator<T> of(T item) { return Collections.singleton(item).iterator(); }
    public static Iterator<Integer> range(int start, int end) { return IntStream.range(start, end).iterator(); }

    public static <T, R> R apply(Mapper<T, R> mapper, T value) {
        try {
            return mapper.apply(value);
        } catch (Exception e) {
            throw Errors.raise(e);
        }
    }

    public static <T, R> Iterator<R> map(Iterator<T> items, Mapper<T, R> mapper) {
        return new Iterator<>() {
            @Override public boolean hasNext() { return items.hasNext(); }
            @Override public R next() { return apply(mapper, items.next()); }
        };
    }

    public static <T> Iterator<T> filter(Iterator<T> items, Mapper<T, Boolean> test) {
        return new Iterator<>() {
            private T found;
            private boolean isFound;

            @Override public boolean hasNext() {
                while (!isFound && items.hasNext()) isFound = apply(test, found = items.next());
                return isFound;
            }

            @Override public T next() {
                if (!hasNext()) throw new NoSuchElementException();
                isFound = false;
                return found;
            }
        };
    }

    public static <T, R> Iterator<R> flatMap(Iterator<T> items, Mapper<T, ? extends Iterator<R>> mapper) {
        return new Iterator<>() {
            private Iterator<R> current = Collections.emptyIterator();

            @Override public boolean hasNext() {
                while (!current.hasNext()) {
                    if (!items.hasNext()) return false;
                    current = apply(mapper, items.next());
                }
                return true;
            }

            @Override public R next() {
                if (!hasNext()) throw new NoSuchElementException();
                return current.next();
            }
        };
    }

    /** What {@code source} gives until it gives null. */
    public static <T> Iterator<T> until(Callable<T> source) {
        return new Iterator<>() {
            private T found;
            private boolean isOver;

            @Override public boolean hasNext() {
                if (found == null && !isOver) isOver = (found = apply(Callable::call, source)) == null;
                return !isOver;
            }

            @Override public T next() {
                if (!hasNext()) throw new NoSuchElementException();
                T item = found;
                found = null;
                return item;
            }
        };
    }

    public static <T> List<T> take(Iterator<T> items, int most) {
        List<T> list = new ArrayList<>();
        while (list.size() < most && items.hasNext()) list.add(items.next());
        return list;
    }

    /** Lists of {@code size} items, and then of the rest. */
    public static <T> Iterator<List<T>> grouped(Iterator<T> items, int size) {
        return until(() -> items.hasNext() ? take(items, size) : null);
    }
}
