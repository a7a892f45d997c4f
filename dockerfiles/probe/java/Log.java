package drydock.probe;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;

/** Appends the records that drydock_probe describes. It never throws, since that would change what the test does. */
final class Log {
    private static final int MAX_BYTES = 48 << 20;

    // Streams, since a channel closes when a test interrupts its thread.
    private static FileOutputStream out;
    private static RandomAccessFile file;
    private static int written;

    private Log() {}

    static void open(String path) throws IOException {
        out = new FileOutputStream(path, true);
        file = new RandomAccessFile(path, "rw");
    }

    static synchronized void add(String kind, Object id, Object subject, List<String> rest) {
        StringBuilder line = new StringBuilder("[\"").append(kind).append('"');
        quote(line, id.toString());
        quote(line, subject.toString());
        for (int i = 0; rest != null && i < rest.size(); i++) {
            quote(line, rest.get(i));
        }
        line.append("]\n");
        try {
            if (written <= MAX_BYTES - line.length()) {
                written += line.length();
                out.write(line.toString().getBytes("ISO-8859-1"));
            }
        } catch (IOException e) {
            written = MAX_BYTES;
        }
    }

    private static void quote(StringBuilder line, String text) {
        line.append(",\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
                line.append(c);
            } else {
                line.append("\\u").append(Integer.toHexString(0x10000 + c).substring(1));
            }
        }
        line.append('"');
    }

    /** Drops all records. */
    static synchronized void clear() {
        try {
            file.setLength(0);
            written = 0;
        } catch (IOException e) {
            written = MAX_BYTES;
        }
    }

    /** Takes no more records. */
    static synchronized void seal() {
        written = MAX_BYTES;
    }
}
