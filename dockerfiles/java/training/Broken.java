/** Trains the compiler's way of reporting errors. */
public class Broken {
    int wrong(String text) {
        text.substring("one", missing);
        return text;
    }
}
