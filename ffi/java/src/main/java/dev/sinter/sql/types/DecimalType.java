package dev.sinter.sql.types;

import dev.sinter.internal.Errors;

/** An exact number of {@code precision} digits, {@code scale} of them after the point. */
public final class DecimalType extends FractionalType {
    private final int precision, scale;

    public DecimalType() { this(10, 0); }
    public DecimalType(int precision) { this(precision, 0); }

    public DecimalType(int precision, int scale) {
        if (precision > MAX_PRECISION()) {
            throw Errors.raise(
                    "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                    "A decimal has at most 38 digits, not " + precision + ".");
        }
        this.precision = precision;
        this.scale = scale;
    }

    public static DecimalType apply(int precision, int scale) { return new DecimalType(precision, scale); }
    public static DecimalType SYSTEM_DEFAULT() { return new DecimalType(38, 18); }
    public static DecimalType USER_DEFAULT() { return new DecimalType(); }
    public static int MAX_PRECISION() { return 38; }
    public static int MAX_SCALE() { return 38; }
    public int precision() { return precision; }
    public int scale() { return scale; }
    @Override public String typeName() { return "decimal(" + precision + "," + scale + ")"; }
    @Override public String toString() { return "DecimalType(" + precision + "," + scale + ")"; }
}
