package dev.sinter.sql;

import dev.sinter.internal.Errors;
import dev.sinter.internal.Expressions;
import dev.sinter.internal.Wire;
import dev.sinter.sql.expressions.Window;
import dev.sinter.sql.expressions.WindowSpec;
import dev.sinter.sql.types.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.StreamSupport;

/** An expression over a Dataset's columns. Where a method takes an {@code Object}, all but a Column is a literal. */
public class Column implements Wire.Value {
    /** How a column sorts. */
    public record Order(boolean isDescending, boolean hasNullsFirst) {}

    private final List<?> tree;
    private final Order order;

    public Column(String name) { this(Wire.list("name", name), null); }

    /** For Sinter's own use. */
    public Column(List<?> tree, Order order) {
        this.tree = tree;
        this.order = order;
    }

    public Column plus(Object other) { return call("+", other); }
    public Column minus(Object other) { return call("-", other); }
    public Column multiply(Object other) { return call("*", other); }

    public Column divide(Object other) {
        return call("/", other);
    }

    public Column mod(Object other) { return call("%", other); }
    public Column equalTo(Object other) { return call("=", other); }
    public Column notEqual(Object other) { return functions.not(equalTo(other)); }
    public Column eqNullSafe(Object other) { return call("<=>", other); }
    public Column gt(Object other) { return call(">", other); }
    public Column lt(Object other) { return call("<", other); }
    public Column geq(Object other) { return call(">=", other); }
    public Column leq(Object other) { return call("<=", other); }
    public Column and(Column other) { return call("and", other); }
    public Column or(Column other) { return call("or", other); }
    public Column bitwiseAND(Object other) { return call("&", other); }
    public Column bitwiseOR(Object other) { return call("|", other); }
    public Column bitwiseXOR(Object other) { return call("^", other); }
    public Column between(Object lowerBound, Object upperBound) { return geq(lowerBound).and(leq(upperBound)); }
    public Column isNull() { return Expressions.call("isnull", this); }
    public Column isNotNull() { return Expressions.call("isnotnull", this); }
    public Column isNaN() { return Expressions.call("isnan", this); }
    public Column isin(Object... list) { return Expressions.variadic("in", this, list); }
    public Column like(String pattern) { return call("like", pattern); }
    public Column rlike(String pattern) { return call("rlike", pattern); }
    public Column ilike(String pattern) { return call("ilike", pattern); }
    public Column contains(Object other) { return call("contains", other); }
    public Column startsWith(Column other) { return call("startswith", other); }
    public Column startsWith(String literal) { return call("startswith", literal); }
    public Column endsWith(Column other) { return call("endswith", other); }
    public Column endsWith(String literal) { return call("endswith", literal); }
    public Column substr(Column startPos, Column len) { return Expressions.call("substr", this, startPos, len); }
    public Column substr(int startPos, int len) { return Expressions.call("substr", this, startPos, len); }

    public Column isInCollection(Iterable<?> values) {
        return isin(StreamSupport.stream(values.spliterator(), false).toArray());
    }

    /** Whether the value, or the fields of a {@code struct}, are among a subquery's rows. */
    public Column isin(Dataset<?> rows) {
        return Expressions.node("in", isCall("struct") ? tree.get(2) : List.of(this), rows.frame());
    }

    public Column apply(Object extraction) {
        return Expressions.node("extract", this, Expressions.literal(extraction));
    }

    public Column getItem(Object key) { return apply(key); }
    public Column getField(String fieldName) { return apply(fieldName); }

    public Column withField(String fieldName, Column value) {
        return Expressions.node("update", this, fieldName, value);
    }

    public Column dropFields(String... fieldNames) {
        Column column = this;
        for (String name : fieldNames) column = Expressions.node("update", column, name, null);
        return column;
    }

    public Column when(Column condition, Object value) { return extendCase("when", condition, value); }
    public Column otherwise(Object value) { return extendCase("otherwise", value); }
    public Column name(String alias) { return as(new String[] {alias}); }
    public Column alias(String alias) { return name(alias); }
    public Column as(String alias) { return name(alias); }
    public Column as(String[] aliases) { return Expressions.node("alias", this, List.of(aliases)); }
    public <U> TypedColumn<Object, U> as(Encoder<U> encoder) { return new TypedColumn<>(this, encoder, null); }
    public Column cast(DataType to) { return Expressions.node("cast", this, to, false); }
    public Column cast(String to) { return cast(DataType.fromDDL(to)); }
    public Column try_cast(DataType to) { return Expressions.node("cast", this, to, true); }
    public Column try_cast(String to) { return try_cast(DataType.fromDDL(to)); }
    public Column asc() { return asc_nulls_first(); }
    public Column asc_nulls_first() { return new Column(tree, new Order(false, true)); }
    public Column asc_nulls_last() { return new Column(tree, new Order(false, false)); }
    public Column desc() { return desc_nulls_last(); }
    public Column desc_nulls_first() { return new Column(tree, new Order(true, true)); }
    public Column desc_nulls_last() { return new Column(tree, new Order(true, false)); }
    public Column over() { return over(Window.partitionBy(new Column[0])); }
    public Column over(WindowSpec window) { return window.applyTo(this); }

    /** Lets a subquery or the right side of a lateral join mention a column of the query around it. */
    public Column outer() { return Expressions.node("outer", this); }
    public Column transform(java.util.function.Function<Column, Column> function) { return function.apply(this); }
    public void explain(boolean extended) { System.out.println(this); }

    /** For Sinter's own use. */
    public List<?> tree() { return tree; }

    /** Null unless a method such as {@link #desc} made this column. */
    public Order order() { return order; }

    @Override public Object toWire() {
        if (order != null)
            throw Errors.raise("UNSUPPORTED_EXPR_FOR_OPERATOR", "`" + this + "` is a sort order, which has no value.");
        return tree;
    }

    @Override public int hashCode() { return toString().hashCode(); }

    @Override public boolean equals(Object other) {
        return other instanceof Column column && toString().equals(column.toString());
    }

    @Override public String toString() {
        String text = Expressions.describe(tree);
        return order == null
                ? text
                : text
                        + (order.isDescending ? " DESC" : " ASC")
                        + (order.hasNullsFirst ? " NULLS FIRST" : " NULLS LAST");
    }

    boolean isCall(String name) { return tree.get(0).equals("call") && tree.get(1).equals(name); }
    private Column call(String function, Object other) { return Expressions.call(function, this, other); }

    private Column extendCase(String method, Object... more) {
        if (!isCall("when") || ((List<?>) tree.get(2)).size() % 2 != 0) {
            throw new IllegalArgumentException(
                    method + "() can follow only when(), and nothing can follow otherwise().");
        }
        List<Object> arguments = new ArrayList<>((List<?>) tree.get(2));
        Collections.addAll(arguments, more);
        return Expressions.call("when", arguments, false, null);
    }
}
