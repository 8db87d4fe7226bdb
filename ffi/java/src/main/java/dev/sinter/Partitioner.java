package dev.sinter;

import java.io.Serializable;

/** Says which partition each key belongs in. */
public abstract class Partitioner implements Serializable {
    public abstract int numPartitions();
    public abstract int getPartition(Object key);
}
