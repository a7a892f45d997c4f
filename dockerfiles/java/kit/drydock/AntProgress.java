package drydock;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import junit.framework.AssertionFailedError;
import junit.framework.Test;
import org.apache.tools.ant.taskdefs.optional.junit.JUnitResultFormatter;
import org.apache.tools.ant.taskdefs.optional.junit.JUnitTest;

/** Prints each test's name as Ant starts it, so that a hang has a culprit. It gives no results. */
public final class AntProgress implements JUnitResultFormatter {
    private static final PrintStream OUT = new PrintStream(new FileOutputStream(FileDescriptor.out), true);

    @Override
    public void startTestSuite(JUnitTest suite) {
        OUT.println("drydock-start " + suite.getName());
    }

    @Override
    public void startTest(Test test) {
        OUT.println("drydock-start " + test);
    }

    @Override
    public void endTest(Test test) {}

    @Override
    public void endTestSuite(JUnitTest suite) {}

    @Override
    public void addError(Test test, Throwable cause) {}

    @Override
    public void addFailure(Test test, AssertionFailedError cause) {}

    @Override
    public void setOutput(OutputStream out) {}

    @Override
    public void setSystemOutput(String text) {}

    @Override
    public void setSystemError(String text) {}
}
