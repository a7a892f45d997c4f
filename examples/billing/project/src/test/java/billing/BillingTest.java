package billing;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class BillingTest {
    private static final Currency EURO = new Currency("EUR", 1);
    private static final Currency FRANC = new Currency("CHF", 5);

    @Test
    public void taxIsAdded() {
        assertEquals("Due: 1077 EUR", new Invoice(1000, 77).footer(EURO));
    }

    @Test
    public void aTotalCanBePaidInCoins() {
        assertEquals(1075, new Invoice(1000, 77).total(FRANC));
    }

    @Test
    public void aRefundCanBePaidInCoins() {
        assertEquals(1075, Refund.amount(1000, 77, FRANC));
    }
}
