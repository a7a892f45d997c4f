package billing;

/** What a customer owes. */
public final class Invoice {
    private final long net;
    private final int taxPerMille;

    public Invoice(long net, int taxPerMille) {
        this.net = net;
        this.taxPerMille = taxPerMille;
    }

    /** Returns the amount to pay, with tax. */
    public long total(Currency currency) {
        long tax = net * taxPerMille / 1000;
        return net + tax;
    }

    /** Returns the line at the foot of the page. */
    public String footer(Currency currency) {
        return "Due: " + total(currency) + " " + currency.code();
    }
}
