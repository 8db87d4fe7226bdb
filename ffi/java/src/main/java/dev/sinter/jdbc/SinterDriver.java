package dev.sinter.jdbc;

import dev.sinter.SparkConf;
import dev.sinter.SparkContext;
import dev.sinter.sql.SparkSession;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.util.Properties;

/** The driver for {@code jdbc:sinter:}. Settings follow as {@code key=value;key=value}, or are the connection's properties. */
public final class SinterDriver implements java.sql.Driver {
    private static final String PREFIX = "jdbc:sinter:";

    static {
        try {
            DriverManager.registerDriver(new SinterDriver());
        } catch (SQLException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    /** Each connection is a session of its own, which {@code unwrap(SparkSession.class)} gives. */
    @Override public Connection connect(String url, Properties info) throws SQLException {
        if (!acceptsURL(url)) return null;
        SparkConf conf = new SparkConf().set("spark.sql.datetime.java8API.enabled", "false");
        if (info != null)
            info.stringPropertyNames().stream()
                    .filter(key -> key.contains("."))
                    .forEach(key -> conf.set(key, info.getProperty(key)));
        for (String setting : url.substring(PREFIX.length()).split(";")) {
            if (setting.isEmpty()) continue;
            if (!setting.contains("="))
                throw new SQLException("A setting in the URL must be key=value, but is " + setting + ".", "08001");
            conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        }
        try {
            return new JdbcConnection(url, new SparkSession(SparkContext.apart(conf))).facade;
        } catch (Exception e) {
            throw Facade.translate(e);
        }
    }

    @Override public boolean acceptsURL(String url) { return url != null && url.startsWith(PREFIX); }

    @Override public DriverPropertyInfo[] getPropertyInfo(String url, Properties info) {
        return new DriverPropertyInfo[0];
    }

    @Override public int getMajorVersion() { return 0; }
    @Override public int getMinorVersion() { return 1; }
    @Override public boolean jdbcCompliant() { return false; }

    @Override public java.util.logging.Logger getParentLogger() {
        return java.util.logging.Logger.getLogger("dev.sinter");
    }
}
