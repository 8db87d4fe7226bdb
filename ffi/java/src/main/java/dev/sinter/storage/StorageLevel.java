package dev.sinter.storage;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;

/** Where a persisted RDD is kept. There is one copy, whatever the replication. */
public final class StorageLevel implements Serializable {
    private static final Map<String, StorageLevel> NAMED = new HashMap<>();

    private final boolean useDisk, useMemory, useOffHeap, deserialized;
    private final int replication;

    private StorageLevel(
            boolean useDisk, boolean useMemory, boolean useOffHeap, boolean deserialized, int replication) {
        this.useDisk = useDisk;
        this.useMemory = useMemory;
        this.useOffHeap = useOffHeap;
        this.deserialized = deserialized;
        this.replication = replication;
    }

    public static StorageLevel NONE() { return fromString("NONE"); }
    public static StorageLevel DISK_ONLY() { return fromString("DISK_ONLY"); }
    public static StorageLevel DISK_ONLY_2() { return fromString("DISK_ONLY_2"); }
    public static StorageLevel DISK_ONLY_3() { return fromString("DISK_ONLY_3"); }
    public static StorageLevel MEMORY_ONLY() { return fromString("MEMORY_ONLY"); }
    public static StorageLevel MEMORY_ONLY_2() { return fromString("MEMORY_ONLY_2"); }
    public static StorageLevel MEMORY_ONLY_SER() { return fromString("MEMORY_ONLY_SER"); }
    public static StorageLevel MEMORY_ONLY_SER_2() { return fromString("MEMORY_ONLY_SER_2"); }
    public static StorageLevel MEMORY_AND_DISK() { return fromString("MEMORY_AND_DISK"); }
    public static StorageLevel MEMORY_AND_DISK_2() { return fromString("MEMORY_AND_DISK_2"); }
    public static StorageLevel MEMORY_AND_DISK_SER() { return fromString("MEMORY_AND_DISK_SER"); }
    public static StorageLevel MEMORY_AND_DISK_SER_2() { return fromString("MEMORY_AND_DISK_SER_2"); }
    public static StorageLevel OFF_HEAP() { return fromString("OFF_HEAP"); }

    public static StorageLevel fromString(String name) {
        if (!name.matches("NONE|OFF_HEAP|DISK_ONLY(_[23])?|MEMORY_(ONLY|AND_DISK)(_SER)?(_2)?"))
            throw new IllegalArgumentException("Invalid StorageLevel: " + name);
        boolean isOffHeap = name.equals("OFF_HEAP"), isOnHeap = name.startsWith("MEMORY");
        return apply(
                isOffHeap || name.contains("DISK"),
                isOffHeap || isOnHeap,
                isOffHeap,
                isOnHeap && !name.contains("SER"),
                name.endsWith("2") ? 2 : name.endsWith("3") ? 3 : 1);
    }

    public static StorageLevel apply(boolean useDisk, boolean useMemory, boolean deserialized, int replication) {
        return apply(useDisk, useMemory, false, deserialized, replication);
    }

    public static synchronized StorageLevel apply(
            boolean useDisk, boolean useMemory, boolean useOffHeap, boolean deserialized, int replication) {
        StorageLevel level = new StorageLevel(useDisk, useMemory, useOffHeap, deserialized, replication);
        return NAMED.computeIfAbsent(level.toString(), text -> level);
    }

    public boolean useDisk() { return useDisk; }
    public boolean useMemory() { return useMemory; }
    public boolean useOffHeap() { return useOffHeap; }
    public boolean deserialized() { return deserialized; }
    public int replication() { return replication; }
    public boolean isValid() { return (useMemory || useDisk) && replication > 0; }

    public String description() {
        return (useDisk ? "Disk " : "") + (useMemory ? useOffHeap ? "Memory (off heap) " : "Memory " : "")
                + (deserialized ? "Deserialized " : "Serialized ") + replication + "x Replicated";
    }

    @Override public String toString() {
        return "StorageLevel(" + (useDisk ? "disk, " : "") + (useMemory ? "memory, " : "")
                + (useOffHeap ? "offheap, " : "") + (deserialized ? "deserialized, " : "") + replication + " replicas)";
    }

    /** Equal levels are one object. */
    private Object readResolve() { return apply(useDisk, useMemory, useOffHeap, deserialized, replication); }
}
