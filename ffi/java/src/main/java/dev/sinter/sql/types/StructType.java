package dev.sinter.sql.types;

import dev.sinter.Option;
import dev.sinter.SparkIllegalArgumentException;
import dev.sinter.internal.Errors;
import dev.sinter.internal.TypeText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Named fields in an order: a schema, or a value within one. */
public final class StructType extends DataType {
    private final StructField[] fields;
    private transient volatile Map<String, Integer> positions;

    public StructType() { this(new StructField[0]); }
    public StructType(StructField[] fields) { this.fields = fields.clone(); }

    public static StructType apply(List<StructField> fields) {
        return new StructType(fields.toArray(new StructField[0]));
    }

    public static StructType fromDDL(String ddl) {
        if (DataType.fromDDL(ddl) instanceof StructType struct) return struct;
        throw Errors.raise("INVALID_SCHEMA.NON_STRUCT_TYPE", "A schema must list columns, but is " + ddl + ".");
    }

    public StructType add(StructField field) {
        StructField[] longer = Arrays.copyOf(fields, fields.length + 1);
        longer[fields.length] = field;
        return new StructType(longer);
    }

    public StructType add(String name, DataType type) { return add(name, type, true); }

    public StructType add(String name, DataType type, boolean nullable) {
        return add(name, type, nullable, Metadata.empty());
    }

    public StructType add(String name, DataType type, boolean nullable, Metadata metadata) {
        return add(new StructField(name, type, nullable, metadata));
    }

    public StructType add(String name, DataType type, boolean nullable, String comment) {
        return add(new StructField(name, type, nullable, null).withComment(comment));
    }

    public StructType add(String name, String type) { return add(name, type, true); }

    public StructType add(String name, String type, boolean nullable) {
        return add(name, DataType.fromDDL(type), nullable);
    }

    public StructType add(String name, String type, boolean nullable, Metadata metadata) {
        return add(name, DataType.fromDDL(type), nullable, metadata);
    }

    public StructType add(String name, String type, boolean nullable, String comment) {
        return add(name, DataType.fromDDL(type), nullable, comment);
    }

    /** As in Spark, it is not a copy: programs index it for each value. */
    public StructField[] fields() { return fields; }

    public String[] names() { return fieldNames(); }
    public int length() { return fields.length; }
    public int size() { return fields.length; }
    public boolean isEmpty() { return fields.length == 0; }
    public boolean nonEmpty() { return fields.length > 0; }
    public boolean contains(Object field) { return Arrays.asList(fields).contains(field); }
    public StructField head() { return fields[0]; }
    public StructField last() { return fields[fields.length - 1]; }
    public StructField apply(int position) { return fields[position]; }
    public StructField apply(String name) { return fields[fieldIndex(name)]; }
    public Option<Object> getFieldIndex(String name) { return Option.apply(positions().get(name)); }

    public String[] fieldNames() {
        String[] names = new String[fields.length];
        for (int i = 0; i < names.length; i++) names[i] = fields[i].name();
        return names;
    }

    public int fieldIndex(String name) {
        Integer position = positions().get(name);
        if (position != null) return position;
        String message =
                "[FIELD_NOT_FOUND] There is no field `" + name + "`, only " + String.join(", ", fieldNames()) + ".";
        throw new SparkIllegalArgumentException("FIELD_NOT_FOUND", message);
    }

    public String toDDL() { return joined(StructField::toDDL, ","); }
    public String treeString() { return treeString(Integer.MAX_VALUE); }
    public String treeString(int maxDepth) { return TypeText.tree(this, maxDepth > 0 ? maxDepth : Integer.MAX_VALUE); }
    public void printTreeString() { System.out.println(treeString()); }
    @Override public String typeName() { return "struct"; }

    @Override public String simpleString() {
        return "struct<" + joined(field -> field.name() + ":" + field.dataType().simpleString(), ",") + ">";
    }

    @Override public String sql() { return "STRUCT<" + joined(field -> field.describe(": "), ", ") + ">"; }
    @Override public String toString() { return "StructType(" + joined(StructField::toString, ",") + ")"; }

    @Override public StructType asNullable() {
        return apply(Arrays.stream(fields)
                .map(f -> new StructField(f.name(), f.dataType().asNullable(), true, f.metadata()))
                .toList());
    }

    @Override public Object toWire() {
        List<Object> parts = new ArrayList<>();
        for (StructField field : fields) parts.add(List.of(field.name(), field.dataType(), field.nullable()));
        return List.of("struct", parts);
    }

    private String joined(java.util.function.Function<StructField, String> text, String separator) {
        return Arrays.stream(fields).map(text).collect(Collectors.joining(separator));
    }

    private Map<String, Integer> positions() {
        if (positions == null) {
            Map<String, Integer> found = new HashMap<>();
            for (int i = 0; i < fields.length; i++) found.put(fields[i].name(), i);
            positions = found;
        }
        return positions;
    }
}
