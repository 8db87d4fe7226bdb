package dev.sinter.sql.catalyst.encoders;

import dev.sinter.sql.Encoder;
import dev.sinter.sql.Encoders;
import dev.sinter.sql.Row;
import dev.sinter.sql.types.StructType;

/** Another name for {@link Encoders#row}. */
public final class RowEncoder {
    private RowEncoder() {}
    public static Encoder<Row> encoderFor(StructType schema) { return Encoders.row(schema); }
}
