package drydock.probe;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Marks the lines that run, in a file that outlives a JVM that hangs or exits. */
public final class Cover {
    private static ByteBuffer hits;
    private static int slots;
    /** Where marks go: to the file's second half while a class is being initialized. */
    private static int offset;
    private static int loading;

    private Cover() {}

    static void open(String path, int count) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path, "rw")) {
            hits = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 2L * count);
        }
        slots = count;
    }

    static boolean isOn() {
        return slots > 0;
    }

    public static void hit(int slot) {
        hits.put(offset + slot, (byte) 1);
    }

    /** The first test to use a class would otherwise seem to be the only one that needs its initializer. */
    public static synchronized void loading(int step) {
        loading += step;
        offset = loading > 0 ? slots : 0;
    }

    /** Gives a test the lines that ran since the one before it ended. */
    static void flush(String test) {
        char[] hex = new char[(slots + 7) / 8 * 2];
        for (int digit = 0; digit < hex.length; digit++) {
            int bits = 0;
            for (int slot = 4 * digit; slot < 4 * digit + 4; slot++) {
                bits <<= 1;
                if (slot < slots && hits.get(slot) != 0) {
                    bits |= 1;
                    hits.put(slot, (byte) 0);
                }
            }
            hex[digit] = Character.forDigit(bits, 16);
        }
        Log.add("test", test, new String(hex), null);
    }
}
