package dev.sinter.sql.catalog;

import java.io.Serializable;

/** A database in the catalog. */
public record Database(String name, String catalog, String description, String locationUri) implements Serializable {}
