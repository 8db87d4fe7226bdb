package dev.sinter.internal;

import dev.sinter.internal.codec.JavaTypes;
import dev.sinter.internal.codec.Output;
import dev.sinter.internal.codec.ValueEncoders;
import dev.sinter.sql.types.ArrayType;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.MapType;
import dev.sinter.sql.types.StructType;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** Java values as constants in a query. Of containers, it takes only empty ones. */
public final class Literals {
    private Literals() {}

    public static Object toWire(Object given) {
        Object value =
                given instanceof Character ? given.toString() : given instanceof DataType type ? type.sql() : given;
        StructType schema = new StructType().add("literal", typeOf(value));
        Output out = new Output(32);
        ValueEncoders.single(schema, ValueEncoders.of(schema.apply(0).dataType()))
                .write(out, value);
        return List.of("literal", schema.apply(0).dataType(), out.take());
    }

    public static DataType typeOf(Object value) {
        if (value == null) return DataTypes.NullType;
        if (value instanceof BigDecimal number) {
            int scale = Math.max(number.scale(), 0);
            return new DecimalType(Math.max(number.precision() - number.scale() + scale, scale), scale);
        }
        DataType flat = JavaTypes.flat(value.getClass());
        if (flat != null) return flat;
        if (value instanceof Map) return new MapType(DataTypes.StringType, DataTypes.StringType, false);
        if (value instanceof Collection) return new ArrayType(DataTypes.NullType, false);
        if (value.getClass().isArray()) return JavaTypes.dataType(value.getClass());
        throw Errors.raise(
                "UNSUPPORTED_FEATURE.LITERAL_TYPE", "A " + value.getClass().getName() + " cannot be a literal.");
    }
}
