package drydock;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** One test run: which tests it wants, and where their results go. */
public final class Run {
    private final Channel channel;
    /** Empty if every test is wanted. */
    private final Set<String> selected;
    private final Set<String> skipped;
    /** The classes and methods that hold a selected test. */
    private final Set<String> reached = new HashSet<>();
    private final Set<String> classesRun = new HashSet<>();
    /** Given up at a failure, so that running out of memory can be reported. */
    private byte[] reserve = new byte[256 << 10];

    Run(Channel channel, List<String> selected, List<String> skipped) {
        this.channel = channel;
        this.selected = new HashSet<>(selected);
        this.skipped = new HashSet<>(skipped);
        for (String test : selected) {
            reached.add(before(test, "::"));
            reached.add(before(test, "["));
        }
    }

    /** A test's ID. The driver's function of this name must agree, for the build tools' reports. */
    public static String testId(String className, String name) {
        int end = 0;
        while (end < name.length() && Character.isJavaIdentifierPart(name.charAt(end))) {
            end++;
        }
        int close = name.startsWith("(", end) ? name.indexOf(')', end) : -1;
        if (close > 0) {
            name = name.substring(0, end) + name.substring(close + 1);
        }
        StringBuilder id = new StringBuilder(className).append("::");
        for (char c : name.toCharArray()) {
            id.append(c < ' ' ? ' ' : c);
        }
        return id.toString();
    }

    private static String before(String text, String separator) {
        int at = text.indexOf(separator);
        return at < 0 ? text : text.substring(0, at);
    }

    private static boolean covers(Set<String> names, String test) {
        return names.contains(test) || names.contains(before(test, "[")) || names.contains(before(test, "::"));
    }

    /** Whether a test, or any test of a class or method, is to be run. */
    public boolean wants(String name) {
        return !covers(skipped, name) && (selected.isEmpty() || reached.contains(name) || covers(selected, name));
    }

    /** Announces a class, unless its tests have already run as part of another's. */
    synchronized boolean begin(String className) {
        if (classesRun.contains(className)) {
            return false;
        }
        channel.send("start", className);
        return true;
    }

    public synchronized void started(String test) {
        classesRun.add(before(test, "::"));
        channel.send("start", test);
    }

    public void passed(String test) {
        channel.send("result", test, "passed", "");
    }

    public void skipped(String test, String reason) {
        channel.send("result", test, "skipped", reason == null ? "" : reason);
    }

    public void failed(String test, Throwable cause) {
        reserve = null;
        StringWriter trace = new StringWriter();
        try {
            cause.printStackTrace(new PrintWriter(trace));
        } catch (Throwable e) {
            // The project's own exception may be unable to describe itself.
            trace.write(cause == null ? "" : cause.getClass().getName());
        }
        channel.send("result", test, "failed", trace.toString());
    }
}
