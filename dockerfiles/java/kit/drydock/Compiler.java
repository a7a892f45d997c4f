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
    private final Channel channel;
    private final JavaCompiler javac = find();
    /** A file manager keeps its jars open, and also the options that it was first used with. */
    private final Map<List<String>, StandardJavaFileManager> managers = new HashMap<>();
    private boolean failed;

    Compiler(Channel channel) {
        this.channel = channel;
    }

    private static JavaCompiler find() {
        try {
            // Where this is allowed, it is quicker than a search of all modules.
            return (JavaCompiler) Class.forName("com.sun.tools.javac.api.JavacTool").getMethod("create").invoke(null);
        } catch (ReflectiveOperationException e) {
            return ToolProvider.getSystemJavaCompiler();
        }
    }

    /** Compiles sources into output, as if the hidden class files were not there. */
    boolean compile(List<String> options, List<String> classPath, String output, List<String> sources, List<String> hidden)
            throws IOException {
        StandardJavaFileManager manager = managers.get(options);
        if (manager == null) {
            manager = javac.getStandardFileManager(this, Locale.ROOT, null);
            managers.put(options, manager);
        }
        List<File> entries = new ArrayList<>();
        for (String entry : classPath) {
            entries.add(new File(entry));
        }
        manager.setLocation(StandardLocation.CLASS_PATH, entries);
        manager.setLocation(StandardLocation.CLASS_OUTPUT, Collections.singleton(new File(output)));
        failed = false;
        try {
            View view = new View(manager, new HashSet<>(hidden));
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
        private final Set<String> hidden;

        View(StandardJavaFileManager manager, Set<String> hidden) {
            super(manager);
            this.hidden = hidden;
        }

        @Override
        public Iterable<JavaFileObject> list(Location location, String name, Set<JavaFileObject.Kind> kinds, boolean recurse)
                throws IOException {
            if (location != StandardLocation.CLASS_PATH) {
                return super.list(location, name, kinds, recurse);
            }
            List<JavaFileObject> visible = new ArrayList<>();
            for (JavaFileObject file : super.list(location, name, EnumSet.of(JavaFileObject.Kind.CLASS), recurse)) {
                if (!hidden.contains(file.getName())) {
                    visible.add(file);
                }
            }
            return visible;
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name, JavaFileObject.Kind kind, FileObject source)
                throws IOException {
            channel.send("class", name, source.getName());
            return super.getJavaFileForOutput(location, name, kind, source);
        }
    }
}
