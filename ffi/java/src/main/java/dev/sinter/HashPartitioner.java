package dev.sinter;

/** Places a key by its {@code hashCode}. */
public class HashPartitioner extends Partitioner {
    private final int partitions;

    public HashPartitioner(int partitions) {
        if (partitions < 0)
            throw new IllegalArgumentException("The number of partitions cannot be " + partitions + ".");
        this.partitions = partitions;
    }

    @Override public int numPartitions() { return partitions; }

    @Override public int getPartition(Object key) {
        return key == null ? 0 : Math.floorMod(key.hashCode(), partitions);
    }

    @Override public boolean equals(Object other) {
        return other instanceof HashPartitioner that && partitions == that.partitions;
    }

    @Override public int hashCode() { return partitions; }
}
