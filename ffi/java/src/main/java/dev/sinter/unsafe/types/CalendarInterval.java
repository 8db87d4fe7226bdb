package dev.sinter.unsafe.types;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Objects;
import java.util.StringJoiner;

/** A value of the type {@code INTERVAL}. */
public final class CalendarInterval implements Serializable {
    public final int months, days;
    public final long microseconds;

    public CalendarInterval(int months, int days, long microseconds) {
        this.months = months;
        this.days = days;
        this.microseconds = microseconds;
    }

    @Override public int hashCode() { return Objects.hash(months, days, microseconds); }

    @Override public boolean equals(Object other) {
        return other instanceof CalendarInterval that
                && months == that.months
                && days == that.days
                && microseconds == that.microseconds;
    }

    @Override public String toString() {
        StringJoiner text = new StringJoiner(" ").setEmptyValue("0 seconds");
        long[] counts = {months / 12, months % 12, days, microseconds / 3_600_000_000L, microseconds / 60_000_000 % 60};
        String[] units = {"years", "months", "days", "hours", "minutes"};
        for (int i = 0; i < units.length; i++) {
            if (counts[i] != 0) text.add(counts[i] + " " + units[i]);
        }
        BigDecimal seconds = BigDecimal.valueOf(microseconds % 60_000_000, 6).stripTrailingZeros();
        if (seconds.signum() != 0) text.add(seconds.toPlainString() + " seconds");
        return text.toString();
    }
}
