package shipping.rates;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TariffTest {
    @ParameterizedTest
    @CsvSource({"0, 300", "1000, 450", "3000, 750"})
    void wholeKilos(int grams, int cents) {
        assertEquals(cents, Tariff.postage(grams));
    }

    @Test
    void aBegunKiloCountsInFull() {
        assertEquals(600, Tariff.postage(1001));
    }
}
