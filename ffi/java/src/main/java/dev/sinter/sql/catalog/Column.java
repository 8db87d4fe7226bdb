package dev.sinter.sql.catalog;

import java.io.Serializable;

/** A column of a table in the catalog. */
public record Column(
        String name,
        String description,
        String dataType,
        boolean nullable,
        boolean isPartition,
        boolean isBucket,
        boolean isCluster)
        implements Serializable {}
