package drydock.probe;

import java.util.Set;

/**
 * Tells tests apart by their methods, which works for every framework and build tool. A test
 * gets all that ran from the end of the method before it to the end of its own, its set-up included.
 */
public final class Tests {
    private static Set<String> names;
    /** The test whose method is running, its thread, and how deep that is in methods named like tests. */
    private static String open;
    private static Thread thread;
    private static int depth;

    private Tests() {}

    static void prepare(Set<String> tests) {
        names = tests;
    }

    public static synchronized void enter(Object instance, String method) {
        if (Thread.currentThread() == thread) {
            depth++;
            return;
        }
        String name = instance.getClass().getName() + "::" + method;
        if (names.contains(name)) {
            // A test that its framework has timed out never ends.
            close();
            open = name;
            thread = Thread.currentThread();
            depth = 1;
        }
    }

    public static synchronized void exit() {
        if (Thread.currentThread() == thread && --depth == 0) {
            close();
        }
    }

    private static void close() {
        if (open != null && Cover.isOn()) {
            Cover.flush(open);
        } else if (open != null) {
            Values.endTest(open);
        }
        open = null;
        thread = null;
    }
}
