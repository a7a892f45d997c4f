package drydock;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Compiles and tests for the runner's "junit" driver. The source is Java 7, for every JDK. */
public final class Main {
    private final Channel channel;
    private final List<String> classPath;
    private final boolean isolated;
    private final boolean assertions;
    private final ClassFiles files;
    /** Loads the test framework and, unless test classes are isolated, all else. */
    private final ProjectLoader loader;
    private Compiler compiler;

    private Main(Channel channel) throws IOException {
        this.channel = channel;
        List<String> flags = channel.list();
        isolated = flags.contains("isolated");
        assertions = flags.contains("assertions");
        files = new ClassFiles(channel.word(), channel.word());
        classPath = channel.list();
        List<String> shared = new ArrayList<>(isolated ? new ArrayList<String>() : classPath);
        shared.addAll(channel.list());
        loader = new ProjectLoader(shared, files, ClassLoader.getSystemClassLoader().getParent(), assertions);
    }

    public static void main(String[] arguments) {
        int status = 1;
        try {
            new Main(new Channel(arguments[0], arguments[1])).serve();
            status = 0;
        } catch (Throwable e) {
            e.printStackTrace();
        } finally {
            // Tests leave threads and shutdown hooks behind.
            Runtime.getRuntime().halt(status);
        }
    }

    private void serve() throws Exception {
        while (true) {
            String command = channel.word();
            boolean ok = true;
            if (command.equals("preload")) {
                preload(channel.list());
            } else if (command.equals("compile")) {
                if (compiler == null) {
                    compiler = new Compiler(channel);
                }
                ok = compiler.compile(channel.list(), channel.list(), channel.word(), channel.list(), channel.list());
            } else if (command.equals("test")) {
                files.update(channel.list(), channel.list());
                test(channel.list(), new Run(channel, channel.list(), channel.list()));
            } else if (command.equals("loaded")) {
                for (String name : loader.libraryClasses()) {
                    channel.send("class", name);
                }
            } else {
                return;
            }
            channel.send("done", ok ? "ok" : "");
        }
    }

    private void preload(List<String> names) {
        for (String name : names) {
            try {
                Class.forName(name, false, loader);
            } catch (ClassNotFoundException | LinkageError e) {
                // It needs a class of the project, which cannot be had before the patch is in.
                continue;
            }
        }
    }

    private void test(List<String> classes, Run run) throws Exception {
        StringBuilder path = new StringBuilder();
        for (String entry : files.expand(classPath)) {
            path.append(path.length() > 0 ? File.pathSeparator : "").append(entry);
        }
        System.setProperty("java.class.path", path.toString());
        Thread.currentThread().setContextClassLoader(loader);
        List<Framework> frameworks = new ArrayList<>();
        if (loader.findResource("org/junit/platform/launcher/Launcher.class") != null) {
            frameworks.add(framework("Platform"));
        }
        frameworks.add(framework("JUnit4"));
        for (String name : classes) {
            if (!run.begin(name)) {
                continue;
            }
            ClassLoader own = isolated ? new ProjectLoader(classPath, files, loader, assertions) : loader;
            Thread.currentThread().setContextClassLoader(own);
            try {
                Class<?> type = Class.forName(name, false, own);
                for (Framework framework : frameworks) {
                    if (framework.run(type, run)) {
                        break;
                    }
                }
            } catch (Throwable e) {
                run.failed(name, e);
            }
            Thread.interrupted();
        }
    }

    private Framework framework(String name) throws ReflectiveOperationException {
        return (Framework) loader.loadClass("drydock.adapter." + name).getConstructor().newInstance();
    }
}
