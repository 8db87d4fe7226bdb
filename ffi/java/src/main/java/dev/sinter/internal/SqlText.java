package dev.sinter.internal;

import java.util.List;
import java.util.stream.Collectors;

/** Users' text, as parts of SQL that stay text. */
public final class SqlText {
    private SqlText() {}
    public static String name(String name) { return "`" + name.replace("`", "``") + "`"; }
    public static String nameIfNeeded(String name) { return name.matches("[A-Za-z_]\\w*") ? name : name(name); }

    /** A name that may be qualified, such as {@code db.table}. */
    public static String path(String path) {
        return parts(path).stream().map(SqlText::name).collect(Collectors.joining("."));
    }

    public static List<String> parts(String path) {
        return ((List<?>) Native.library("parsePath", path))
                .stream().map(String.class::cast).toList();
    }

    public static String string(String text) { return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"; }
}
