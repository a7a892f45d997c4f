package drydock;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.CodeSigner;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;

/** Loads from a class path, but no class file that a test run could have put into the tree. */
final class ProjectLoader extends URLClassLoader {
    private final List<String> folders = new ArrayList<>();
    private final List<String> libraryClasses = new ArrayList<>();
    private final ClassFiles files;

    ProjectLoader(List<String> classPath, ClassFiles files, ClassLoader parent, boolean assertions) throws IOException {
        super(new URL[0], parent);
        this.files = files;
        for (String entry : classPath) {
            if (files.isOutput(entry)) {
                folders.add(entry);
            }
        }
        for (String entry : files.expand(classPath)) {
            addURL(url(entry));
        }
        setDefaultAssertionStatus(assertions);
    }

    private static URL url(String path) throws MalformedURLException {
        return new File(path).toURI().toURL();
    }

    /** The classes loaded so far that are not the project's. */
    synchronized List<String> libraryClasses() {
        return new ArrayList<>(libraryClasses);
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (name.equals(Run.class.getName()) || name.equals(Framework.class.getName())) {
            return Class.forName(name);
        }
        String path = "/" + name.replace('.', '/') + ".class";
        for (String folder : folders) {
            File file = files.find(folder + path);
            if (file != null) {
                return define(name, file, folder);
            }
        }
        // URLClassLoader would take a stale or planted file from the folders.
        for (String folder : files.expand(folders)) {
            if (new File(folder + path).exists()) {
                throw new ClassNotFoundException(name);
            }
        }
        Class<?> found = super.findClass(name);
        libraryClasses.add(name);
        return found;
    }

    @SuppressWarnings("deprecation") // getPackage has no successor on JDK 8.
    private Class<?> define(String name, File file, String folder) throws ClassNotFoundException {
        String parent = name.substring(0, Math.max(name.lastIndexOf('.'), 0));
        if (!parent.isEmpty() && getPackage(parent) == null) {
            definePackage(parent, null, null, null, null, null, null, null);
        }
        try (RandomAccessFile input = new RandomAccessFile(file, "r")) {
            byte[] code = new byte[(int) input.length()];
            input.readFully(code);
            return defineClass(name, code, 0, code.length, new CodeSource(url(folder), (CodeSigner[]) null));
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }
}
