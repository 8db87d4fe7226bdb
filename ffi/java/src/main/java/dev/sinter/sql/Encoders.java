package dev.sinter.sql;

import dev.sinter.Tuple2;
import dev.sinter.Tuple3;
import dev.sinter.Tuple4;
import dev.sinter.Tuple5;
import dev.sinter.internal.codec.Codec;
import dev.sinter.internal.codec.JavaTypes;
import dev.sinter.sql.types.StructType;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;

/** Makes encoders. */
public final class Encoders {
    private Encoders() {}
    public static Encoder<Boolean> BOOLEAN() { return bean(Boolean.class); }
    public static Encoder<Byte> BYTE() { return bean(Byte.class); }
    public static Encoder<Short> SHORT() { return bean(Short.class); }
    public static Encoder<Integer> INT() { return bean(Integer.class); }
    public static Encoder<Long> LONG() { return bean(Long.class); }
    public static Encoder<Float> FLOAT() { return bean(Float.class); }
    public static Encoder<Double> DOUBLE() { return bean(Double.class); }
    public static Encoder<String> STRING() { return bean(String.class); }
    public static Encoder<BigDecimal> DECIMAL() { return bean(BigDecimal.class); }
    public static Encoder<java.sql.Date> DATE() { return bean(java.sql.Date.class); }
    public static Encoder<LocalDate> LOCALDATE() { return bean(LocalDate.class); }
    public static Encoder<LocalDateTime> LOCALDATETIME() { return bean(LocalDateTime.class); }
    public static Encoder<Timestamp> TIMESTAMP() { return bean(Timestamp.class); }
    public static Encoder<Instant> INSTANT() { return bean(Instant.class); }
    public static Encoder<byte[]> BINARY() { return bean(byte[].class); }
    public static Encoder<java.time.Duration> DURATION() { return bean(java.time.Duration.class); }
    public static Encoder<Period> PERIOD() { return bean(Period.class); }
    public static Encoder<Row> row(StructType schema) { return Codec.rows(schema); }

    /** A bean's columns are its properties in the order of their names. A record's are its components. */
    public static <T> Encoder<T> bean(Class<T> beanClass) {
        return Codec.ofClass(beanClass, JavaTypes.dataType(beanClass));
    }

    /** One binary column. */
    public static <T> Encoder<T> javaSerialization(Class<T> type) { return Codec.serialized(type); }

    /** The same as {@link #javaSerialization}, so the class must be {@link Serializable}. */
    public static <T> Encoder<T> kryo(Class<T> type) { return Codec.serialized(type); }
    public static <A, B> Encoder<Tuple2<A, B>> tuple(Encoder<A> a, Encoder<B> b) { return Codec.tuple(a, b); }

    public static <A, B, C> Encoder<Tuple3<A, B, C>> tuple(Encoder<A> a, Encoder<B> b, Encoder<C> c) {
        return Codec.tuple(a, b, c);
    }

    public static <A, B, C, D> Encoder<Tuple4<A, B, C, D>> tuple(
            Encoder<A> a, Encoder<B> b, Encoder<C> c, Encoder<D> d) {
        return Codec.tuple(a, b, c, d);
    }

    public static <A, B, C, D, E> Encoder<Tuple5<A, B, C, D, E>> tuple(
            Encoder<A> a, Encoder<B> b, Encoder<C> c, Encoder<D> d, Encoder<E> e) {
        return Codec.tuple(a, b, c, d, e);
    }
}
