import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a waiting compiler warms up on: the usual constructs, in Java 5. */
public class Sample<T extends Comparable<T>> {
    private static final String NAME = "sample" + 1;
    private final Map<String, List<T>> items = new HashMap<String, List<T>>();

    @SuppressWarnings("unused")
    public int count(final String key, long limit) throws IOException {
        int total = 0;
        for (T item : items.containsKey(key) ? items.get(key) : new ArrayList<T>()) {
            try {
                switch (item.hashCode() % 2) {
                case 0:
                    total += Integer.valueOf(key.substring(1));
                    break;
                default:
                    total++;
                }
            } catch (NumberFormatException e) {
                throw new IOException(NAME + key + limit);
            }
        }
        return total;
    }

    @Override
    public String toString() {
        return new StringBuilder(NAME).append(items.size()).toString();
    }
}
