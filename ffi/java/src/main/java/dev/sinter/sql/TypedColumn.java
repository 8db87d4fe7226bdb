package dev.sinter.sql;

import dev.sinter.internal.Expressions;
import dev.sinter.internal.codec.Codec;
import dev.sinter.sql.types.StructType;
import java.util.List;

/** A column with an encoder of its values. That of an {@link Aggregator} reads the objects of the Dataset that it is given to. */
public class TypedColumn<T, U> extends Column {
    /** Makes an expression over the columns that hold a Dataset's objects. */
    public interface Binder {
        Column bind(Codec<?> input, StructType schema, List<Column> columns);
    }

    private final Encoder<U> encoder;
    private final Binder binder;

    /** For Sinter's own use. */
    public TypedColumn(Column column, Encoder<U> encoder, Binder binder) {
        super(column.tree(), column.order());
        this.encoder = encoder;
        this.binder = binder;
    }

    public Encoder<U> encoder() { return encoder; }

    @Override public TypedColumn<T, U> name(String alias) {
        Binder named = binder == null
                ? null
                : (input, schema, columns) ->
                        binder.bind(input, schema, columns).name(alias);
        return new TypedColumn<>(super.name(alias), encoder, named);
    }

    static Column bind(Column column, Codec<?> input, StructType schema, int first) {
        if (!(column instanceof TypedColumn<?, ?> typed) || typed.binder == null) return column;
        return typed.binder.bind(input, schema, Expressions.positions(first, first + schema.length()));
    }
}
