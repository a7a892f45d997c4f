package drydock.probe;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A class file of any version, read just far enough to add constants and replace the code of methods. */
final class ClassFile {
    private static final int UTF8 = 1;
    private static final int INTEGER = 3;
    private static final int LONG = 5;
    private static final int DOUBLE = 6;
    private static final int CLASS = 7;
    private static final int STRING = 8;
    private static final int METHOD = 10;
    private static final int NAME_AND_TYPE = 12;
    /** The size of each kind of constant but UTF8, by its tag. */
    private static final int[] SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    final byte[] data;
    final List<Method> methods = new ArrayList<>();
    /** The name of the source file, or "". */
    String source = "";

    private final ByteBuffer numbers;
    /** Where each constant's content starts. */
    private final int[] constants;
    private final int poolEnd;
    private final Bytes added = new Bytes();
    private final Map<String, Integer> known = new HashMap<>();

    ClassFile(byte[] data) {
        this.data = data;
        numbers = ByteBuffer.wrap(data);
        constants = new int[u2(8)];
        int at = 10;
        for (int i = 1; i < constants.length; i++) {
            int tag = data[at++];
            constants[i] = at;
            at += tag == UTF8 ? 2 + u2(at) : SIZES[tag];
            i += tag == LONG || tag == DOUBLE ? 1 : 0;
        }
        poolEnd = at;
        at += 8 + 2 * u2(at + 6);
        // Fields and methods have one layout, and only a method has code.
        for (int table = 0; table < 2; table++) {
            int members = u2(at);
            for (at += 2; members > 0; members--) {
                int code = attribute(at + 6, "Code");
                if (code > 0) {
                    methods.add(new Method(this, u2(at), text(u2(at + 2)), text(u2(at + 4)), code));
                }
                at = afterAttributes(at + 6);
            }
        }
        if (attribute(at, "SourceFile") > 0) {
            source = text(u2(attribute(at, "SourceFile")));
        }
    }

    int u1(int at) {
        return data[at] & 0xff;
    }

    int u2(int at) {
        return numbers.getChar(at);
    }

    int u4(int at) {
        return numbers.getInt(at);
    }

    String text(int constant) {
        return new String(data, constants[constant] + 2, u2(constants[constant]), StandardCharsets.UTF_8);
    }

    /** The name of the method that a constant refers to. */
    String methodName(int constant) {
        return text(u2(constants[u2(constants[constant] + 2)]));
    }

    boolean hasFrames() {
        return u2(6) >= 50;
    }

    /** Returns where the content of a table's first attribute with this name starts, or 0. */
    int attribute(int table, String name) {
        for (int left = u2(table), at = table + 2; left > 0; left--, at += 6 + u4(at + 2)) {
            if (text(u2(at)).equals(name)) {
                return at + 6;
            }
        }
        return 0;
    }

    private int afterAttributes(int table) {
        int at = table + 2;
        for (int left = u2(table); left > 0; left--) {
            at += 6 + u4(at + 2);
        }
        return at;
    }

    private int constant(String key, Bytes entry) {
        if (!known.containsKey(key)) {
            known.put(key, constants.length + known.size());
            added.add(entry);
        }
        return known.get(key);
    }

    int utf8(String text) {
        byte[] encoded = text.getBytes(StandardCharsets.UTF_8);
        return constant("u" + text, new Bytes().u1(UTF8).u2(encoded.length).copy(encoded, 0, encoded.length));
    }

    /** A string constant with the text of another constant. */
    int string(int utf8) {
        return constant("s" + utf8, new Bytes().u1(STRING).u2(utf8));
    }

    int integer(int n) {
        return constant("i" + n, new Bytes().u1(INTEGER).u4(n));
    }

    int type(String name) {
        return constant("c" + name, new Bytes().u1(CLASS).u2(utf8(name)));
    }

    int method(String owner, String name, String descriptor) {
        String key = "m" + owner + "." + name + descriptor;
        if (known.containsKey(key)) {
            return known.get(key);
        }
        int member = constant("n" + name + descriptor, new Bytes().u1(NAME_AND_TYPE).u2(utf8(name)).u2(utf8(descriptor)));
        return constant(key, new Bytes().u1(METHOD).u2(type(owner)).u2(member));
    }

    byte[] write() {
        Bytes out = new Bytes().copy(data, 0, 8).u2(constants.length + known.size()).copy(data, 10, poolEnd).add(added);
        int at = poolEnd;
        for (Method method : methods) {
            if (method.rewritten != null) {
                out.copy(data, at, method.start - 4).u4(method.rewritten.size()).add(method.rewritten);
                at = method.start + u4(method.start - 4);
            }
        }
        return out.copy(data, at, data.length).toByteArray();
    }
}
