package dev.sinter.sql.catalog;

import java.io.Serializable;

/** A table or a view in the catalog. */
public record Table(
        String name, String catalog, String[] namespace, String description, String tableType, boolean isTemporary)
        implements Serializable {
    public String database() { return namespace.length == 1 ? namespace[0] : null; }
}
