package drydock.probe;

import java.util.ArrayList;
import java.util.List;

/**
 * Writes a method's Code attribute anew with hooks in it. As hooks change neither the stack nor the
 * variables, only offsets move. No one bytecode library is in every JDK, or reads every JDK's classes.
 */
final class Rewriter {
    private static final int IINC = 132;
    private static final int TABLESWITCH = 170;
    private static final int LOOKUPSWITCH = 171;
    private static final int IRETURN = 172;
    private static final int RETURN = 177;
    private static final int INVOKESPECIAL = 183;
    private static final int NEW = 187;
    private static final int ATHROW = 191;
    private static final int WIDE = 196;
    /** Each opcode's size, sixteen to a group; "b" and "w" are jumps of 3 and 5 bytes, and "?" varies. */
    private static final String SIZES = "1111111111111111" + "2323322222111111" + "1111111111111111" + "1111112222211111"
        + "1111111111111111" + "1111111111111111" + "1111111111111111" + "1111111111111111"
        + "1111311111111111" + "111111111bbbbbbb" + "bbbbbbbbb2??1111" + "1133333335532311" + "3311?4bbww";

    private static final int OBJECT = 7;
    private static final int UNINITIALIZED = 8;
    private static final int ONE_ON_STACK = 247;
    private static final int SAME = 251;
    private static final int FULL = 255;

    private final Method method;
    private final ClassFile file;
    private final Hooks hooks;
    /** For each old offset, the new one of the hooks before the instruction, and of the instruction itself. */
    private final int[] targets;
    private final int[] moved;
    /** The old offset from which `this` is an object. */
    private final int built;

    Rewriter(Method method, Hooks hooks) {
        this.method = method;
        this.hooks = hooks;
        file = method.file;
        targets = new int[method.length + 1];
        moved = new int[method.length + 1];
        built = method.name.equals("<init>") ? afterSuperCall() : 0;
        method.readLocals(jumps());
    }

    Bytes write() {
        // The first pass finds the new offsets, which the jumps of the second need.
        instructions(false);
        Bytes code = instructions(true);
        Bytes handler = new Bytes();
        hooks.failure(handler);
        boolean catches = handler.size() > 0 && built < method.length;
        int end = code.size();
        if (catches) {
            code.add(handler).u1(ATHROW);
        }
        Bytes out = new Bytes().u2(file.u2(method.start) + Hooks.STACK).u2(file.u2(method.start + 2));
        out.u2(0).u2(code.size()).add(code).u2(file.u2(method.handlers) + (catches ? 1 : 0));
        for (int at = method.handlers + 2; at < method.attributes; at += 8) {
            out.u2(targets[file.u2(at)]).u2(targets[file.u2(at + 2)]).u2(targets[file.u2(at + 4)]).u2(file.u2(at + 6));
        }
        if (catches) {
            out.u2(targets[built]).u2(end).u2(end).u2(0);
        }
        // The other attributes are for debuggers and checkers, except that libraries read the names of parameters.
        out.u2(file.hasFrames() ? 3 : 2);
        out.attribute(file.utf8("LineNumberTable"), table("LineNumberTable", 4));
        out.attribute(file.utf8("LocalVariableTable"), table("LocalVariableTable", 10));
        return file.hasFrames() ? out.attribute(file.utf8("StackMapTable"), frames(catches ? end : -1)) : out;
    }

    private int size(int offset) {
        int at = method.code + offset;
        int table = method.code + (offset + 4 & ~3);
        switch (file.u1(at)) {
            case TABLESWITCH:
                return table - at + 12 + 4 * (file.u4(table + 8) - file.u4(table + 4) + 1);
            case LOOKUPSWITCH:
                return table - at + 8 + 8 * file.u4(table + 4);
            case WIDE:
                return file.u1(at + 1) == IINC ? 6 : 4;
            default:
                char size = SIZES.charAt(file.u1(at));
                return size == 'b' ? 3 : size == 'w' ? 5 : size - '0';
        }
    }

    /** Each branch, and each way from the start of a try block to a handler, as from and to. */
    private List<int[]> jumps() {
        List<int[]> jumps = new ArrayList<>();
        for (int at = method.handlers + 2; at < method.attributes; at += 8) {
            jumps.add(new int[] {file.u2(at), file.u2(at + 4)});
        }
        for (int offset = 0; offset < method.length; offset += size(offset)) {
            int opcode = file.u1(method.code + offset);
            if (SIZES.charAt(opcode) == 'b') {
                jumps.add(new int[] {offset, offset + (short) file.u2(method.code + offset + 1)});
            } else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
                int end = method.code + offset + size(offset);
                for (int at = method.code + (offset + 4 & ~3), word = 0; at < end; at += 4, word++) {
                    if (isJump(word, opcode == TABLESWITCH)) {
                        jumps.add(new int[] {offset, offset + file.u4(at)});
                    }
                }
            }
        }
        return jumps;
    }

    /** Whether a word of a switch's table is a distance. */
    private static boolean isJump(int word, boolean dense) {
        return word == 0 || word >= 3 && (dense || word % 2 == 1);
    }

    /** The call of super(...) or this(...) is the first constructor call that no `new` waits for. */
    private int afterSuperCall() {
        for (int offset = 0, waiting = 0; offset < method.length; offset += size(offset)) {
            int at = method.code + offset;
            if (file.u1(at) == NEW) {
                waiting++;
            } else if (file.u1(at) == INVOKESPECIAL && file.methodName(file.u2(at + 1)).equals("<init>") && waiting-- == 0) {
                return offset + 3;
            }
        }
        return method.length;
    }

    private Bytes instructions(boolean settled) {
        Bytes out = new Bytes();
        int[] lines = method.lines();
        hooks.entry(out);
        for (int offset = 0; offset < method.length; offset += size(offset)) {
            int at = method.code + offset;
            int opcode = file.u1(at);
            targets[offset] = out.size();
            if (lines[offset] > 0) {
                hooks.line(out, lines[offset], offset, offset >= built);
            }
            if (opcode >= IRETURN && opcode <= RETURN) {
                hooks.exit(out, offset);
            }
            moved[offset] = out.size();
            if (SIZES.charAt(opcode) == 'b') {
                int distance = settled ? jump(offset, (short) file.u2(at + 1)) : 0;
                // A distance that does not fit makes u2 refuse.
                out.u1(opcode).u2(distance == (short) distance ? distance & 0xffff : -1);
            } else if (SIZES.charAt(opcode) == 'w') {
                out.u1(opcode).u4(jump(offset, file.u4(at + 1)));
            } else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
                switchTable(out.u1(opcode), offset, opcode == TABLESWITCH);
            } else {
                out.copy(file.data, at, at + size(offset));
            }
        }
        targets[method.length] = out.size();
        return out;
    }

    private int jump(int offset, int distance) {
        return targets[offset + distance] - moved[offset];
    }

    private void switchTable(Bytes out, int offset, boolean dense) {
        while (out.size() % 4 != 0) {
            out.u1(0);
        }
        int end = method.code + offset + size(offset);
        for (int at = method.code + (offset + 4 & ~3), word = 0; at < end; at += 4, word++) {
            out.u4(isJump(word, dense) ? jump(offset, file.u4(at)) : file.u4(at));
        }
    }

    /** Moves a table whose rows start with an offset and, if they are long, a length. */
    private Bytes table(String name, int rowSize) {
        int table = file.attribute(method.attributes, name);
        int rows = table == 0 ? 0 : file.u2(table);
        Bytes out = new Bytes().u2(rows);
        for (int at = table + 2; rows > 0; rows--, at += rowSize) {
            int start = file.u2(at) == 0 ? 0 : targets[file.u2(at)];
            out.u2(start).u2(rowSize > 4 ? targets[file.u2(at) + file.u2(at + 2)] - start : file.u2(at + 2));
            out.copy(file.data, at + 4, at + rowSize);
        }
        return out;
    }

    /** Moves the verifier's frames, each in its long form, and adds one for the handler if there is one. */
    private Bytes frames(int handler) {
        int table = file.attribute(method.attributes, "StackMapTable");
        int count = table == 0 ? 0 : file.u2(table);
        Bytes out = new Bytes().u2(count + (handler < 0 ? 0 : 1));
        int last = -1;
        for (int at = table + 2, offset = -1; count > 0; count--) {
            int kind = file.u1(at++);
            if (kind < 128) {
                offset += kind % 64 + 1;
                kind = kind < 64 ? SAME : ONE_ON_STACK;
            } else {
                offset += file.u2(at) + 1;
                at += 2;
            }
            out.u1(kind).u2(targets[offset] - last - 1);
            last = targets[offset];
            if (kind == FULL) {
                at = types(out.u2(file.u2(at)), at + 2, file.u2(at));
                at = types(out.u2(file.u2(at)), at + 2, file.u2(at));
            } else {
                at = types(out, at, kind == ONE_ON_STACK ? 1 : kind - SAME);
            }
        }
        if (handler >= 0) {
            out.u1(FULL).u2(handler - last - 1).u2(0).u2(1).u1(OBJECT).u2(file.type("java/lang/Throwable"));
        }
        return out;
    }

    private int types(Bytes out, int from, int count) {
        int at = from;
        for (int left = count; left > 0; left--) {
            int tag = file.u1(at++);
            out.u1(tag);
            if (tag == OBJECT || tag == UNINITIALIZED) {
                out.u2(tag == OBJECT ? file.u2(at) : moved[file.u2(at)]);
                at += 2;
            }
        }
        return at;
    }
}
