package drydock.adapter;

import drydock.Framework;
import drydock.Run;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.junit.runner.Description;
import org.junit.runner.Request;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;

/** Runs JUnit 3 and 4 tests. It calls only what JUnit 4.0 already had. */
public final class JUnit4 extends RunListener implements Framework {
    /** The tests that have started and have no result yet. */
    private final Set<String> open = Collections.synchronizedSet(new HashSet<String>());
    private String className;
    private Run run;

    @Override
    public boolean run(Class<?> type, Run run) {
        this.className = type.getName();
        this.run = run;
        Runner runner = Request.aClass(type).getRunner();
        Selected selected = new Selected();
        try {
            if (!selected.hasAll(runner.getDescription())) {
                selected.apply(runner);
            }
        } catch (NoTestsRemainException e) {
            return true;
        }
        RunNotifier notifier = new RunNotifier();
        notifier.addListener(this);
        runner.run(notifier);
        return true;
    }

    /** A test is shown as "method(Class)". Anything else is a failure of the class's own. */
    private String id(Description description) {
        String shown = description.getDisplayName();
        int open = shown.lastIndexOf('(');
        if (open < 0 || !shown.endsWith(")") || shown.startsWith("initializationError") || shown.startsWith("(junit.framework.", open)) {
            return className;
        }
        return Run.testId(shown.substring(open + 1, shown.length() - 1), shown.substring(0, open));
    }

    @Override
    public void testStarted(Description description) {
        open.add(id(description));
        run.started(id(description));
    }

    @Override
    public void testFinished(Description description) {
        if (open.remove(id(description))) {
            run.passed(id(description));
        }
    }

    @Override
    public void testFailure(Failure failure) {
        open.remove(id(failure.getDescription()));
        run.failed(id(failure.getDescription()), failure.getException());
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        open.remove(id(failure.getDescription()));
        run.skipped(id(failure.getDescription()), failure.getMessage());
    }

    @Override
    public void testIgnored(Description description) {
        open.remove(id(description));
        run.skipped(id(description), "");
    }

    private final class Selected extends Filter {
        boolean hasAll(Description description) {
            for (Description child : description.getChildren()) {
                if (!hasAll(child)) {
                    return false;
                }
            }
            return description.isSuite() || shouldRun(description);
        }

        @Override
        public boolean shouldRun(Description description) {
            for (Description child : description.getChildren()) {
                if (shouldRun(child)) {
                    return true;
                }
            }
            return description.isTest() && run.wants(id(description));
        }

        @Override
        public String describe() {
            return "the selected tests";
        }
    }
}
