package dev.sinter.internal.codec;

import dev.sinter.internal.Errors;
import dev.sinter.sql.types.StructType;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * A bean's properties in the order of their names, or a record's in their own. A whole object is read or written by one
 * method handle, which the JIT compiles as a unit.
 */
public record Bean(Class<?> type, List<Property> properties) {
    /** The setter is null if there is none. */
    public record Property(String name, Type type, Method getter, Method setter) {}

    private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    private static final ClassValue<Bean> KNOWN = new ClassValue<>() {
        @Override protected Bean computeValue(Class<?> type) {
            return new Bean(type, type.isRecord() ? components(type) : accessors(type));
        }
    };

    public static Bean of(Class<?> type) { return KNOWN.get(type); }

    /** Finds each property's column by its name. */
    RowDecoder decoder(StructType row) {
        List<Property> settable = properties.stream()
                .filter(property -> type.isRecord() || property.setter != null)
                .toList();
        List<FieldReader> fields = settable.stream()
                .map(property -> {
                    int index = position(row, property.name);
                    Decoder decoder =
                            Decoders.typed(property.type, row.apply(index).dataType(), property.name);
                    return FieldReader.of(
                            row, index, decoder, !JavaTypes.raw(property.type).isPrimitive());
                })
                .toList();
        MethodHandle read;
        try {
            read = type.isRecord() ? constructing(fields) : setting(settable, fields);
        } catch (ReflectiveOperationException e) {
            // As in Spark, a bean that is only written needs no constructor.
            return (bytes, start) -> {
                throw Errors.raise("ENCODER_NOT_FOUND", type.getName() + " cannot be made without arguments: " + e);
            };
        }
        return (bytes, start) -> {
            try {
                return read.invokeExact(bytes, start);
            } catch (Throwable e) {
                throw Errors.raise(e);
            }
        };
    }

    RowEncoder encoder(StructType row) {
        MethodHandle all =
                MethodHandles.empty(MethodType.methodType(void.class, Output.class, int.class, Object.class));
        try {
            MethodHandle write = LOOKUP.findVirtual(FieldWriter.class, "write", all.type());
            for (int i = row.length() - 1; i >= 0; i--) {
                String name = row.apply(i).name();
                Property property = properties.stream()
                        .filter(own -> own.name.equals(name))
                        .findAny()
                        .orElseThrow(ClassCastException::new);
                MethodHandle getter = LOOKUP.unreflect(opened(property.getter)).asType(MethodType.genericMethodType(1));
                MethodHandle field = write.bindTo(
                        FieldWriter.of(row, i, ValueEncoders.of(row.apply(i).dataType())));
                all = MethodHandles.foldArguments(all, MethodHandles.filterArguments(field, 2, getter));
            }
        } catch (ReflectiveOperationException e) {
            throw Errors.raise("ENCODER_NOT_FOUND", type.getName() + " cannot be read: " + e);
        }
        MethodHandle write = all;
        int size = FieldWriter.slotsSize(row);
        return (out, value) -> {
            try {
                write.invokeExact(out, out.reserve(size), value);
            } catch (Throwable e) {
                throw Errors.raise(e);
            }
        };
    }

    static int position(StructType row, String name) {
        List<String> names = List.of(row.names());
        int[] found = IntStream.range(0, names.size())
                .filter(i -> names.get(i).equalsIgnoreCase(name))
                .toArray();
        if (found.length == 1) return found[0];
        if (found.length > 1) throw Errors.raise("AMBIGUOUS_REFERENCE", "Several columns are named `" + name + "`.");
        throw Errors.raise(
                "UNRESOLVED_COLUMN.WITH_SUGGESTION", "There is no column `" + name + "`, only " + names + ".");
    }

    private MethodHandle constructing(List<FieldReader> fields) throws ReflectiveOperationException {
        Class<?>[] parameters = properties.stream()
                .map(property -> property.getter.getReturnType())
                .toArray(Class<?>[]::new);
        MethodHandle all = LOOKUP.unreflectConstructor(opened(type.getDeclaredConstructor(parameters)));
        all = MethodHandles.dropArguments(all.asType(all.type().generic()), fields.size(), byte[].class, int.class);
        for (int i = fields.size() - 1; i >= 0; i--) all = MethodHandles.foldArguments(all, i, reading(fields.get(i)));
        return all;
    }

    private MethodHandle setting(List<Property> settable, List<FieldReader> fields)
            throws ReflectiveOperationException {
        MethodHandle all =
                MethodHandles.dropArguments(MethodHandles.identity(Object.class), 1, byte[].class, int.class);
        for (int i = fields.size() - 1; i >= 0; i--) {
            MethodHandle setter = LOOKUP.unreflect(opened(settable.get(i).setter))
                    .asType(MethodType.methodType(void.class, Object.class, Object.class));
            all = MethodHandles.foldArguments(all, MethodHandles.collectArguments(setter, 1, reading(fields.get(i))));
        }
        MethodHandle constructor = LOOKUP.unreflectConstructor(opened(type.getDeclaredConstructor()));
        return MethodHandles.foldArguments(all, constructor.asType(MethodType.genericMethodType(0)));
    }

    private static MethodHandle reading(FieldReader field) throws ReflectiveOperationException {
        return LOOKUP.findVirtual(
                        FieldReader.class, "read", MethodType.methodType(Object.class, byte[].class, int.class))
                .bindTo(field);
    }

    private static <T extends java.lang.reflect.AccessibleObject> T opened(T member) {
        member.trySetAccessible();
        return member;
    }

    private static List<Property> components(Class<?> type) {
        return Arrays.stream(type.getRecordComponents())
                .map(part -> new Property(part.getName(), part.getGenericType(), part.getAccessor(), null))
                .toList();
    }

    private static List<Property> accessors(Class<?> type) {
        Map<String, Property> found = new TreeMap<>();
        for (Method getter : type.getMethods()) {
            int prefix = getter.getName().startsWith("get")
                    ? 3
                    : getter.getName().startsWith("is") && getter.getReturnType() == boolean.class ? 2 : 0;
            String suffix = getter.getName().substring(prefix);
            if (prefix == 0
                    || suffix.isEmpty()
                    || suffix.equals("Class")
                    || getter.getParameterCount() > 0
                    || getter.isBridge()
                    || getter.getReturnType() == void.class
                    || Modifier.isStatic(getter.getModifiers())) continue;
            boolean isAcronym = suffix.length() > 1
                    && Character.isUpperCase(suffix.charAt(1))
                    && Character.isUpperCase(suffix.charAt(0));
            String name = isAcronym ? suffix : Character.toLowerCase(suffix.charAt(0)) + suffix.substring(1);
            found.put(
                    name,
                    new Property(
                            name,
                            getter.getGenericReturnType(),
                            getter,
                            setter(type, "set" + suffix, getter.getReturnType())));
        }
        return List.copyOf(found.values());
    }

    private static Method setter(Class<?> type, String name, Class<?> parameter) {
        try {
            return type.getMethod(name, parameter);
        } catch (NoSuchMethodException e) {
            return null;
        }
    }
}
