package dev.sinter.sql.catalyst.parser;

import dev.sinter.sql.AnalysisException;

/** SQL text that is not well formed. */
public class ParseException extends AnalysisException {
    public ParseException(String condition, String message) { super(condition, message); }
}
