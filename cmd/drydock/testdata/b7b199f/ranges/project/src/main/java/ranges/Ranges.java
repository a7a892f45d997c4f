package ranges;

/** Reads ranges as they are printed. */
public final class Ranges {
    private Ranges() {}

    public static Range parse(String text) {
        int at = text.indexOf(Range.SEPARATOR);
        if (at < 0) {
            throw new IllegalArgumentException("not a range: " + text);
        }
        String high = text.substring(at + Range.SEPARATOR.length());
        return new Range(Integer.parseInt(text.substring(0, at)), Integer.parseInt(high));
    }
}
