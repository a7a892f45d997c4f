package drydock.probe;

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.CodeSource;
import java.security.ProtectionDomain;

/**
 * Observes a JVM, whichever tool started it, by adding calls to the project's classes as they
 * are loaded. The source is Java 7 and needs no library, so that every image can compile it.
 */
public final class Agent implements ClassFileTransformer {
    private static final String[] PROJECT = {"/work/", "/opt/tree/", "/opt/java/classes/"};

    private final Plan plan;

    private Agent(Plan plan) {
        this.plan = plan;
    }

    public static void premain(String home, Instrumentation instrumentation) throws IOException {
        Plan plan = new Plan(home + "/plan.txt");
        Log.open(home + "/log");
        Cover.open(home + "/hits", plan.slots);
        Values.prepare(plan.sites.size(), plan.wanted);
        Tests.prepare(plan.tests);
        instrumentation.addTransformer(new Agent(plan));
    }

    /** Where a class was loaded from, if that is in the project. A build tool has classes of the same names. */
    static String origin(ProtectionDomain domain) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        String path = source == null || source.getLocation() == null ? "" : source.getLocation().getPath() + "/";
        for (String root : PROJECT) {
            if (path.startsWith(root)) {
                return path.substring(root.length());
            }
        }
        return null;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] code) {
        String origin = name == null || loader == null ? null : origin(domain);
        if (origin == null) {
            return null;
        }
        ClassFile file = new ClassFile(code);
        String source = plan.find(name, file.source, origin);
        boolean changed = false;
        for (Method method : file.methods) {
            Hooks hooks = Hooks.choose(plan, source, name, method);
            changed |= hooks != null && method.rewrite(hooks);
        }
        return changed ? file.write() : null;
    }
}
