package dev.sinter.sql;

import dev.sinter.internal.Engine;
import dev.sinter.sql.api.java.UDF0;
import dev.sinter.sql.api.java.UDF1;
import dev.sinter.sql.api.java.UDF10;
import dev.sinter.sql.api.java.UDF2;
import dev.sinter.sql.api.java.UDF3;
import dev.sinter.sql.api.java.UDF4;
import dev.sinter.sql.api.java.UDF5;
import dev.sinter.sql.api.java.UDF6;
import dev.sinter.sql.api.java.UDF7;
import dev.sinter.sql.api.java.UDF8;
import dev.sinter.sql.api.java.UDF9;
import dev.sinter.sql.expressions.UserDefinedFunction;
import dev.sinter.sql.types.DataType;

/** Gives Java functions names in SQL. */
public final class UDFRegistration {
    private final Engine engine;

    UDFRegistration(Engine engine) { this.engine = engine; }

    public UserDefinedFunction register(String name, UserDefinedFunction udf) {
        engine.ask("session.register", name, udf);
        return udf.withName(name);
    }

    public void register(String name, UDF0<?> f, DataType returnType) { register(name, functions.udf(f, returnType)); }

    public void register(String name, UDF1<?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF2<?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF3<?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF4<?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF5<?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF6<?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF7<?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF8<?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF9<?, ?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }

    public void register(String name, UDF10<?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?> f, DataType returnType) {
        register(name, functions.udf(f, returnType));
    }
}
