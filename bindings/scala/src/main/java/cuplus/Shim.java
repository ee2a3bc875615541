package cuplus;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * The native calls that are not generated. They throw as those of {@link Api} do, but retain nothing, and
 * need {@code Loader.ensureLinked} first.
 *
 * <p>An Object and an offset make one pointer: an array of a primitive type and a number of bytes into
 * it, or null and an address. Nothing checks the array's type or length.
 */
final class Shim {
    private Shim() {}

    /** Takes the addresses of {@code Api.FUNCTIONS}. */
    static native void link(long[] functions);

    /** {@code cuplus_fill_host}. With no array, it returns one value in its low bits. */
    static native long fill(
            Object array, long offset, long count, int kind, int type, double real0, double real1, double real2,
            double real3, long integer0, long integer1, long weights, long seed, long position, int substream);

    /**
     * {@code cuplus_choose} with its options, or {@code cuplus_fill_array} with its distribution. Each array
     * has in {@code layouts} its place, offset, type, rank, shape and strides. A shard's whole and start come last.
     */
    static native void generate(
            boolean chooses, boolean onHost, Object[] storage, long[] layouts, byte[] struct, long[] rng, long stream);

    /** Refuses a NUL, at which C would silently cut the text. */
    static byte[] cString(String text) {
        if (text.indexOf(0) >= 0) throw new IllegalArgumentException("a string for the library must not contain NUL");
        return (text + '\0').getBytes(UTF_8);
    }

    /** shim.c calls this, so a virtual thread is still on the system's thread that has the message. */
    private static void fail(int status) {
        byte[] text = new byte[(int) Api.cuplus_error_message(null, 0) + 1];
        Api.cuplus_error_message(text, text.length);
        throw new CuplusException(status, new String(text, 0, text.length - 1, UTF_8));
    }
}
