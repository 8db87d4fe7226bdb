package dev.sinter.internal;

/** Java code that the engine calls. The numbers are also in {@code vm.rs}. */
public interface Callback {
    int BIND = 0, APPLY = 1, PREPARE = 2, OPEN = 3, NEXT = 4, CLOSE = 5, DESCRIBE = 6, SERIALIZE = 7;

    Object call(int action, byte[] payload) throws Exception;
}
