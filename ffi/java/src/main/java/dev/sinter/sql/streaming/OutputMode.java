package dev.sinter.sql.streaming;

/** Which rows each batch of a stream gives. */
public enum OutputMode {
    Append,
    Update,
    Complete;

    public static OutputMode Append() { return Append; }
    public static OutputMode Update() { return Update; }
    public static OutputMode Complete() { return Complete; }
}
