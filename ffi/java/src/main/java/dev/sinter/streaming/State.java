package dev.sinter.streaming;

import dev.sinter.Option;

/** A key's state in {@code mapWithState}. */
public final class State<S> {
    private S value;
    private final boolean isTimingOut;

    /** For Sinter's own use. */
    public State(S value, boolean isTimingOut) {
        this.value = value;
        this.isTimingOut = isTimingOut;
    }

    public boolean exists() { return value != null; }
    public boolean isTimingOut() { return isTimingOut; }
    public Option<S> getOption() { return Option.apply(value); }
    public S get() { return getOption().get(); }
    public void remove() { update(null); }

    public void update(S newState) {
        if (isTimingOut) throw new IllegalArgumentException("A state that is timing out cannot be changed.");
        value = newState;
    }
}
