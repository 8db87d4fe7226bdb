package dev.sinter.internal.rdd;

import dev.sinter.Tuple2;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;

/** A stable sort of pairs. In their natural order, strings and numbers are sorted by a word each, which the cache holds. */
final class KeySort {
    private static final int FEWEST_FOR_WORDS = 512, DIGIT_BITS = 11;

    private KeySort() {}

    static <K, V> Iterator<Tuple2<K, V>> sorted(List<Tuple2<K, V>> pairs, Comparator<K> order) {
        Comparator<Tuple2<K, V>> byKey = (a, b) -> order.compare(a._1, b._1);
        boolean isDescending = (Object) order == Comparator.reverseOrder();
        long[] words = pairs.size() >= FEWEST_FOR_WORDS && (isDescending || (Object) order == Comparator.naturalOrder())
                ? words(pairs, isDescending)
                : null;
        if (words == null) {
            pairs.sort(byKey);
            return pairs.iterator();
        }
        List<Tuple2<K, V>> sorted = new ArrayList<>(pairs.size());
        for (int position : radixSort(words)) sorted.add(pairs.get(position));
        for (int start = 0, end = 1; end <= words.length; end++) {
            if (end < words.length && words[end] == words[start]) continue;
            if (end - start > 1 && sorted.get(start)._1 instanceof String)
                sorted.subList(start, end).sort(byKey);
            start = end;
        }
        return sorted.iterator();
    }

    /** Unsigned words that never contradict the order of the keys, or null. */
    private static long[] words(List<? extends Tuple2<?, ?>> pairs, boolean isDescending) {
        long[] words = new long[pairs.size()];
        Object first = pairs.get(0)._1;
        for (int i = 0; i < words.length; i++) {
            Object key = pairs.get(i)._1;
            if (key == null || key.getClass() != first.getClass()) return null;
            if (key instanceof String text) {
                words[i] = prefix(text);
            } else if (key instanceof Integer || key instanceof Long) {
                words[i] = ((Number) key).longValue() ^ Long.MIN_VALUE;
            } else if (key instanceof Double number) {
                long bits = Double.doubleToLongBits(number);
                words[i] = bits ^ (bits >> 63 | Long.MIN_VALUE);
            } else {
                return null;
            }
            if (isDescending) words[i] = ~words[i];
        }
        return words;
    }

    /** Eight characters of a byte each. From one that needs more on, all bits are set. */
    private static long prefix(String text) {
        long word = 0;
        for (int i = 0; i < Math.min(text.length(), 8); i++) {
            if (text.charAt(i) >= 0xff) return word | -1L >>> 8 * i;
            word |= (long) text.charAt(i) << 56 - 8 * i;
        }
        return word;
    }

    /** Sorts the words, and gives the position that each came from. */
    private static int[] radixSort(long[] words) {
        long[] from = words, to = new long[words.length];
        int[] positions = new int[words.length], moved = new int[words.length];
        Arrays.setAll(positions, i -> i);
        for (int shift = 0; shift < Long.SIZE; shift += DIGIT_BITS) {
            if (!pass(from, positions, to, moved, shift)) continue;
            long[] spareWords = from;
            int[] sparePositions = positions;
            from = to;
            positions = moved;
            to = spareWords;
            moved = sparePositions;
        }
        System.arraycopy(from, 0, words, 0, words.length);
        return positions;
    }

    /** Does nothing, and gives false, if all words have the same digit. */
    private static boolean pass(long[] words, int[] positions, long[] sortedWords, int[] sortedPositions, int shift) {
        int mask = (1 << DIGIT_BITS) - 1;
        int[] starts = new int[mask + 2];
        for (long word : words) starts[((int) (word >>> shift) & mask) + 1]++;
        if (starts[((int) (words[0] >>> shift) & mask) + 1] == words.length) return false;
        for (int digit = 0; digit <= mask; digit++) starts[digit + 1] += starts[digit];
        for (int i = 0; i < words.length; i++) {
            int place = starts[(int) (words[i] >>> shift) & mask]++;
            sortedWords[place] = words[i];
            sortedPositions[place] = positions[i];
        }
        return true;
    }
}
