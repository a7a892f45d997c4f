import static org.junit.Assert.assertEquals;

import org.junit.Test;

/** Compiled and run when the kit is built, to show that it works on the JDK. */
public class Check {
    @Test
    public void passes() {
        assertEquals("1", String.valueOf(1));
    }

    @Test
    public void fails() {
        assertEquals("one", "two");
    }
}
