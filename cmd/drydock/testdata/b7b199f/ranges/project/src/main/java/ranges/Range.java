package ranges;

/** The whole numbers from low to high, both included. */
public final class Range {
    public static final String SEPARATOR = "..";

    private final int low;
    private final int high;

    public Range(int low, int high) {
        if (low > high) {
            throw new IllegalArgumentException(low + " is above " + high);
        }
        this.low = low;
        this.high = high;
    }

    public int size() {
        return high - low + 1;
    }

    public boolean contains(int value) {
        return low <= value && value < high;
    }

    public int clamp(int value) {
        return Math.max(low, Math.min(high, value));
    }

    @Override
    public String toString() {
        return low + SEPARATOR + high;
    }
}
