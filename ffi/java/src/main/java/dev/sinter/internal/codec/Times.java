package dev.sinter.internal.codec;

import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;

/** Java's dates and times as days and microseconds. Old ones go by their fields, as the two calendars differ. */
public final class Times {
    private static final long MILLIS_AT_1901 = -2_177_452_800_000L;

    private Times() {}

    static Instant instant(long micros) {
        return Instant.ofEpochSecond(Math.floorDiv(micros, 1_000_000), Math.floorMod(micros, 1_000_000) * 1000L);
    }

    static Timestamp timestamp(long micros) {
        if (micros / 1000 >= MILLIS_AT_1901) return Timestamp.from(instant(micros));
        return Timestamp.valueOf(LocalDateTime.ofInstant(instant(micros), ZoneId.systemDefault()));
    }

    static long micros(Object value) {
        if (value instanceof Timestamp time) {
            return micros(
                    time.getTime() >= MILLIS_AT_1901
                            ? time.toInstant()
                            : time.toLocalDateTime()
                                    .atZone(ZoneId.systemDefault())
                                    .toInstant());
        }
        Instant instant = (Instant) value;
        return micros(instant.getEpochSecond(), instant.getNano());
    }

    static long micros(long seconds, int nanos) {
        return Math.addExact(Math.multiplyExact(seconds, 1_000_000), nanos / 1000);
    }

    static int days(Object value) {
        return Math.toIntExact(
                (value instanceof java.sql.Date date ? date.toLocalDate() : (LocalDate) value).toEpochDay());
    }
}
