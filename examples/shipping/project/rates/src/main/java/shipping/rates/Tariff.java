package shipping.rates;

/** Postage, in cents. */
public final class Tariff {
    /** The value of goods from which postage is free. */
    public static final int FREE_FROM = 5000;

    private static final int BASE = 300;
    private static final int PER_KILO = 150;

    private Tariff() {}

    /** Every kilo that is begun counts in full. */
    public static int postage(int grams) {
        int kilos = grams / 1000;
        return BASE + kilos * PER_KILO;
    }
}
