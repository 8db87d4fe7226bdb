package dev.sinter.api.java;

import dev.sinter.storage.StorageLevel;

/** The levels of {@link StorageLevel}, as constants. */
public final class StorageLevels {
    public static final StorageLevel NONE = StorageLevel.NONE(), OFF_HEAP = StorageLevel.OFF_HEAP();
    public static final StorageLevel DISK_ONLY = StorageLevel.DISK_ONLY(), DISK_ONLY_2 = StorageLevel.DISK_ONLY_2();
    public static final StorageLevel MEMORY_ONLY = StorageLevel.MEMORY_ONLY(),
            MEMORY_ONLY_2 = StorageLevel.MEMORY_ONLY_2();
    public static final StorageLevel MEMORY_ONLY_SER = StorageLevel.MEMORY_ONLY_SER(),
            MEMORY_ONLY_SER_2 = StorageLevel.MEMORY_ONLY_SER_2();
    public static final StorageLevel MEMORY_AND_DISK = StorageLevel.MEMORY_AND_DISK(),
            MEMORY_AND_DISK_2 = StorageLevel.MEMORY_AND_DISK_2();
    public static final StorageLevel MEMORY_AND_DISK_SER = StorageLevel.MEMORY_AND_DISK_SER(),
            MEMORY_AND_DISK_SER_2 = StorageLevel.MEMORY_AND_DISK_SER_2();

    private StorageLevels() {}
}
