package dev.sinter.sql.types;

import dev.sinter.internal.Json;
import dev.sinter.internal.Native;
import dev.sinter.internal.TypeText;
import dev.sinter.internal.Wire;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** The type of a column. Equal types are those that print the same, with the same metadata. */
public abstract class DataType implements Serializable, Wire.Value {
    DataType() {}

    /** Reads a type such as {@code ARRAY<INT>}, or a list of columns such as {@code a INT, b STRING}. */
    public static DataType fromDDL(String ddl) { return TypeText.fromWire(Native.library("parseType", ddl)); }
    public static DataType fromJson(String json) { return TypeText.fromJson(Json.parse(json)); }

    public abstract String typeName();

    public String simpleString() { return typeName(); }
    public String catalogString() { return simpleString(); }
    public String sql() { return simpleString().toUpperCase(Locale.ROOT); }
    public String json() { return Json.write(TypeText.toJson(this)); }
    public String prettyJson() { return Json.pretty(TypeText.toJson(this)); }
    public DataType asNullable() { return this; }

    /** Whether the two are equal, apart from what may be null and the case of names. */
    public boolean sameType(DataType other) { return catalogString().equalsIgnoreCase(other.catalogString()); }
    @Override public Object toWire() { return List.of(typeName()); }
    @Override public String toString() { return getClass().getSimpleName(); }
    @Override public int hashCode() { return toString().hashCode(); }

    @Override public boolean equals(Object other) {
        return other == this
                || other instanceof DataType type && TypeText.toJson(this).equals(TypeText.toJson(type));
    }

    /** Keeps {@code ==} true of the constants in {@link DataTypes}. */
    Object readResolve() { return Objects.requireNonNullElse(TypeText.constant(typeName()), this); }
}
