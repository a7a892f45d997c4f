package drydock.probe;

/** The instructions to add to one method. Each addition leaves the stack and the variables as they were. */
abstract class Hooks {
    /** How much deeper the stack may get. */
    static final int STACK = 4;

    private static final int SIPUSH = 17;
    private static final int LDC_W = 19;
    private static final int ILOAD = 21;
    private static final int ALOAD_0 = 42;
    private static final int DUP = 89;
    private static final int DUP2 = 92;
    private static final int INVOKESTATIC = 184;
    private static final int WIDE = 196;
    private static final String PRIMITIVES = "ZBCSIJFD";
    private static final String[] BOXES = {"Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"};

    final Method method;

    Hooks(Method method) {
        this.method = method;
    }

    /** Returns what a method needs, or null. The source is the plan's file that its class comes from, or null. */
    static Hooks choose(Plan plan, String source, String className, Method method) {
        if (source == null) {
            return !method.isStatic && !method.isSynthetic && plan.testMethods.contains(method.name) ? new Test(method) : null;
        }
        if (plan.slots > 0) {
            // A bridge method has the line of its class. A lambda is synthetic too.
            return method.isSynthetic && !method.name.startsWith("lambda$") ? null : new Lines(method, plan, source);
        }
        for (int i = 0; i < plan.sites.size(); i++) {
            Plan.Site site = plan.sites.get(i);
            boolean constructs = method.name.equals("<init>") && className.replace('$', '/').replaceFirst(".*/\\d*", "").equals(site.name);
            if (site.path.equals(source) && !method.isSynthetic && (constructs || method.name.equals(site.name))) {
                for (int line : method.lines()) {
                    if (site.start <= line && line <= site.end) {
                        return new Site(method, i);
                    }
                }
            }
        }
        return null;
    }

    void entry(Bytes out) {}

    /** Built says that `this` may be used, which in a constructor it may not at first. */
    void line(Bytes out, int line, int offset, boolean built) {}

    /** Before an instruction that returns. */
    void exit(Bytes out, int offset) {}

    /** In a handler for all that the method throws, with that on the stack. */
    void failure(Bytes out) {}

    final void push(Bytes out, int n) {
        if (n == (short) n) {
            out.u1(SIPUSH).u2(n & 0xffff);
        } else {
            out.u1(LDC_W).u2(method.file.integer(n));
        }
    }

    final void call(Bytes out, String owner, String name, String parameters) {
        out.u1(INVOKESTATIC).u2(method.file.method("drydock/probe/" + owner, name, "(" + parameters + ")V"));
    }

    private static final class Test extends Hooks {
        Test(Method method) {
            super(method);
        }

        @Override
        void entry(Bytes out) {
            out.u1(ALOAD_0).u1(LDC_W).u2(method.file.string(method.file.utf8(method.name)));
            call(out, "Tests", "enter", "Ljava/lang/Object;Ljava/lang/String;");
        }

        @Override
        void exit(Bytes out, int offset) {
            failure(out);
        }

        @Override
        void failure(Bytes out) {
            call(out, "Tests", "exit", "");
        }
    }

    private static final class Lines extends Hooks {
        private final Plan plan;
        private final String source;

        Lines(Method method, Plan plan, String source) {
            super(method);
            this.plan = plan;
            this.source = source;
        }

        @Override
        void line(Bytes out, int line, int offset, boolean built) {
            int slot = plan.slot(source, line);
            if (slot >= 0) {
                push(out, slot);
                call(out, "Cover", "hit", "I");
            }
        }

        @Override
        void entry(Bytes out) {
            loading(out, 1);
        }

        @Override
        void exit(Bytes out, int offset) {
            loading(out, -1);
        }

        @Override
        void failure(Bytes out) {
            loading(out, -1);
        }

        private void loading(Bytes out, int step) {
            if (method.name.equals("<clinit>")) {
                push(out, step);
                call(out, "Cover", "loading", "I");
            }
        }
    }

    private static final class Site extends Hooks {
        private final int number;

        Site(Method method, int number) {
            super(method);
            this.number = number;
        }

        @Override
        void entry(Bytes out) {
            variables(out, 0, !method.name.equals("<init>"));
            push(out, number);
            call(out, "Values", "enter", "I");
        }

        @Override
        void line(Bytes out, int line, int offset, boolean built) {
            variables(out, offset, built);
            push(out, number);
            push(out, line);
            call(out, "Values", "line", "II");
        }

        @Override
        void exit(Bytes out, int offset) {
            variables(out, offset, true);
            char type = method.descriptor.charAt(method.descriptor.indexOf(')') + 1);
            if (type == 'V') {
                push(out, number);
                call(out, "Values", "ended", "I");
                return;
            }
            box(out.u1(type == 'J' || type == 'D' ? DUP2 : DUP), type);
            push(out, number);
            call(out, "Values", "returned", "Ljava/lang/Object;I");
        }

        @Override
        void failure(Bytes out) {
            push(out.u1(DUP), number);
            call(out, "Values", "raised", "Ljava/lang/Object;I");
        }

        private void variables(Bytes out, int offset, boolean built) {
            for (Method.Local local : method.localsAt(offset)) {
                if (built || local.slot > 0) {
                    // The loads are in the order int, long, float, double, reference.
                    int load = ILOAD + (PRIMITIVES.indexOf(local.type) < 0 ? 4 : "JFD".indexOf(local.type) + 1);
                    box(out.u1(WIDE).u1(load).u2(local.slot), local.type);
                    out.u1(LDC_W).u2(method.file.string(local.name));
                    call(out, "Values", "variable", "Ljava/lang/Object;Ljava/lang/String;");
                }
            }
        }

        private void box(Bytes out, char type) {
            if (PRIMITIVES.indexOf(type) >= 0) {
                String box = "java/lang/" + BOXES[PRIMITIVES.indexOf(type)];
                out.u1(INVOKESTATIC).u2(method.file.method(box, "valueOf", "(" + type + ")L" + box + ";"));
            }
        }
    }
}
