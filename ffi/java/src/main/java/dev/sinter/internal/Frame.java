package dev.sinter.internal;

import dev.sinter.sql.AnalysisException;
import dev.sinter.sql.types.StructType;
import java.util.List;

/** A native plan, with the schema of its rows. */
public record Frame(Engine engine, Engine.Handle handle, StructType schema) implements Wire.Value {
    /** The schema of a frame that can be analysed only within another. */
    private static final StructType CORRELATED = new StructType();

    public static Frame source(Engine engine, String operation, Object... arguments) {
        return make(engine, "source.".concat(operation), arguments);
    }

    public static Frame of(Engine engine, Object reply) {
        List<?> parts = (List<?>) Wire.decode((byte[]) reply);
        return new Frame(engine, new Engine.Handle((Long) parts.get(0)), (StructType) TypeText.fromWire(parts.get(1)));
    }

    public Frame then(String operation, Object... arguments) {
        try {
            return make(engine, "transform.".concat(operation), with(arguments));
        } catch (Exception e) {
            boolean isUnresolved = e instanceof AnalysisException error
                    && error.getCondition().matches("UNRESOLVED_COLUMN.*|CANNOT_RESOLVE_DATAFRAME_COLUMN");
            if (!isUnresolved
                    || schema != CORRELATED
                            && !Expressions.mentions(
                                    arguments, tree -> tree.get(0).equals("outer"))) throw e;
            return new Frame(engine, engine.open("correlated.".concat(operation), with(arguments)), CORRELATED);
        }
    }

    public Object act(String operation, Object... arguments) {
        return engine.run("action.".concat(operation), with(arguments));
    }

    @Override public Object toWire() { return handle; }

    private Object[] with(Object[] arguments) {
        Object[] all = new Object[arguments.length + 1];
        all[0] = handle;
        System.arraycopy(arguments, 0, all, 1, arguments.length);
        return all;
    }

    public static Frame make(Engine engine, String request, Object... arguments) {
        try (Operation operation = new Operation(engine)) {
            return of(engine, operation.send(request, arguments));
        } catch (Exception e) {
            throw Errors.raise(Errors.inAnalysis(e));
        }
    }
}
