package dev.sinter.internal;

import dev.sinter.SparkArithmeticException;
import dev.sinter.SparkArrayIndexOutOfBoundsException;
import dev.sinter.SparkDateTimeException;
import dev.sinter.SparkException;
import dev.sinter.SparkIllegalArgumentException;
import dev.sinter.SparkNumberFormatException;
import dev.sinter.SparkRuntimeException;
import dev.sinter.SparkThrowable;
import dev.sinter.SparkUnsupportedOperationException;
import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.catalyst.parser.ParseException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.Properties;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns the engine's errors into the exceptions that Spark throws. As there, checked ones are thrown undeclared. */
public final class Errors {
    private static final Pattern MARK = Pattern.compile("\\{thrown (\\d+)}");
    private static final String ABORTED = "Job aborted due to stage failure: ";
    private static final int MOST_REMEMBERED = 256;
    /** What Java code threw, on its way through the engine. */
    private static final TreeMap<Long, Throwable> THROWN = new TreeMap<>();

    private static final Properties CONDITIONS = conditions();
    private static long marks;

    private Errors() {}

    /** Written as {@code throw Errors.raise(e)}. */
    @SuppressWarnings("unchecked")
    public static <T extends Throwable> RuntimeException raise(Throwable thrown) throws T { throw (T) thrown; }
    public static RuntimeException raise(String condition, String message) { return raise(of(condition, message)); }

    public static RuntimeException unsupported(String feature) {
        return raise("UNSUPPORTED_FEATURE", "Sinter does not support " + feature + ".");
    }

    /** The SQLSTATE of a condition, or null. */
    public static String sqlState(String condition) {
        String facts = condition == null ? null : facts(condition);
        return facts == null ? null : facts.substring(0, 5);
    }

    /** The same error, as one that was found in a plan before it ran. */
    public static Throwable inAnalysis(Exception error) {
        boolean isVague = error.getClass() == SparkException.class
                && error.getCause() == null
                && sqlState(((SparkException) error).getCondition()) == null;
        return isVague ? new AnalysisException(((SparkException) error).getCondition(), error.getMessage()) : error;
    }

    static synchronized String remember(Throwable thrown) {
        THROWN.put(++marks, thrown);
        if (THROWN.size() > MOST_REMEMBERED) THROWN.pollFirstEntry();
        return thrown + " {thrown " + marks + "}";
    }

    private static synchronized Throwable recall(long mark) { return THROWN.get(mark); }

    static Throwable of(String condition, String message) {
        Throwable cause = null;
        for (Matcher mark = MARK.matcher(message); mark.find(); ) cause = recall(Long.parseLong(mark.group(1)));
        if (cause instanceof SparkThrowable known && known.getCondition() != null) return cause;
        if (cause instanceof SparkException
                && String.valueOf(cause.getMessage()).startsWith(ABORTED)) return cause;
        if (cause != null) return new SparkException(ABORTED + cause, cause);
        String text = "[" + condition + "] " + message, facts = Objects.requireNonNullElse(facts(condition), "");
        return switch (facts.substring(facts.indexOf(' ') + 1)) {
            case "analysis" -> new AnalysisException(condition, text);
            case "parse" -> new ParseException(condition, text);
            case "arithmetic" -> new SparkArithmeticException(condition, text);
            case "number" -> new SparkNumberFormatException(condition, text);
            case "time" -> new SparkDateTimeException(condition, text);
            case "index" -> new SparkArrayIndexOutOfBoundsException(condition, text);
            case "argument" -> new SparkIllegalArgumentException(condition, text);
            case "unsupported" -> new SparkUnsupportedOperationException(condition, text);
            case "runtime" -> new SparkRuntimeException(condition, text);
            default -> new SparkException(condition, text, null);
        };
    }

    private static String facts(String condition) {
        return CONDITIONS.getProperty(
                condition, CONDITIONS.getProperty(condition.split("\\.")[0]));
    }

    private static Properties conditions() {
        try (InputStream in = Errors.class.getResourceAsStream("conditions.properties")) {
            Properties conditions = new Properties();
            conditions.load(in);
            return conditions;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
