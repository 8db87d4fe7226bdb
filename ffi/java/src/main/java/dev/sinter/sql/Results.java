package dev.sinter.sql;

import dev.sinter.Tuple2;
import dev.sinter.internal.Cursor;
import dev.sinter.internal.Frame;
import dev.sinter.internal.Iterators;
import dev.sinter.internal.Operation;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.RowDecoder;
import dev.sinter.sql.types.StructType;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.NoSuchElementException;
import java.util.stream.Collectors;

/** The methods of {@link Dataset} that describe it, read its rows and name it. */
public abstract class Results<T> {
    private static final int SHOWN_ROWS = 20, SHOWN_CHARACTERS = 20;

    Results() {}

    public abstract SparkSession sparkSession();
    public abstract Encoder<T> encoder();
    public abstract StructType schema();
    abstract Frame frame();
    abstract RowDecoder decoder();

    public String[] columns() { return schema().fieldNames(); }
    public void printSchema() { schema().printTreeString(); }
    public void printSchema(int level) { System.out.println(schema().treeString(level)); }
    public void explain() { explain("simple"); }
    public void explain(boolean extended) { explain(extended ? "extended" : "simple"); }
    public void explain(String mode) { System.out.println(frame().act("explain", mode.toLowerCase(Locale.ROOT))); }
    public boolean isStreaming() { return frame().act("isStreaming").equals(1L); }
    public boolean isLocal() { return frame().act("isLocal").equals(1L); }

    @SuppressWarnings("unchecked")
    public Tuple2<String, String>[] dtypes() {
        return Arrays.stream(schema().fields())
                .map(field -> new Tuple2<>(field.name(), field.dataType().toString()))
                .toArray(Tuple2[]::new);
    }

    @Override public String toString() {
        int hidden = Math.max(schema().length() - 2, 0);
        return Arrays.stream(schema().fields())
                .limit(2)
                .map(field -> field.name() + ": " + field.dataType().simpleString())
                .collect(Collectors.joining(
                        ", ",
                        "[",
                        hidden == 0 ? "]" : " ... " + hidden + (hidden == 1 ? " more field]" : " more fields]")));
    }

    public boolean isEmpty() { return takeAsList(1).isEmpty(); }
    public T first() { return head(); }
    public Object head(int n) { return take(n); }
    public Object take(int n) { return toArray(takeAsList(n)); }
    public Object collect() { return toArray(collectAsList()); }
    public List<T> takeAsList(int n) { return read(frame().then("limit", functions.lit(n))); }
    public List<T> collectAsList() { return read(frame()); }

    public T head() {
        List<T> first = takeAsList(1);
        if (first.isEmpty()) throw new NoSuchElementException("head of empty array");
        return first.get(0);
    }

    /** Computes rows as they are read. The iterator is also {@link AutoCloseable}, which ends the query early. */
    public Iterator<T> toLocalIterator() { return new Cursor<>(new Operation(frame().engine()), frame(), decoder()); }
    public void show() { show(SHOWN_ROWS); }
    public void show(int numRows) { show(numRows, true); }
    public void show(boolean truncate) { show(SHOWN_ROWS, truncate); }
    public void show(int numRows, boolean truncate) { show(numRows, truncate ? SHOWN_CHARACTERS : 0); }
    public void show(int numRows, int truncate) { show(numRows, truncate, false); }

    public void show(int numRows, int truncate, boolean vertical) {
        System.out.println(showString(numRows, truncate, vertical));
    }

    public String showString(int numRows, int truncate, boolean vertical) {
        String text = (String) frame().act(
                        vertical ? "showVertical" : "show",
                        Math.min(Math.max(numRows, 0), Integer.MAX_VALUE - 1),
                        Math.max(truncate, 0));
        return text.endsWith(" rows\n") || text.endsWith(" row\n") ? text.stripTrailing() : text;
    }

    public void createTempView(String viewName) throws AnalysisException { createView(viewName, false, false); }
    public void createOrReplaceTempView(String viewName) { createView(viewName, true, false); }
    public void createGlobalTempView(String viewName) throws AnalysisException { createView(viewName, false, true); }
    public void createOrReplaceGlobalTempView(String viewName) { createView(viewName, true, true); }
    public void registerTempTable(String tableName) { createOrReplaceTempView(tableName); }

    private void createView(String name, boolean replaces, boolean isGlobal) {
        frame().act("view", name, replaces, isGlobal);
        if (isGlobal) sparkSession().sparkContext().shareView(name, frame());
    }

    private List<T> read(Frame frame) {
        RowDecoder decoder = decoder().keepingBlocks();
        try (Cursor<T> rows = new Cursor<>(new Operation(frame.engine()), frame, decoder)) {
            return Iterators.toList(rows);
        }
    }

    private Object toArray(List<T> values) {
        return values.toArray((Object[])
                java.lang.reflect.Array.newInstance(Codec.of(encoder()).valueClass(), 0));
    }
}
