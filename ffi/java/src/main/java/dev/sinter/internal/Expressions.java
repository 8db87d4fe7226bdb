package dev.sinter.internal;

import dev.sinter.internal.codec.Decoders;
import dev.sinter.internal.codec.FieldReader;
import dev.sinter.internal.codec.ValueEncoders;
import dev.sinter.sql.Column;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.StructType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The trees behind {@link Column}, which {@code expression.rs} reads. A tree is a list of its kind and its parts. */
public final class Expressions {
    private Expressions() {}
    public static Column node(Object... parts) { return new Column(Wire.list(parts), null); }

    public static Column literal(Object value) {
        if (value instanceof Column column) return column;
        if (value instanceof Map<?, ?> map && !map.isEmpty()) {
            return call(
                    "map",
                    map.entrySet().stream()
                            .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
                            .toArray());
        }
        boolean isArray = value instanceof Collection
                || value != null && value.getClass().isArray() && !(value instanceof byte[]);
        if (isArray && ValueEncoders.toArray(value).length > 0) return call("array", ValueEncoders.toArray(value));
        return new Column((List<?>) Literals.toWire(value), null);
    }

    public static Column position(int index) { return node("position", index); }

    public static List<Column> positions(int start, int end) {
        return IntStream.range(start, end).mapToObj(Expressions::position).toList();
    }

    /** The column of just this name, whatever characters it has. */
    public static Column exactly(String name) { return new Column(SqlText.name(name)); }

    /** Arguments that are not columns are literals. */
    public static Column call(String name, Object... arguments) {
        return call(name, Arrays.asList(arguments), false, null);
    }

    public static Column call(String name, List<?> arguments, boolean isDistinct, JavaFunction<?> function) {
        List<Column> columns = new ArrayList<>();
        for (Object argument : arguments) columns.add(literal(argument));
        return node("call", name, columns, isDistinct, null, function);
    }

    /** A call of a first argument and the rest. */
    public static Column variadic(String name, Object first, Object[] rest) {
        return call(name, prepend(first, rest), false, null);
    }

    public static <T> List<T> prepend(T first, T[] rest) {
        List<T> all = new ArrayList<>(rest.length + 1);
        all.add(first);
        Collections.addAll(all, rest);
        return all;
    }

    public static Column[] named(String first, String... rest) {
        return named(prepend(first, rest).toArray(new String[0]));
    }

    public static Column[] named(String[] names) {
        return Arrays.stream(names).map(Column::new).toArray(Column[]::new);
    }

    public static Column[] conformed(StructType actual, StructType wanted) {
        return Arrays.stream(wanted.fields())
                .map(field -> {
                    boolean isAbsent =
                            field.nullable() && Arrays.stream(actual.names()).noneMatch(field.name()::equalsIgnoreCase);
                    return (isAbsent ? literal(null) : exactly(field.name()))
                            .cast(field.dataType())
                            .name(field.name());
                })
                .toArray(Column[]::new);
    }

    public static List<Object> sortKeys(Column[] columns) {
        return Arrays.stream(columns)
                .<Object>map(column -> {
                    Column.Order order = Objects.requireNonNullElse(column.order(), new Column.Order(false, true));
                    return List.of(column.tree(), order.isDescending(), order.hasNullsFirst());
                })
                .toList();
    }

    /** Whether any tree within a request's argument passes the test. */
    public static boolean mentions(Object part, Predicate<List<?>> test) {
        if (part instanceof Column column) return test.test(column.tree()) || mentions(column.tree(), test);
        if (part instanceof Map<?, ?> map) return mentions(map.values(), test);
        if (part instanceof Object[] items) return mentions(Arrays.asList(items), test);
        return part instanceof Collection<?> items && items.stream().anyMatch(item -> mentions(item, test));
    }

    public static String describe(Object part) {
        if (!(part instanceof List<?> tree)) return String.valueOf(part);
        return switch ((String) tree.get(0)) {
            case "name", "sql" -> (String) tree.get(1);
            case "member" -> (String) tree.get(2);
            case "literal" -> String.valueOf(FieldReader.of(
                            new StructType().add("", (DataType) tree.get(1)),
                            0,
                            Decoders.generic((DataType) tree.get(1), false),
                            true)
                    .read((byte[]) tree.get(2), 0));
            case "call" -> ((List<?>) tree.get(2))
                    .stream().map(Object::toString).collect(Collectors.joining(", ", tree.get(1) + "(", ")"));
            case "alias" -> tree.get(1) + " AS "
                    + ((List<?>) tree.get(2)).stream().map(Object::toString).collect(Collectors.joining(", "));
            case "cast" -> "CAST(" + tree.get(1) + " AS " + ((DataType) tree.get(2)).sql() + ")";
            case "extract" -> tree.get(1) + "[" + tree.get(2) + "]";
            default -> tree.get(0) + "(...)";
        };
    }
}
