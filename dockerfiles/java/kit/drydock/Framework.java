package drydock;

/** A test framework. Its adapter is loaded beside the project's own version of it. */
public interface Framework {
    /** Runs the selected tests of a class, or returns false if the class is not this framework's. */
    boolean run(Class<?> type, Run run) throws Exception;
}
