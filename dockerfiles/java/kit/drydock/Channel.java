package drydock;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * The two pipes to the driver. A command is lists of strings. An event is a line with a
 * token and a JSON array, so that output aimed blindly at open descriptors counts for nothing.
 */
final class Channel {
    private static final int MAX_FIELD = 32 * 1024;

    private final DataInputStream commands;
    private final OutputStream events;
    private final String token;

    Channel(String commands, String events) throws IOException {
        this.commands = new DataInputStream(new BufferedInputStream(new FileInputStream(commands)));
        this.events = new FileOutputStream(events);
        this.token = word();
    }

    List<String> list() throws IOException {
        List<String> list = new ArrayList<>();
        for (int left = commands.readInt(); left > 0; left--) {
            byte[] text = new byte[commands.readInt()];
            commands.readFully(text);
            list.add(new String(text, "UTF-8"));
        }
        return list;
    }

    String word() throws IOException {
        return list().get(0);
    }

    synchronized void send(String... fields) {
        StringBuilder line = new StringBuilder("\n").append(token);
        char separator = '[';
        for (String field : fields) {
            line.append(separator).append('"');
            separator = ',';
            for (int i = 0; i < Math.min(field.length(), MAX_FIELD); i++) {
                char c = field.charAt(i);
                if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                    line.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
                } else {
                    line.append(c);
                }
            }
            line.append('"');
        }
        try {
            events.write(line.append("]\n").toString().getBytes("ISO-8859-1"));
        } catch (IOException e) {
            Runtime.getRuntime().halt(1);
        }
    }
}
