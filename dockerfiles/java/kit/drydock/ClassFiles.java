package drydock;

import java.io.File;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Says where each of the project's classes is. Those compiled for the patch are in the
 * writable tree, and the rest in the image's read-only copy. Until update, none is anywhere.
 */
final class ClassFiles {
    private final String tree;
    private final String image;
    private Set<String> fresh;
    private Set<String> stale;

    ClassFiles(String tree, String image) {
        this.tree = tree;
        this.image = image;
    }

    /** Takes the paths in the tree that were compiled anew, and those whose copy is out of date. */
    void update(List<String> fresh, List<String> stale) {
        this.fresh = new HashSet<>(fresh);
        this.stale = new HashSet<>(stale);
    }

    boolean isOutput(String entry) {
        return entry.startsWith(tree);
    }

    private String copyOf(String path) {
        return image + path.substring(tree.length());
    }

    /** Returns a class path with each of the tree's folders followed by its copy. */
    List<String> expand(List<String> classPath) {
        List<String> all = new ArrayList<>();
        for (String entry : classPath) {
            all.add(entry);
            if (isOutput(entry)) {
                all.add(copyOf(entry));
            }
        }
        return all;
    }

    /** Returns the current file for a path in the tree, or null. */
    File find(String path) {
        if (fresh == null) {
            return null;
        }
        if (fresh.contains(path)) {
            return new File(path);
        }
        File copy = new File(copyOf(path));
        return !stale.contains(path) && copy.isFile() ? copy : null;
    }
}
