package roman;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import org.junit.Test;

public class NumeralsTest {
    @Test
    public void addsFallingDigits() {
        assertEquals(1666, Numerals.parse("MDCLXVI"));
    }

    @Test
    public void subtractsASmallerDigit() {
        assertEquals(94, Numerals.parse("XCIV"));
    }

    @Test
    public void parsesRepeats() {
        assertFalse(Numerals.isNumeral("X?"));
        assertEquals(20, Numerals.parse("XX"));
    }

    @Test
    public void refusesOtherLetters() {
        assertFalse(Numerals.isNumeral("XYZ"));
    }

    @Test
    public void refusesLowerCase() {
        assertFalse(Numerals.isNumeral("xiv"));
    }
}
