package billing;

/** A kind of money. Amounts are in cents. */
public final class Currency {
    private final String code;
    private final long smallestCoin;

    public Currency(String code, long smallestCoin) {
        this.code = code;
        this.smallestCoin = smallestCoin;
    }

    /** Returns the three letters that name the currency. */
    public String code() {
        return code;
    }

    /** Returns the nearest amount that can be paid in coins. */
    public long roundToCoin(long cents) {
        return (cents + smallestCoin / 2) / smallestCoin * smallestCoin;
    }
}
