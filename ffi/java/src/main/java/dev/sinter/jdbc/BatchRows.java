package dev.sinter.jdbc;

import dev.sinter.internal.Literals;
import dev.sinter.internal.codec.JavaTypes;
import dev.sinter.sql.Dataset;
import dev.sinter.sql.Row;
import dev.sinter.sql.RowFactory;
import dev.sinter.sql.SparkSession;
import dev.sinter.sql.types.DataType;
import dev.sinter.sql.types.DataTypes;
import dev.sinter.sql.types.DecimalType;
import dev.sinter.sql.types.StructType;
import java.math.BigDecimal;
import java.util.List;

/** The parameters of a batch, as a table. */
final class BatchRows {
    private static final int MOST_DIGITS = 38;

    private BatchRows() {}

    /** Null unless each column has one simple type that holds all its values. */
    static Dataset<Row> of(SparkSession session, List<Object[]> rows) {
        int width = rows.get(0).length;
        if (width == 0 || rows.stream().anyMatch(row -> row.length != width)) return null;
        StructType schema = new StructType();
        for (int column = 0; column < width; column++) {
            DataType type = DataTypes.NullType;
            for (Object[] row : rows) {
                if (row[column] != null) type = wider(type, row[column]);
                if (type == null) return null;
            }
            schema = schema.add("_" + column, type);
        }
        return session.createDataFrame(rows.stream().map(RowFactory::create).toList(), schema);
    }

    private static DataType wider(DataType type, Object value) {
        DataType own = value instanceof BigDecimal ? Literals.typeOf(value) : JavaTypes.flat(value.getClass());
        if (type == DataTypes.NullType || type.equals(own)) return own;
        if (!(type instanceof DecimalType a && own instanceof DecimalType b)) return null;
        int scale = Math.max(a.scale(), b.scale());
        int precision = scale + Math.max(a.precision() - a.scale(), b.precision() - b.scale());
        return precision <= MOST_DIGITS ? new DecimalType(precision, scale) : null;
    }
}
