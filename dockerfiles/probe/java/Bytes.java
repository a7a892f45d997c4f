package drydock.probe;

import java.io.ByteArrayOutputStream;

/** Writes the big-endian numbers of a class file. */
final class Bytes extends ByteArrayOutputStream {
    Bytes u1(int n) {
        write(n);
        return this;
    }

    /** Whatever outgrows its place, be it code or constants, ends up here. */
    Bytes u2(int n) {
        if (n >>> 16 != 0) {
            throw new IllegalStateException("too large for a class file");
        }
        return u1(n >> 8).u1(n);
    }

    Bytes u4(int n) {
        return u2(n >>> 16).u2(n & 0xffff);
    }

    Bytes copy(byte[] from, int start, int end) {
        write(from, start, end - start);
        return this;
    }

    Bytes add(Bytes other) {
        return copy(other.buf, 0, other.count);
    }

    Bytes attribute(int name, Bytes content) {
        return u2(name).u4(content.size()).add(content);
    }
}
