package dev.sinter.sql.types;

import dev.sinter.Option;
import dev.sinter.internal.SqlText;
import java.io.Serializable;
import java.util.Objects;

/** A column, or a field of a struct. */
public record StructField(String name, DataType dataType, boolean nullable, Metadata metadata) implements Serializable {
    public StructField {
        Objects.requireNonNull(name, "name");
        Objects.requireNonNull(dataType, "dataType");
        if (metadata == null) metadata = Metadata.empty();
    }

    public static StructField apply(String name, DataType dataType, boolean nullable, Metadata metadata) {
        return new StructField(name, dataType, nullable, metadata);
    }

    public StructField withComment(String comment) {
        return new StructField(
                name,
                dataType,
                nullable,
                new MetadataBuilder()
                        .withMetadata(metadata)
                        .putString("comment", comment)
                        .build());
    }

    public Option<String> getComment() {
        return Option.apply(metadata.contains("comment") ? metadata.getString("comment") : null);
    }

    public String toDDL() { return describe(" "); }

    String describe(String separator) {
        String comment = getComment().isEmpty()
                ? ""
                : " COMMENT " + SqlText.string(getComment().get());
        return SqlText.nameIfNeeded(name) + separator + dataType.sql() + (nullable ? "" : " NOT NULL") + comment;
    }

    @Override public String toString() { return "StructField(" + name + "," + dataType + "," + nullable + ")"; }
}
