package dev.sinter.sql.types;

import java.util.List;
import java.util.Objects;

/** Any number of values of one type. */
public final class ArrayType extends DataType {
    private final DataType elementType;
    private final boolean containsNull;

    public ArrayType(DataType elementType, boolean containsNull) {
        this.elementType = Objects.requireNonNull(elementType, "elementType");
        this.containsNull = containsNull;
    }

    public static ArrayType apply(DataType elementType) { return new ArrayType(elementType, true); }
    public DataType elementType() { return elementType; }
    public boolean containsNull() { return containsNull; }
    @Override public String typeName() { return "array"; }
    @Override public String simpleString() { return "array<" + elementType.simpleString() + ">"; }
    @Override public String sql() { return "ARRAY<" + elementType.sql() + ">"; }
    @Override public ArrayType asNullable() { return new ArrayType(elementType.asNullable(), true); }
    @Override public Object toWire() { return List.of("array", elementType, containsNull); }
    @Override public String toString() { return "ArrayType(" + elementType + "," + containsNull + ")"; }
}
