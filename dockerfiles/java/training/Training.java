import static org.junit.Assert.assertEquals;

import java.io.StringReader;
import java.math.BigDecimal;
import java.text.SimpleDateFormat;
import java.util.Arrays;
import java.util.Date;
import java.util.Scanner;
import java.util.TreeMap;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Compiled and run once, to learn which of the JDK's classes belong in the class archive. */
public class Training {
    enum Kind { SMALL, LARGE }

    @Rule
    public final TemporaryFolder folder = new TemporaryFolder();

    @Test(timeout = 60000)
    public void usesTheLibrary() throws Exception {
        final TreeMap<String, Object> values = new TreeMap<>();
        try (Scanner words = new Scanner(new StringReader("1 2"))) {
            values.put(words.next().replaceAll("\\d", "x"), new SimpleDateFormat("yyyy").format(new Date(0)));
        }
        new Runnable() {
            @Override
            public void run() {
                assert values.size() > 0;
            }
        }.run();
        switch (Kind.valueOf("SMALL")) {
        case SMALL:
            values.put(folder.newFile().getName(), Arrays.asList(1, 2));
            break;
        default:
        }
        assertEquals("1.50", String.format("%.2f", new BigDecimal("1.5")));
    }

    @Test
    public void fails() {
        assertEquals("one", "two");
    }
}
