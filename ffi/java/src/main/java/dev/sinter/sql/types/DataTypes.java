package dev.sinter.sql.types;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;

/** The simple types, and factories of the others. */
public final class DataTypes {
    public static final DataType StringType = dev.sinter.sql.types.StringType.INSTANCE;
    public static final DataType BinaryType = dev.sinter.sql.types.BinaryType.INSTANCE;
    public static final DataType BooleanType = dev.sinter.sql.types.BooleanType.INSTANCE;
    public static final DataType DateType = dev.sinter.sql.types.DateType.INSTANCE;
    public static final DataType TimestampType = dev.sinter.sql.types.TimestampType.INSTANCE;
    public static final DataType TimestampNTZType = dev.sinter.sql.types.TimestampNTZType.INSTANCE;
    public static final DataType CalendarIntervalType = dev.sinter.sql.types.CalendarIntervalType.INSTANCE;
    public static final DataType DoubleType = dev.sinter.sql.types.DoubleType.INSTANCE;
    public static final DataType FloatType = dev.sinter.sql.types.FloatType.INSTANCE;
    public static final DataType ByteType = dev.sinter.sql.types.ByteType.INSTANCE;
    public static final DataType IntegerType = dev.sinter.sql.types.IntegerType.INSTANCE;
    public static final DataType LongType = dev.sinter.sql.types.LongType.INSTANCE;
    public static final DataType ShortType = dev.sinter.sql.types.ShortType.INSTANCE;
    public static final DataType NullType = dev.sinter.sql.types.NullType.INSTANCE;

    private DataTypes() {}
    public static ArrayType createArrayType(DataType elementType) { return new ArrayType(elementType, true); }

    public static ArrayType createArrayType(DataType elementType, boolean containsNull) {
        return new ArrayType(elementType, containsNull);
    }

    public static DecimalType createDecimalType() { return new DecimalType(); }
    public static DecimalType createDecimalType(int precision, int scale) { return new DecimalType(precision, scale); }

    public static DayTimeIntervalType createDayTimeIntervalType() {
        return new DayTimeIntervalType((byte) 0, (byte) 3);
    }

    public static DayTimeIntervalType createDayTimeIntervalType(byte start, byte end) {
        return new DayTimeIntervalType(start, end);
    }

    public static YearMonthIntervalType createYearMonthIntervalType() {
        return new YearMonthIntervalType((byte) 0, (byte) 1);
    }

    public static YearMonthIntervalType createYearMonthIntervalType(byte start, byte end) {
        return new YearMonthIntervalType(start, end);
    }

    public static MapType createMapType(DataType keyType, DataType valueType) {
        return new MapType(keyType, valueType, true);
    }

    public static MapType createMapType(DataType keyType, DataType valueType, boolean valueContainsNull) {
        return new MapType(keyType, valueType, valueContainsNull);
    }

    public static CharType createCharType(int length) { return new CharType(length); }
    public static VarcharType createVarcharType(int length) { return new VarcharType(length); }

    public static StructField createStructField(String name, DataType type, boolean nullable) {
        return new StructField(name, type, nullable, null);
    }

    public static StructField createStructField(String name, DataType type, boolean nullable, Metadata metadata) {
        return new StructField(name, type, nullable, metadata);
    }

    public static StructType createStructType(List<StructField> fields) {
        return createStructType(fields.toArray(new StructField[0]));
    }

    public static StructType createStructType(StructField[] fields) {
        StructType type = new StructType(fields);
        if (new HashSet<>(Arrays.asList(type.names())).size() < fields.length)
            throw new IllegalArgumentException("Two fields have one name.");
        return type;
    }
}
