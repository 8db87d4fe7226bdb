package dev.sinter.internal;

import java.lang.ref.Reference;
import java.nio.charset.StandardCharsets;

/** The one native method, and the three methods that native code calls. */
public final class Native {
    private static final String VERSION = "0.1.0";
    private static volatile boolean isReady;

    private Native() {}

    /** Sends a request that belongs to no session. */
    public static Object library(String operation, Object... arguments) {
        return Wire.decode((byte[]) send(null, null, "library.".concat(operation), arguments));
    }

    public static Object send(Long session, Object cancellation, String operation, Object[] arguments) {
        if (!isReady) start();
        Wire request = new Wire().add(session).add(cancellation).add(operation);
        for (Object argument : arguments) request.add(argument);
        try {
            return call(request.bytes(), request.objects());
        } finally {
            Reference.reachabilityFence(request);
        }
    }

    private static synchronized void start() {
        Loader.load();
        Object version = Wire.decode((byte[])
                call(new Wire().add(null).add(null).add("library.version").bytes(), null));
        if (!VERSION.equals(version)) {
            throw new UnsatisfiedLinkError(
                    "The jar is of Sinter " + VERSION + ", but the native library is of " + version + ".");
        }
        isReady = true;
    }

    private static native Object call(byte[] request, Object[] objects);

    private static Object invoke(Object callback, int action, byte[] payload, boolean wantsBytes) throws Exception {
        Object result = ((Callback) callback).call(action, payload);
        return wantsBytes ? (byte[]) result : result;
    }

    private static byte[] describe(Throwable thrown) {
        return Errors.remember(thrown).getBytes(StandardCharsets.UTF_8);
    }

    private static void fail(byte[] condition, byte[] message) throws Throwable {
        if (condition == null || message == null)
            throw new OutOfMemoryError("There is no room for the text of an error.");
        throw Errors.of(new String(condition, StandardCharsets.UTF_8), new String(message, StandardCharsets.UTF_8));
    }
}
