package drydock.probe;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What to observe. drydock_probe describes the plan, and writes it as rows with tabs. */
final class Plan {
    final Set<String> tests = new HashSet<>();
    final Set<String> testMethods = new HashSet<>();
    final List<Site> sites = new ArrayList<>();
    /** The first of the tests, which is the one that evidence is about. */
    String wanted;
    int slots;
    /** For each file, its spans: the first line, the last line and the first slot. */
    private final Map<String, List<int[]>> spans = new HashMap<>();
    private final Map<String, List<String>> pathsByName = new HashMap<>();

    static final class Site {
        String path;
        String name;
        int start;
        int end;
    }

    Plan(String file) throws IOException {
        try (BufferedReader rows = new BufferedReader(new InputStreamReader(new FileInputStream(file), "UTF-8"))) {
            for (String row; (row = rows.readLine()) != null; ) {
                add(row.split("\t", -1));
            }
        }
    }

    private void add(String[] row) {
        if (row[0].equals("test")) {
            wanted = wanted == null ? row[1] : wanted;
            tests.add(row[1]);
            testMethods.add(row[1].substring(row[1].lastIndexOf(':') + 1));
            return;
        }
        String path = row[1];
        String name = path.substring(path.lastIndexOf('/') + 1);
        if (!pathsByName.containsKey(name)) {
            pathsByName.put(name, new ArrayList<String>());
        }
        pathsByName.get(name).add(path);
        if (row[0].equals("site")) {
            Site site = new Site();
            site.path = path;
            site.start = Integer.parseInt(row[2]);
            site.end = Integer.parseInt(row[3]);
            site.name = row[4];
            sites.add(site);
            return;
        }
        spans.put(path, new ArrayList<int[]>());
        for (int i = 2; i + 1 < row.length; i += 2) {
            int[] span = {Integer.parseInt(row[i]), Integer.parseInt(row[i + 1]), slots};
            spans.get(path).add(span);
            slots += span[1] - span[0] + 1;
        }
    }

    /** Returns the planned file that a class was compiled from, or null. Of twins, it takes the one nearest to the class. */
    String find(String className, String sourceName, String origin) {
        List<String> paths = pathsByName.get(sourceName);
        String suffix = "/" + className.substring(0, className.lastIndexOf('/') + 1) + sourceName;
        String best = null;
        for (String path : paths == null ? new ArrayList<String>() : paths) {
            if (("/" + path).endsWith(suffix) && (best == null || shared(path, origin) > shared(best, origin))) {
                best = path;
            }
        }
        return best;
    }

    private static int shared(String a, String b) {
        int n = 0;
        while (n < a.length() && n < b.length() && a.charAt(n) == b.charAt(n)) {
            n++;
        }
        return n;
    }

    /** Returns a line's slot, or -1. */
    int slot(String path, int line) {
        if (spans.containsKey(path)) {
            for (int[] span : spans.get(path)) {
                if (span[0] <= line && line <= span[1]) {
                    return span[2] + line - span[0];
                }
            }
        }
        return -1;
    }
}
