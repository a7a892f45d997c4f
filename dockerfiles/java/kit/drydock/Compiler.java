package drydock;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticListener;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** javac in this process. It reports each error, and each class with its source. */
final class Compiler implements DiagnosticListener<JavaFileObject> {
    /** Parts of the options that replace the JDK's classes, or add to them. */
    private static final String[] OTHER_JDK = {"--release", "--system", "bootclasspath", "boot-class-path", "extdirs", "ext.dirs", "endorsed"};

    private final Channel channel;
    private final JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
    private final Libraries libraries = new Libraries();
    /** A file manager keeps the options that it was first used with. */
    private final Map<List<String>, StandardJavaFileManager> managers = new HashMap<>();
    private boolean failed;

    Compiler(Channel channel) throws IOException {
        this.channel = channel;
    }

    /** Compiles sources into output, as if the hidden class files were not there. */
    boolean compile(List<String> options, List<String> classPath, String output, List<String> sources, List<String> hidden)
            throws IOException {
        StandardJavaFileManager manager = managers.get(options);
        if (manager == null) {
            manager = javac.getStandardFileManager(this, Locale.ROOT, null);
            managers.put(options, manager);
        }
        List<File> folders = new ArrayList<>();
        List<String> jars = new ArrayList<>();
        for (String entry : classPath) {
            if (new File(entry).isDirectory()) {
                folders.add(new File(entry));
            } else {
                jars.add(entry);
            }
        }
        manager.setLocation(StandardLocation.CLASS_PATH, folders);
        manager.setLocation(StandardLocation.CLASS_OUTPUT, Collections.singleton(new File(output)));
        boolean ownJdk = true;
        for (String option : options) {
            for (String sign : OTHER_JDK) {
                ownJdk &= !option.contains(sign);
            }
        }
        failed = false;
        try {
            View view = new View(manager, jars, new HashSet<>(hidden), ownJdk);
            return javac.getTask(null, view, this, options, null, manager.getJavaFileObjectsFromStrings(sources)).call() && !failed;
        } catch (RuntimeException | StackOverflowError e) {
            channel.send("diagnostic", sources.get(0), "0", "the compiler failed: " + e);
            return false;
        }
    }

    @Override
    public void report(Diagnostic<? extends JavaFileObject> d) {
        if (d.getKind() == Diagnostic.Kind.ERROR) {
            // Errors of decoding come from the file manager, and the task does not count them.
            failed = true;
            String file = d.getSource() == null ? "" : d.getSource().getName();
            channel.send("diagnostic", file, Long.toString(Math.max(d.getLineNumber(), 0)), d.getMessage(Locale.ROOT));
        }
    }

    private final class View extends ForwardingJavaFileManager<StandardJavaFileManager> {
        private final List<String> jars;
        private final Set<String> hidden;
        private final boolean ownJdk;

        View(StandardJavaFileManager manager, List<String> jars, Set<String> hidden, boolean ownJdk) {
            super(manager);
            this.jars = jars;
            this.ownJdk = ownJdk;
            this.hidden = hidden;
        }

        @Override
        public Iterable<JavaFileObject> list(Location location, String name, Set<JavaFileObject.Kind> kinds, boolean recurse)
                throws IOException {
            if (location != StandardLocation.CLASS_PATH) {
                List<JavaFileObject> known = ownJdk ? libraries.inJdk(location.getName(), name) : null;
                return known != null ? known : super.list(location, name, kinds, recurse);
            }
            List<JavaFileObject> visible = new ArrayList<>();
            for (JavaFileObject file : super.list(location, name, EnumSet.of(JavaFileObject.Kind.CLASS), recurse)) {
                if (!hidden.contains(file.getName())) {
                    visible.add(file);
                }
            }
            for (String jar : jars) {
                libraries.addFromJar(jar, name, visible);
            }
            return visible;
        }

        @Override
        public String inferBinaryName(Location location, JavaFileObject file) {
            if (file instanceof Libraries.ClassFile) {
                return ((Libraries.ClassFile) file).binaryName();
            }
            return super.inferBinaryName(location, file);
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind, FileObject source)
                throws IOException {
            channel.send("class", name, source.getName());
            return super.getJavaFileForOutput(location, name, kind, source);
        }
    }
}
