package dev.sinter.sql;

import java.io.Serializable;

/** Takes a stream's rows one by one. Each batch is one partition, and is given a fresh copy of the writer. */
public abstract class ForeachWriter<T> implements Serializable {
    /** Says whether it wants the rows. After a crash, an epoch may come again. */
    public abstract boolean open(long partitionId, long epochId);
    public abstract void process(T value);
    public abstract void close(Throwable errorOrNull);
}
