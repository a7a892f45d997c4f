package drydock.probe;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;

/** Short descriptions of values, with no identity hashes, made without any toString of the project. */
final class Render {
    private static final int LENGTH = 200;
    private static final int TEXT = 120;
    private static final int ITEMS = 8;
    private static final int DEPTH = 2;
    private static final int FIELDS = 30;
    private static final int SORTED = 1000;
    /** The JDK's classes whose toString is short, stable and free of effects, besides numbers. */
    private static final String[] PLAIN = {
        "java.lang.Boolean", "java.lang.Class", "java.time.", "java.util.Locale", "java.util.UUID", "java.util.BitSet",
        "java.util.Currency", "java.util.regex.Pattern", "java.io.File", "java.net.URI", "java.net.URL", "sun.nio.fs.UnixPath",
        "sun.nio.cs.",
    };

    private Render() {}

    /** Takes names and values in turn. The fields of `this` are given one by one, so that a change shows which. */
    static Map<String, String> variables(List<Object> pairs) {
        Map<String, String> found = new LinkedHashMap<>();
        for (int i = 0; i + 1 < pairs.size(); i += 2) {
            if (!pairs.get(i).equals("this")) {
                found.put((String) pairs.get(i), show(pairs.get(i + 1)));
                continue;
            }
            for (Map.Entry<String, Object> field : fields(pairs.get(i + 1)).entrySet()) {
                found.put("this." + field.getKey(), show(field.getValue()));
            }
        }
        return found;
    }

    static String show(Object value) {
        return show(value, DEPTH);
    }

    private static String show(Object value, int depth) {
        String text;
        try {
            text = value == null ? "null" : describe(value, depth);
        } catch (RuntimeException e) {
            text = "<" + name(value.getClass()) + ">";
        }
        return text.length() <= LENGTH ? text : text.substring(0, LENGTH) + "...";
    }

    private static String describe(Object value, int depth) {
        Class<?> type = value.getClass();
        if (value instanceof Enum) {
            return ((Enum<?>) value).name();
        }
        if (type.isArray()) {
            List<String> items = new ArrayList<>();
            for (int i = 0; depth > 0 && i < Math.min(Array.getLength(value), ITEMS); i++) {
                items.add(show(Array.get(value, i), depth - 1));
            }
            return listing("[", items, Array.getLength(value), "]");
        }
        if (value instanceof Throwable) {
            String message = ((Throwable) value).getMessage();
            return name(type) + "(" + (message == null ? "" : quote(message, '"')) + ")";
        }
        if (type.getClassLoader() == null) {
            return ofJdk(value, depth);
        }
        List<String> items = new ArrayList<>();
        Map<String, Object> fields = depth > 0 ? fields(value) : Collections.<String, Object>emptyMap();
        for (Map.Entry<String, Object> field : fields.entrySet()) {
            if (items.size() < ITEMS) {
                items.add(field.getKey() + "=" + show(field.getValue(), depth - 1));
            }
        }
        return items.isEmpty() ? "<" + name(type) + ">" : name(type) + listing("(", items, fields.size(), ")");
    }

    private static String ofJdk(Object value, int depth) {
        if (value instanceof CharSequence) {
            return quote((CharSequence) value, '"');
        }
        if (value instanceof Character) {
            return quote(value.toString(), '\'');
        }
        if (value instanceof Date) {
            return "Date(" + ((Date) value).getTime() + ")";
        }
        if (value instanceof Collection) {
            boolean hashed = value instanceof Set && !(value instanceof SortedSet || value instanceof LinkedHashSet);
            return collection("[", (Collection<?>) value, hashed, depth, "]");
        }
        if (value instanceof Map) {
            boolean hashed = !(value instanceof SortedMap || value instanceof LinkedHashMap);
            return collection("{", ((Map<?, ?>) value).entrySet(), hashed, depth, "}");
        }
        if (value instanceof Map.Entry) {
            Map.Entry<?, ?> entry = (Map.Entry<?, ?>) value;
            return show(entry.getKey(), depth) + "=" + show(entry.getValue(), depth);
        }
        String type = value.getClass().getName();
        boolean plain = value instanceof Number;
        for (String known : PLAIN) {
            plain |= known.endsWith(".") ? type.startsWith(known) : type.equals(known);
        }
        String text = plain ? value.toString() : "";
        return plain && !text.startsWith(type + "@") ? text : "<" + name(value.getClass()) + ">";
    }

    /** The order of a hashed collection may follow identity hashes, so it is sorted. */
    private static String collection(String open, Collection<?> all, boolean hashed, int depth, String close) {
        int size = all.size();
        int wanted = depth <= 0 || hashed && size > SORTED ? 0 : hashed ? size : ITEMS;
        List<String> items = new ArrayList<>();
        for (Object item : wanted == 0 ? Collections.emptyList() : all) {
            items.add(show(item, depth - 1));
            if (items.size() == wanted) {
                break;
            }
        }
        if (hashed) {
            Collections.sort(items);
        }
        return listing(open, items.subList(0, Math.min(items.size(), ITEMS)), size, close);
    }

    private static String listing(String open, List<String> items, int size, String close) {
        StringBuilder text = new StringBuilder();
        for (String item : items) {
            text.append(", ").append(item);
        }
        if (items.size() < size) {
            text.append(", ... ").append(size).append(" in all");
        }
        return open + text.substring(Math.min(2, text.length())) + close;
    }

    private static String quote(CharSequence text, char mark) {
        String shown = text.subSequence(0, Math.min(text.length(), TEXT)).toString().replace("\\", "\\\\");
        shown = shown.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t").replace("" + mark, "\\" + mark);
        return mark + shown + mark + (text.length() > TEXT ? "... (" + text.length() + " long)" : "");
    }

    /** Generated classes, such as lambdas, proxies and mocks, have names that change from run to run. */
    private static String name(Class<?> type) {
        String name = type.getName().substring(type.getName().lastIndexOf('.') + 1);
        return name.contains("$$Lambda") ? "lambda" : name.replaceFirst("(\\$\\$|\\$Mockito|(?<=\\$Proxy)).*", "");
    }

    /** The instance fields that the project's own classes give an object. */
    private static Map<String, Object> fields(Object value) {
        Map<String, Object> fields = new LinkedHashMap<>();
        try {
            for (Class<?> type = value.getClass(); Agent.origin(type.getProtectionDomain()) != null; type = type.getSuperclass()) {
                for (Field field : type.getDeclaredFields()) {
                    if (!Modifier.isStatic(field.getModifiers()) && !field.getName().contains("$")
                            && fields.size() < FIELDS && !fields.containsKey(field.getName())) {
                        field.setAccessible(true);
                        fields.put(field.getName(), field.get(value));
                    }
                }
            }
        } catch (IllegalAccessException | RuntimeException | LinkageError e) {
            // A module or a security manager keeps the rest to itself.
        }
        return fields;
    }
}
