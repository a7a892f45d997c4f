package ranges;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class RangesTest {
    @Test
    public void parseReadsBothEnds() {
        assertEquals(6, Ranges.parse("-2..3").size());
    }

    @Test
    public void parseReadsWhatIsPrinted() {
        assertEquals(3, Ranges.parse(new Range(7, 9).toString()).size());
    }

    @Test(expected = IllegalArgumentException.class)
    public void parseNeedsTwoEnds() {
        Ranges.parse("7");
    }
}
