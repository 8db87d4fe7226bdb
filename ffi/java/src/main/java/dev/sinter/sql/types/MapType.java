package dev.sinter.sql.types;

import java.util.List;
import java.util.Objects;

/** Keys of one type, each with a value of another. */
public final class MapType extends DataType {
    private final DataType keyType, valueType;
    private final boolean valueContainsNull;

    public MapType(DataType keyType, DataType valueType, boolean valueContainsNull) {
        this.keyType = Objects.requireNonNull(keyType, "keyType");
        this.valueType = Objects.requireNonNull(valueType, "valueType");
        this.valueContainsNull = valueContainsNull;
    }

    public static MapType apply(DataType keyType, DataType valueType) { return new MapType(keyType, valueType, true); }
    public DataType keyType() { return keyType; }
    public DataType valueType() { return valueType; }
    public boolean valueContainsNull() { return valueContainsNull; }
    @Override public String typeName() { return "map"; }

    @Override public String simpleString() {
        return "map<" + keyType.simpleString() + "," + valueType.simpleString() + ">";
    }

    @Override public String sql() { return "MAP<" + keyType.sql() + ", " + valueType.sql() + ">"; }
    @Override public MapType asNullable() { return new MapType(keyType.asNullable(), valueType.asNullable(), true); }
    @Override public Object toWire() { return List.of("map", keyType, valueType, valueContainsNull); }

    @Override public String toString() {
        return "MapType(" + keyType + "," + valueType + "," + valueContainsNull + ")";
    }
}
