package dev.sinter.jdbc;

import dev.sinter.SparkThrowable;
import dev.sinter.sql.SparkSession;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Presents an object as a JDBC interface. A method that the object lacks throws {@link SQLFeatureNotSupportedException}. */
final class Facade implements InvocationHandler {
    /** An object whose other methods must not be called once it is closed. */
    interface Closing {
        boolean isClosed();
    }

    /** An object whose most frequent calls need no reflection. */
    interface Shortcuts extends Closing {
        Object NONE = new Object();

        /** Gives {@link #NONE} for any other call. */
        Object call(String method, Object[] arguments) throws SQLException;
    }

    private static final Set<String> AFTER_CLOSE = Set.of("close", "isClosed", "isValid", "cancel");
    private static final ClassValue<Map<Method, Target>> TARGETS = new ClassValue<>() {
        @Override protected Map<Method, Target> computeValue(Class<?> type) { return new ConcurrentHashMap<>(); }
    };

    /** The method is null if there is none. */
    private record Target(Method method, boolean needsOpen) {}

    private final Object object;
    private final Map<Method, Target> targets;

    private Facade(Object object) {
        this.object = object;
        targets = TARGETS.get(object.getClass());
    }

    static <T> T of(Class<T> type, Object object) {
        Facade facade = new Facade(object);
        InvocationHandler handler = object instanceof Shortcuts own ? facade.after(own) : facade;
        return type.cast(Proxy.newProxyInstance(Facade.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private InvocationHandler after(Shortcuts shortcuts) {
        return (proxy, method, arguments) -> {
            try {
                Object result = shortcuts.isClosed() ? Shortcuts.NONE : shortcuts.call(method.getName(), arguments);
                if (result != Shortcuts.NONE) return result;
            } catch (Exception e) {
                throw translate(e);
            }
            return invoke(proxy, method, arguments);
        };
    }

    static SQLException translate(Exception e) {
        return e instanceof SQLException own
                ? own
                : new SQLException(e.getMessage(), e instanceof SparkThrowable known ? known.getSqlState() : null, e);
    }

    @Override public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        Target target = targets.get(method);
        if (target == null) target = targets.computeIfAbsent(method, this::find);
        if (target.method == null) return common(proxy, method, arguments);
        if (target.needsOpen && ((Closing) object).isClosed())
            throw new SQLException("The " + method.getDeclaringClass().getSimpleName() + " is closed.", "08003");
        try {
            return target.method.invoke(object, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof Exception cause ? translate(cause) : e.getCause();
        }
    }

    private Target find(Method method) {
        try {
            Method own = object.getClass().getDeclaredMethod(method.getName(), method.getParameterTypes());
            own.setAccessible(true);
            return new Target(own, object instanceof Closing && !AFTER_CLOSE.contains(method.getName()));
        } catch (NoSuchMethodException e) {
            return new Target(null, false);
        }
    }

    private Object common(Object proxy, Method method, Object[] arguments) throws SQLException {
        return switch (method.getName()) {
            case "equals" -> proxy == arguments[0];
            case "hashCode", "toString" -> method.getName().equals("hashCode")
                    ? (Object) object.hashCode()
                    : object.toString();
            case "getWarnings", "clearWarnings" -> null;
            case "isWrapperFor" -> ((Class<?>) arguments[0]).isInstance(proxy)
                    || arguments[0] == SparkSession.class && object instanceof JdbcConnection;
            case "unwrap" -> {
                if (arguments[0] == SparkSession.class && object instanceof JdbcConnection connection)
                    yield connection.session;
                if (!((Class<?>) arguments[0]).isInstance(proxy))
                    throw new SQLException("This is no " + arguments[0] + ".");
                yield proxy;
            }
            default -> throw new SQLFeatureNotSupportedException(
                    "Sinter's driver has no " + method.getDeclaringClass().getSimpleName() + "." + method.getName()
                            + ".",
                    "0A000");
        };
    }
}
