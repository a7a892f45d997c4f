package drydock;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;

/** Lists the classes of jars and of the JDK for javac, whose own way takes longer than compiling a file. */
final class Libraries {
    /** Has a file for each java.* package of a modular JDK: its module, and then its class files. */
    private static final String JDK_INDEX = "/opt/java/packages";
    /** Names the other packages of such a JDK, each between spaces. */
    private static final String JDK_OTHERS = "/opt/java/other-packages";
    /** Has a line for each of the project's jars, if it can be written in ASCII: its path and its packages, each followed by a tab. */
    private static final String JAR_INDEX = "/opt/java/jar-packages";
    private static final URI NOWHERE = URI.create("file:/library.class");

    private final Map<String, Map<String, List<ClassFile>>> packagesByJar = new HashMap<>();
    private final Map<String, String> indexByJar = new HashMap<>();
    private final List<String> otherPackages = lines(JDK_OTHERS);

    Libraries() throws IOException {
        for (String line : lines(JAR_INDEX)) {
            indexByJar.put(line.substring(0, line.indexOf('\t')), line);
        }
    }

    /** A missing file has none. */
    private static List<String> lines(String path) throws IOException {
        List<String> lines = new ArrayList<>();
        if (new File(path).isFile()) {
            try (BufferedReader reader = new BufferedReader(new FileReader(path))) {
                for (String line; (line = reader.readLine()) != null; ) {
                    lines.add(line);
                }
            }
        }
        return lines;
    }

    /** Returns a package of the running JDK, if the index has it for this location of javac's, or else null. */
    List<JavaFileObject> inJdk(String location, String packageName) throws IOException {
        boolean wholeJdk = location.equals("PLATFORM_CLASS_PATH");
        List<JavaFileObject> found = new ArrayList<>();
        List<String> index = lines(JDK_INDEX + "/" + packageName);
        if (index.isEmpty()) {
            boolean absent = wholeJdk && !otherPackages.isEmpty() && !otherPackages.get(0).contains(' ' + packageName + ' ');
            return absent ? found : null;
        }
        if (!wholeJdk && !location.equals("SYSTEM_MODULES[" + index.get(0) + "]")) {
            return null;
        }
        for (String path : index.subList(1, index.size())) {
            found.add(new ClassFile(null, path));
        }
        return found;
    }

    /** Adds the classes that a jar has in a package. What is no jar has none. */
    void addFromJar(String jar, String packageName, List<JavaFileObject> found) {
        String folder = packageName.replace('.', '/');
        String index = indexByJar.get(jar);
        if (index != null && !index.contains('\t' + folder + '\t')) {
            return;
        }
        if (!packagesByJar.containsKey(jar)) {
            packagesByJar.put(jar, read(jar));
        }
        List<ClassFile> classes = packagesByJar.get(jar).get(folder);
        if (classes != null) {
            found.addAll(classes);
        }
    }

    private static Map<String, List<ClassFile>> read(String jar) {
        Map<String, List<ClassFile>> packages = new HashMap<>();
        ZipFile zip;
        try {
            zip = new ZipFile(jar);
        } catch (IOException e) {
            return packages;
        }
        for (Enumeration<? extends ZipEntry> entries = zip.entries(); entries.hasMoreElements(); ) {
            String path = entries.nextElement().getName();
            if (path.endsWith(".class") && !path.equals("module-info.class")) {
                String folder = path.substring(0, Math.max(path.lastIndexOf('/'), 0));
                if (!packages.containsKey(folder)) {
                    packages.put(folder, new ArrayList<ClassFile>());
                }
                packages.get(folder).add(new ClassFile(zip, path));
            }
        }
        return packages;
    }

    static final class ClassFile extends SimpleJavaFileObject {
        /** Null for a class of the JDK. */
        private final ZipFile jar;
        private final String path;

        ClassFile(ZipFile jar, String path) {
            super(NOWHERE, Kind.CLASS);
            this.jar = jar;
            this.path = path;
        }

        String binaryName() {
            return path.substring(0, path.lastIndexOf('.')).replace('/', '.');
        }

        @Override
        public String getName() {
            return jar == null ? path : jar.getName() + "(" + path + ")";
        }

        @Override
        public InputStream openInputStream() throws IOException {
            if (jar != null) {
                return jar.getInputStream(jar.getEntry(path));
            }
            InputStream inBase = Object.class.getResourceAsStream("/" + path);
            return inBase != null ? inBase : ClassLoader.getSystemResourceAsStream(path);
        }
    }
}
