package cuplus

import com.sun.jna.Pointer
import java.nio

/** Host memory that devices copy at full speed and in the background, and that kernels can reach. */
final class PinnedBuffer[A] private (part: Region[A]) extends Buffer[A](part) {
  def slice(from: Long, until: Long): PinnedBuffer[A] = new PinnedBuffer(region.slice(from, until))
  def on(stream: Stream): PinnedBuffer[A] = new PinnedBuffer(region.copy(stream = stream))

  /** Lends the memory itself, without waiting for any stream. The view must not outlive `body`. */
  def withBytes[R](body: nio.ByteBuffer => R): R = {
    require(bytes <= Int.MaxValue, s"$bytes bytes do not fit a ByteBuffer: take a slice")
    withAddress { address =>
      val view =
        if (bytes == 0) nio.ByteBuffer.allocateDirect(0)
        else new Pointer(address).getByteBuffer(0, bytes)
      body(view.order(nio.ByteOrder.nativeOrder))
    }
  }
}

object PinnedBuffer {
  def apply[A](length: Long, stream: Stream = Stream.Default)(implicit element: Element[A]): PinnedBuffer[A] = {
    val bytes = element.sizeOf(length)
    val memory = Handle.create("buffer", Api.cuplus_pinned_free, bytes = bytes)(Api.cuplus_pinned_malloc(bytes, stream))
    new PinnedBuffer(Region(memory, element, length, stream))
  }

  /** For Java: `allocate(float.class, 1000)`. */
  def allocate[A](element: Class[A], length: Long): PinnedBuffer[A] =
    allocate(element, length, Stream.Default)

  def allocate[A](element: Class[A], length: Long, stream: Stream): PinnedBuffer[A] =
    apply(length, stream)(Element.of(element))

  /** Pins what remains of a direct buffer. Closing the result unpins it, and leaves it valid. */
  def register[A](element: Class[A], direct: nio.Buffer): PinnedBuffer[A] =
    register(element, direct, Stream.Default)

  def register[A](element: Class[A], direct: nio.Buffer, stream: Stream): PinnedBuffer[A] = {
    val host = Region.direct(Region.writable(direct), Element.of(element))
    Ownership.collectingIfFull(Api.cuplus_pinned_register(host.address, host.bytes, stream))
    // By naming `host`, this keeps the NIO buffer's memory until it is unpinned.
    val registration = new Handle.Owned("buffer", host.address, _ => host.handle.use(Api.cuplus_pinned_unregister))
    new PinnedBuffer(host.copy(handle = registration, stream = stream))
  }
}
