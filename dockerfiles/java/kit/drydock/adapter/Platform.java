package drydock.adapter;

import drydock.Framework;
import drydock.Run;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the JUnit Platform's engines, such as JUnit 5. It calls only what version 1.0 already had. */
public final class Platform implements Framework, TestExecutionListener, PostDiscoveryFilter {
    private final Launcher launcher = LauncherFactory.create();
    private String className;
    private Run run;
    private TestPlan plan;
    private boolean found;

    @Override
    public boolean run(Class<?> type, Run run) {
        this.className = type.getName();
        this.run = run;
        found = false;
        launcher.execute(LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClass(type)).filters(this).build(), this);
        return found;
    }

    @Override
    public FilterResult apply(TestDescriptor descriptor) {
        TestSource source = descriptor.getSource().orElse(null);
        found |= source != null;
        if (source instanceof MethodSource) {
            MethodSource method = (MethodSource) source;
            return FilterResult.includedIf(run.wants(Run.testId(method.getClassName(), method.getMethodName())));
        }
        return FilterResult.included(null);
    }

    private String classOf(TestIdentifier test) {
        TestSource source = test.getSource().orElse(null);
        if (source instanceof MethodSource) {
            return ((MethodSource) source).getClassName();
        }
        if (source instanceof ClassSource) {
            return ((ClassSource) source).getClassName();
        }
        TestIdentifier parent = plan.getParent(test).orElse(null);
        return parent == null ? className : classOf(parent);
    }

    private String id(TestIdentifier test) {
        boolean named = test.isTest() || test.getSource().orElse(null) instanceof MethodSource;
        return named ? Run.testId(classOf(test), test.getLegacyReportingName()) : classOf(test);
    }

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        this.plan = plan;
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.isTest()) {
            run.started(id(test));
        }
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        run.skipped(id(test), reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable cause = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            run.failed(id(test), cause);
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            run.skipped(id(test), cause == null ? "" : cause.getMessage());
        } else if (test.isTest()) {
            run.passed(id(test));
        }
    }
}
