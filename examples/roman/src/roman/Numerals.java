package roman;

/** Reads Roman numerals. */
public final class Numerals {
    private Numerals() {}

    /** A digit that stands before a greater one is subtracted. */
    public static int parse(String numeral) {
        int total = 0;
        for (int i = 0; i < numeral.length(); i++) {
            int value = digit(numeral.charAt(i));
            int next = i + 1 < numeral.length() ? digit(numeral.charAt(i + 1)) : 0;
            if (value <= next) {
                total -= value;
            } else {
                total += value;
            }
        }
        return total;
    }

    public static boolean isNumeral(String text) {
        try {
            return parse(text) > 0;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    static int digit(char letter) {
        switch (letter) {
            case 'I': return 1;
            case 'V': return 5;
            case 'X': return 10;
            case 'L': return 50;
            case 'C': return 100;
            case 'D': return 500;
            case 'M': return 1000;
            default: throw new IllegalArgumentException("not a Roman digit: " + letter);
        }
    }
}
