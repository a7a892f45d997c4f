package shipping.checkout;

import shipping.rates.Tariff;

/** Goods of some value, in cents, and weight. */
public final class Order {
    private int cents;
    private int grams;

    public Order add(int itemCents, int itemGrams) {
        cents += itemCents;
        grams += itemGrams;
        return this;
    }

    public int total() {
        if (cents > Tariff.FREE_FROM) {
            return cents;
        }
        return cents + Tariff.postage(grams);
    }
}
