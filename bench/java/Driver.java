import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;

/** What the drivers in Java share. bench/src/interfaces/driver.rs says what a driver reads and prints. */
abstract class Driver {
    long start, rows, checksum;

    abstract void run(String action, String sql, List<String> arguments) throws Exception;

    /** Of an array or a struct, in the interface's own class. */
    abstract long digestNested(Object value) throws Exception;

    void serve() throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            List<String> words = List.of(line.split("\t"));
            rows = checksum = 0;
            start = System.nanoTime();
            run(words.get(0), words.get(1), words.subList(2, words.size()));
            System.out.println((System.nanoTime() - start) / 1e6 + "\t" + rows + "\t" + checksum);
        }
    }

    long digest(Object value) throws Exception {
        if (value == null) return 0;
        if (value instanceof String text) return digestText(text);
        if (value instanceof BigDecimal exact) return exact.hashCode();
        if (value instanceof Number number) return number.longValue();
        if (value instanceof LocalDate day) return day.toEpochDay();
        if (value instanceof LocalDateTime time) return time.toEpochSecond(ZoneOffset.UTC);
        if (value instanceof java.sql.Date day) return day.getTime();
        if (value instanceof Map<?, ?> map) return digest(map.keySet()) + digest(map.values());
        if (!(value instanceof Iterable<?> items)) return digestNested(value);
        long sum = 0;
        for (Object item : items) sum += digest(item);
        return sum;
    }

    private static int digestText(String text) {
        int sum = 0;
        for (int i = 0; i < text.length(); i++) sum += text.charAt(i);
        return sum;
    }
}
