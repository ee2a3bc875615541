package cuplus

import com.sun.jna.{Native, Pointer}
import java.nio
import java.util.Objects

/** Elements that follow each other in a buffer, an NIO buffer or a JVM `array`, and the stream that works on them. */
private[cuplus] final case class Region[A](
    handle: Handle,
    element: Element[A],
    length: Long,
    stream: Stream = Stream.Default,
    isOnDevice: Boolean = false,
    array: AnyRef = null,
    first: Long = 0
) {
  def offset: Long = first * element.size
  def bytes: Long = length * element.size

  /** It is valid while the handle is retained. In an array, it counts from the array's start. */
  def address: Long = handle.id + offset

  def isBuffer: Boolean = handle.isInstanceOf[Handle.Owned]

  /** The stream in a form that events can order. */
  def resolvedStream: Stream = DefaultStreams.resolve(stream, handle.device)

  def slice(from: Long, until: Long): Region[A] =
    copy(first = first + Objects.checkFromToIndex(from, until, length), length = until - from)
}

private[cuplus] object Region {

  /** All of a buffer or an array, or what remains of an NIO buffer. */
  def of(storage: Any): Region[_] = storage match {
    case it: Buffer[_] => it.region
    case it: nio.Buffer if it.hasArray =>
      of(it.array).slice(it.arrayOffset + it.position(), it.arrayOffset + it.limit())
    case it: nio.Buffer => direct(it, Element.ofNio[Any](it))
    case _ =>
      val element = Element.ofArray[Any](storage)
      Region(Handle.Null, element, java.lang.reflect.Array.getLength(storage), array = storage.asInstanceOf[AnyRef])
  }

  /** What remains of a direct NIO buffer, which is of that element or of bytes. */
  def direct[A](buffer: nio.Buffer, element: Element[A]): Region[A] = {
    require(buffer.isDirect, "the NIO buffer is not direct: copy its array instead")
    val own = Element.ofNio[Any](buffer)
    val bytes = buffer.remaining.toLong * own.size
    require(own.size == 1 || (own eq element), s"a buffer of $element needs a ByteBuffer or a ${element}Buffer")
    require(bytes % element.size == 0, s"$bytes bytes are not whole elements of $element")
    // NIO starts out big-endian, and would silently show other numbers than the device has.
    require(
      element.size == 1 || own.order(buffer) == nio.ByteOrder.nativeOrder,
      "the NIO buffer is not in the machine's byte order: call order(ByteOrder.nativeOrder())"
    )
    Loader.ensureLinked()
    def start = Pointer.nativeValue(Native.getDirectBufferPointer(buffer)) + buffer.position().toLong * own.size
    Region(new Handle(if (bytes > 0) start else 0, lender = buffer), element, bytes / element.size)
  }

  def writable[S](storage: S): S = storage match {
    case it: nio.Buffer if it.isReadOnly => throw new nio.ReadOnlyBufferException
    case _                               => storage
  }
}
