package drydock.probe;

import java.util.ArrayList;
import java.util.List;

/** A method with code, and what its debugging tables say of that code. */
final class Method {
    private static final int STATIC = 0x8;
    private static final int SYNTHETIC = 0x1000;

    final ClassFile file;
    final String name;
    final String descriptor;
    final boolean isStatic;
    final boolean isSynthetic;
    /** Where the Code attribute's content, its instructions, its handlers and its own attributes start. */
    final int start;
    final int code;
    final int handlers;
    final int attributes;
    final int length;
    /** The new content of the Code attribute, if there is one. */
    Bytes rewritten;
    /** In the order of their slots. */
    private final List<Local> locals = new ArrayList<>();

    /** A local variable. Its name is a constant of the class, and its type the first letter of a descriptor. */
    static final class Local {
        int slot;
        int name;
        char type;
        /** The offsets from which, and up to which, it has a value. */
        int from;
        int to;
    }

    Method(ClassFile file, int access, String name, String descriptor, int start) {
        this.file = file;
        this.name = name;
        this.descriptor = descriptor;
        this.start = start;
        isStatic = (access & STATIC) != 0;
        isSynthetic = (access & SYNTHETIC) != 0;
        length = file.u4(start + 4);
        code = start + 8;
        handlers = code + length;
        attributes = handlers + 2 + 8 * file.u2(handlers);
    }

    /** For each offset in the code, the line that starts there, or 0. */
    int[] lines() {
        int[] lines = new int[length + 1];
        int table = file.attribute(attributes, "LineNumberTable");
        for (int i = 0; table > 0 && i < file.u2(table); i++) {
            lines[file.u2(table + 2 + 4 * i)] = file.u2(table + 4 + 4 * i);
        }
        return lines;
    }

    /** The variables that have a value at an offset. */
    List<Local> localsAt(int offset) {
        List<Local> live = new ArrayList<>();
        for (Local local : locals) {
            if (local.from <= offset && offset < local.to) {
                live.add(local);
            }
        }
        return live;
    }

    /**
     * Reads the table of variables. That of javac 7 runs on through catch blocks in which a variable
     * has no value, so a range ends where one of the jumps, each from and to, enters it from outside.
     */
    void readLocals(List<int[]> jumps) {
        int table = file.attribute(attributes, "LocalVariableTable");
        if (table == 0) {
            addParameters();
        }
        for (int i = 0; table > 0 && i < file.u2(table); i++) {
            int entry = table + 2 + 10 * i;
            if (!file.text(file.u2(entry + 4)).contains("$")) {
                Local local = add(file.u2(entry + 8), file.u2(entry + 4), file.text(file.u2(entry + 6)).charAt(0));
                local.from = file.u2(entry);
                local.to = local.from + file.u2(entry + 2);
            }
        }
        for (Local local : locals) {
            for (int[] jump : jumps) {
                if (local.from < jump[1] && jump[1] < local.to && !hasValue(local, jump[0])) {
                    local.to = jump[1];
                }
            }
        }
    }

    /** A variable may have several ranges. */
    private boolean hasValue(Local variable, int offset) {
        for (Local local : locals) {
            if (local.slot == variable.slot && local.name == variable.name && local.from <= offset && offset < local.to) {
                return true;
            }
        }
        return false;
    }

    /** Stands in for the table where a build compiles without one. */
    private void addParameters() {
        int slot = isStatic ? 0 : 1;
        for (int at = 1; descriptor.charAt(at) != ')'; at++) {
            char type = descriptor.charAt(at);
            add(slot, file.utf8("argument" + (locals.size() + 1)), type).to = 1;
            slot += type == 'J' || type == 'D' ? 2 : 1;
            while (descriptor.charAt(at) == '[') {
                at++;
            }
            at = descriptor.charAt(at) == 'L' ? descriptor.indexOf(';', at) : at;
        }
    }

    private Local add(int slot, int name, char type) {
        Local local = new Local();
        local.slot = slot;
        local.name = name;
        local.type = type;
        int at = locals.size();
        while (at > 0 && locals.get(at - 1).slot > slot) {
            at--;
        }
        locals.add(at, local);
        return local;
    }

    /** Adds the hooks, unless the method would then be too large. */
    boolean rewrite(Hooks hooks) {
        try {
            rewritten = new Rewriter(this, hooks).write();
        } catch (IllegalStateException e) {
            rewritten = null;
        }
        return rewritten != null;
    }
}
