package dev.sinter.internal;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** JSON as maps, lists, strings, longs, doubles, booleans and nulls. The jar can depend on no library. */
public final class Json {
    private static final Pattern ATOM = Pattern.compile("true|false|null|-?\\d+(\\.\\d+)?([eE][-+]?\\d+)?");
    private final String text;
    private int at;

    private Json(String text) { this.text = text; }

    public static Object parse(String text) {
        Json parser = new Json(text);
        Object value = parser.value();
        if (!text.substring(parser.at).isBlank()) throw parser.malformed();
        return value;
    }

    @SuppressWarnings("unchecked")
    public static Map<String, Object> object(Object value) { return (Map<String, Object>) value; }

    /** An object of alternating keys and values. */
    public static Map<String, Object> of(Object... entries) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < entries.length; i += 2) map.put((String) entries[i], entries[i + 1]);
        return map;
    }

    public static String write(Object value) { return write(value, null); }
    public static String pretty(Object value) { return write(value, "\n"); }

    private static String write(Object value, String line) {
        if (value instanceof Map<?, ?> map) {
            String inner = line == null ? null : line + "  ";
            StringJoiner out = line == null
                    ? new StringJoiner(",", "{", "}")
                    : new StringJoiner("," + inner, "{" + inner, line + "}").setEmptyValue("{ }");
            map.forEach(
                    (key, item) -> out.add(write(key.toString()) + (line == null ? ":" : " : ") + write(item, inner)));
            return out.toString();
        }
        if (value instanceof List<?> items) {
            StringJoiner out = line == null
                    ? new StringJoiner(",", "[", "]")
                    : new StringJoiner(", ", "[ ", " ]").setEmptyValue("[ ]");
            items.forEach(item -> out.add(write(item, line)));
            return out.toString();
        }
        if (value == null || value instanceof Number || value instanceof Boolean) return String.valueOf(value);
        StringBuilder out = new StringBuilder("\"");
        for (char c : value.toString().toCharArray()) {
            int escape = "\"\\\b\f\n\r\t".indexOf(c);
            if (escape >= 0) out.append('\\').append("\"\\bfnrt".charAt(escape));
            else out.append(c < ' ' ? String.format("\\u%04X", (int) c) : c);
        }
        return out.append('"').toString();
    }

    private Object value() {
        if (take('"')) return string();
        if (take('[')) {
            List<Object> items = new ArrayList<>();
            while (!take(']')) {
                if (!items.isEmpty()) expect(',');
                items.add(value());
            }
            return items;
        }
        if (take('{')) {
            Map<String, Object> map = new LinkedHashMap<>();
            while (!take('}')) {
                if (!map.isEmpty()) expect(',');
                expect('"');
                String key = string();
                expect(':');
                map.put(key, value());
            }
            return map;
        }
        Matcher atom = ATOM.matcher(text).region(at, text.length());
        if (!atom.lookingAt()) throw malformed();
        at = atom.end();
        if (atom.group(1) != null || atom.group(2) != null) return Double.valueOf(atom.group());
        return switch (atom.group()) {
            case "null" -> null;
            case "true", "false" -> Boolean.valueOf(atom.group());
            default -> Long.valueOf(atom.group());
        };
    }

    private String string() {
        StringBuilder out = new StringBuilder();
        for (char c = next(); c != '"'; c = next()) {
            if (c == '\\') {
                c = next();
                int escape = "bfnrt".indexOf(c);
                if (c == 'u') c = (char) Integer.parseInt("" + next() + next() + next() + next(), 16);
                else if (escape >= 0) c = "\b\f\n\r\t".charAt(escape);
            }
            out.append(c);
        }
        return out.toString();
    }

    private char next() {
        if (at == text.length()) throw malformed();
        return text.charAt(at++);
    }

    private boolean take(char wanted) {
        while (at < text.length() && Character.isWhitespace(text.charAt(at))) at++;
        boolean isThere = at < text.length() && text.charAt(at) == wanted;
        if (isThere) at++;
        return isThere;
    }

    private void expect(char wanted) { if (!take(wanted)) throw malformed(); }

    private IllegalArgumentException malformed() {
        return new IllegalArgumentException("Malformed JSON at character " + at + ".");
    }
}
