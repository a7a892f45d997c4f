package ranges;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

public class RangeTest {
    private final Range range = new Range(1, 5);

    @Test
    public void containsBothEnds() {
        assertTrue("the low end is missing", range.contains(1));
        assertTrue("the high end is missing", range.contains(5));
    }

    @Test
    public void containsNothingOutside() {
        assertFalse(range.contains(0));
        assertFalse(range.contains(6));
    }

    @Test
    public void sizeCountsBothEnds() {
        assertEquals(5, range.size());
    }

    @Test
    public void clampGivesTheNearestMember() {
        assertEquals(1, range.clamp(-3));
        assertEquals(4, range.clamp(4));
        assertEquals(5, range.clamp(9));
    }

    @Test(expected = IllegalArgumentException.class)
    public void endsMustBeInOrder() {
        new Range(2, 1);
    }
}
