import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.Test;

/** The part of the training that needs Java 8. */
public class Lambdas {
    @Test
    public void streams() {
        Stream.of(1, 2).filter(n -> n > 1).map(String::valueOf).sorted().collect(Collectors.toList()).forEach(s -> s.concat("n" + s));
    }
}
