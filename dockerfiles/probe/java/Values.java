package drydock.probe;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Records the arguments, variables and results of the plan's sites. Their code hands over each
 * variable, and then says what is happening. Nothing here throws.
 */
public final class Values {
    // The bounds are those of values.py.
    private static final int CALLS = 3000;
    private static final int LINES = 3000;
    private static final int VISITS = 3;
    private static final int FOLLOWED = 200000;
    private static final int UNLISTED = 0;
    private static final int NONE = -1;

    private static final ThreadLocal<Values> OF_THREAD = new ThreadLocal<Values>() {
        @Override
        protected Values initialValue() {
            return new Values();
        }
    };
    private static String wanted;
    private static int[] calls;
    private static int[] lines;
    private static int lastId;

    /** The names and values, in turn, that have been handed over since the last event. */
    private List<Object> handed = new ArrayList<>();
    private Call top;
    /** Set while values are being read, should that run a site. */
    private boolean busy;

    private static final class Call {
        Call caller;
        int site;
        /** 0 if the call is not recorded. */
        int id;
        boolean detailed;
        int followed;
        /** The line that is running, and what it will be listed as. */
        int line;
        int listed = NONE;
        List<Object> variables;
        Map<String, String> seen;
        Map<Integer, Integer> visits;
    }

    private Values() {}

    static synchronized void prepare(int sites, String test) {
        calls = new int[sites];
        lines = new int[sites];
        wanted = test;
    }

    /** A build tool runs the whole class. Only the wanted test's records are kept. */
    static synchronized void endTest(String test) {
        if (wanted == null) {
            return;
        }
        if (test.equals(wanted)) {
            Log.seal();
            wanted = null;
        } else {
            Log.clear();
            prepare(calls.length, wanted);
        }
    }

    private static synchronized int admit(int site) {
        if (calls[site] == CALLS) {
            Log.add("more", "", site, null);
        }
        calls[site] = Math.min(calls[site] + 1, CALLS + 1);
        return calls[site] > CALLS ? 0 : ++lastId;
    }

    public static void variable(Object value, String name) {
        Values own = OF_THREAD.get();
        if (!own.busy) {
            own.handed.add(name);
            own.handed.add(value);
        }
    }

    public static void enter(int site) {
        OF_THREAD.get().see("call", site, 0, null);
    }

    public static void line(int site, int line) {
        OF_THREAD.get().see("line", site, line, null);
    }

    public static void returned(Object value, int site) {
        OF_THREAD.get().see("returned", site, 1, value);
    }

    public static void ended(int site) {
        OF_THREAD.get().see("returned", site, 0, null);
    }

    public static void raised(Object error, int site) {
        OF_THREAD.get().see("raised", site, 1, error);
    }

    /** The number is the line, or else says whether there is a value. */
    private void see(String event, int site, int number, Object value) {
        if (busy) {
            return;
        }
        busy = true;
        try {
            if (event.equals("call")) {
                begin(site);
                return;
            }
            // A call is left over if the stack overflowed while it was ending.
            while (top != null && top.site != site) {
                top = top.caller;
            }
            Call call = top;
            if (call != null && !event.equals("line")) {
                top = call.caller;
            }
            if (call == null || call.id == 0) {
                return;
            }
            if (call.detailed && !event.equals("raised")) {
                List<Object> spare = call.variables;
                call.variables = handed;
                handed = spare;
            }
            if (event.equals("line")) {
                step(call, number);
            } else {
                end(call, event, number == 0 ? "" : Render.show(value));
            }
        } catch (Throwable e) {
            // Such as a StackOverflowError, which the program itself may not have met.
        } finally {
            busy = false;
            handed.clear();
        }
    }

    private void begin(int site) {
        Call call = new Call();
        call.caller = top;
        call.site = site;
        top = call;
        call.id = admit(site);
        if (call.id != 0) {
            call.detailed = lines[site] < LINES;
            call.variables = new ArrayList<>(handed);
            call.seen = new LinkedHashMap<>();
            call.visits = new HashMap<>();
            Log.add("call", call.id, site, changes(call));
        }
    }

    private static void step(Call call, int line) {
        if (!call.detailed || call.followed > FOLLOWED) {
            return;
        }
        call.followed++;
        int visits = call.visits.containsKey(line) ? call.visits.get(line) + 1 : 1;
        call.visits.put(line, visits);
        if (visits <= VISITS || call.listed > 0) {
            list(call);
        }
        call.line = line;
        call.listed = visits <= VISITS ? line : UNLISTED;
    }

    private static void list(Call call) {
        if (call.listed != NONE) {
            Log.add("line", call.id, call.listed, changes(call));
            lines[call.site]++;
        }
    }

    private static void end(Call call, String event, String value) {
        list(call);
        if (call.listed == UNLISTED && call.followed <= FOLLOWED) {
            Log.add("line", call.id, call.line, null);
        }
        Log.add(event, call.id, value, null);
    }

    /** The names and values, in turn, that differ from the last time. */
    private static List<String> changes(Call call) {
        Map<String, String> now = Render.variables(call.variables);
        List<String> changed = new ArrayList<>();
        for (Map.Entry<String, String> variable : now.entrySet()) {
            if (!variable.getValue().equals(call.seen.get(variable.getKey()))) {
                changed.add(variable.getKey());
                changed.add(variable.getValue());
            }
        }
        call.seen = now;
        return changed;
    }
}
