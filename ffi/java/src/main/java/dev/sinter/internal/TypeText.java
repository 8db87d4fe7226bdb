package dev.sinter.internal;

import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.CharType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.DayTimeIntervalType;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.Metadata;
import dev.sinter.sql.types.StructField;
import dev.sinter.sql.types.StructType;
import dev.sinter.sql.types.VarcharType;
import dev.sinter.sql.types.YearMonthIntervalType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Data types as the engine sends them, as JSON and as trees. */
public final class TypeText {
    private static final List<DataType> CONSTANTS = List.of(
            DataTypes.StringType,
            DataTypes.IntegerType,
            DataTypes.LongType,
            DataTypes.DoubleType,
            DataTypes.BooleanType,
            DataTypes.DateType,
            DataTypes.TimestampType,
            DataTypes.TimestampNTZType,
            DataTypes.FloatType,
            DataTypes.ByteType,
            DataTypes.ShortType,
            DataTypes.BinaryType,
            DataTypes.NullType,
            DataTypes.CalendarIntervalType);

    private TypeText() {}

    /** The type without parameters that has this name, or null. */
    public static DataType constant(String name) {
        for (DataType type : CONSTANTS) {
            if (type.simpleString().equalsIgnoreCase(name) || type.typeName().equals(name)) return type;
        }
        return null;
    }

    public static DataType fromWire(Object value) {
        List<?> parts = (List<?>) value;
        return switch ((String) parts.get(0)) {
            case "array" -> new ArrayType(fromWire(parts.get(1)), number(parts, 2) != 0);
            case "map" -> new MapType(fromWire(parts.get(1)), fromWire(parts.get(2)), number(parts, 3) != 0);
            case "decimal" -> new DecimalType(number(parts, 1), number(parts, 2));
            case "char" -> new CharType(number(parts, 1));
            case "varchar" -> new VarcharType(number(parts, 1));
            case "months" -> new YearMonthIntervalType((byte) number(parts, 1), (byte) number(parts, 2));
            case "micros" -> new DayTimeIntervalType((byte) number(parts, 1), (byte) number(parts, 2));
            case "struct" -> {
                List<StructField> fields = new ArrayList<>();
                for (Object item : (List<?>) parts.get(1)) {
                    List<?> field = (List<?>) item;
                    fields.add(new StructField(
                            (String) field.get(0), fromWire(field.get(1)), number(field, 2) != 0, null));
                }
                yield StructType.apply(fields);
            }
            default -> Objects.requireNonNull(constant((String) parts.get(0)), (String) parts.get(0));
        };
    }

    public static Object toJson(DataType type) {
        if (type instanceof ArrayType array) {
            return Json.of(
                    "type", "array", "elementType", toJson(array.elementType()), "containsNull", array.containsNull());
        }
        if (type instanceof MapType map) {
            return Json.of(
                    "type",
                    "map",
                    "keyType",
                    toJson(map.keyType()),
                    "valueType",
                    toJson(map.valueType()),
                    "valueContainsNull",
                    map.valueContainsNull());
        }
        if (!(type instanceof StructType struct)) return type.typeName();
        return Json.of(
                "type",
                "struct",
                "fields",
                Arrays.stream(struct.fields())
                        .map(field -> Json.of(
                                "name",
                                field.name(),
                                "type",
                                toJson(field.dataType()),
                                "nullable",
                                field.nullable(),
                                "metadata",
                                Json.parse(field.metadata().json())))
                        .toList());
    }

    public static DataType fromJson(Object json) {
        if (json instanceof String name) return DataType.fromDDL(name);
        Map<String, Object> parts = Json.object(json);
        return switch (String.valueOf(parts.get("type"))) {
            case "array" -> new ArrayType(fromJson(parts.get("elementType")), (Boolean) parts.get("containsNull"));
            case "map" -> new MapType(fromJson(parts.get("keyType")), fromJson(parts.get("valueType")), (Boolean)
                    parts.get("valueContainsNull"));
            case "struct" -> StructType.apply(((List<?>) parts.get("fields"))
                    .stream()
                            .map(Json::object)
                            .map(field -> new StructField(
                                    (String) field.get("name"),
                                    fromJson(field.get("type")),
                                    (Boolean) field.getOrDefault("nullable", true),
                                    Metadata.fromJson(Json.write(field.getOrDefault("metadata", Map.of())))))
                            .toList());
            default -> throw Errors.raise("INVALID_JSON_DATA_TYPE", "This is no data type: " + Json.write(json));
        };
    }

    public static String tree(StructType schema, int depth) {
        StringBuilder out = new StringBuilder("root\n");
        branches(out, schema, " |", depth);
        return out.toString();
    }

    private static void branches(StringBuilder out, DataType type, String prefix, int depth) {
        if (depth == 0) return;
        if (type instanceof StructType struct) {
            for (StructField field : struct.fields()) {
                branch(out, field.name(), field.dataType(), " (nullable = " + field.nullable() + ")", prefix, depth);
            }
        } else if (type instanceof ArrayType array) {
            branch(
                    out,
                    "element",
                    array.elementType(),
                    " (containsNull = " + array.containsNull() + ")",
                    prefix,
                    depth);
        } else if (type instanceof MapType map) {
            branch(out, "key", map.keyType(), "", prefix, depth);
            branch(
                    out,
                    "value",
                    map.valueType(),
                    " (valueContainsNull = " + map.valueContainsNull() + ")",
                    prefix,
                    depth);
        }
    }

    private static void branch(StringBuilder out, String name, DataType type, String note, String prefix, int depth) {
        out.append(prefix)
                .append("-- ")
                .append(name)
                .append(": ")
                .append(type.typeName())
                .append(note)
                .append('\n');
        branches(out, type, prefix + "    |", depth - 1);
    }

    private static int number(List<?> parts, int position) { return ((Long) parts.get(position)).intValue(); }
}
