package shipping.checkout;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.DisplayName;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

class OrderTest {
    @Test
    @DisplayName("postage goes by the weight of all items")
    void addsPostage() {
        assertEquals(2100, new Order().add(1000, 1500).add(500, 500).total());
    }

    @Nested
    class FreePostage {
        @Test
        void startsAtTheThreshold() {
            assertEquals(5000, new Order().add(5000, 1000).total());
        }

        @Test
        void doesNotStartBelowIt() {
            assertEquals(5449, new Order().add(4999, 1000).total());
        }
    }
}
