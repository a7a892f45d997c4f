package billing;

/** What a customer gets back. */
public final class Refund {
    private Refund() {}

    /** Returns the amount to pay back, with tax. */
    public static long amount(long net, int taxPerMille, Currency currency) {
        long tax = net * taxPerMille / 1000;
        return currency.roundToCoin(net + tax);
    }

    /** Says whether goods may still be brought back. */
    public static boolean isInTime(int daysSinceSale) {
        return daysSinceSale <= 30;
    }
}
