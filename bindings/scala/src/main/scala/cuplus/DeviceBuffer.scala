package cuplus

import java.util.Objects

/** Memory on the device of its stream. It starts out uncleared. */
final class DeviceBuffer[A] private[cuplus] (part: Region[A]) extends Buffer[A](part) {
  def slice(from: Long, until: Long): DeviceBuffer[A] = new DeviceBuffer(region.slice(from, until))
  def on(stream: Stream): DeviceBuffer[A] = new DeviceBuffer(region.copy(stream = stream))

  /** Queues setting every byte to `value`. */
  def setBytes(value: Byte): Unit = Api.cuplus_memset(region, value, bytes, stream)

  /** Queues setting every element to `value`. */
  def setAll(value: A): Unit = repeat(region.element.bytesOf(value))

  /** Queues repeating a few elements, 16 bytes at most, such as the two parts of a complex number. */
  def setPattern(pattern: Array[A]): Unit = {
    require(
      (Element.ofArray[A](pattern) eq region.element) && pattern.nonEmpty && length % pattern.length == 0,
      s"$this is not a whole number of patterns of ${pattern.length} ${Element.ofArray[A](pattern)}"
    )
    repeat(region.element.bytesOf(pattern.toSeq: _*))
  }

  private def repeat(pattern: Array[Byte]): Unit =
    Api.cuplus_memset_pattern(region, pattern, pattern.length, bytes / pattern.length, stream)

  /** Declares that another library is about to use the memory on `stream`. */
  def recordUse(stream: Stream): Unit = region.handle.use(Api.cuplus_memory_record_use(_, stream))
}

object DeviceBuffer {
  def apply[A](length: Long, stream: Stream = Stream.Default)(implicit element: Element[A]): DeviceBuffer[A] = {
    val (bytes, device) = (element.sizeOf(length), DefaultStreams.deviceOf(stream))
    val memory = Handle.create("buffer", Api.cuplus_free, device, bytes)(Api.cuplus_malloc(bytes, stream))
    new DeviceBuffer(Region(memory, element, length, stream, isOnDevice = true))
  }

  /** A buffer with a copy of `array`. */
  def from[A: Element](array: Array[A], stream: Stream = Stream.Default): DeviceBuffer[A] = {
    val buffer = apply[A](array.length.toLong, stream)
    try buffer.copyFrom(array)
    catch { case failure: Throwable => buffer.close(); throw failure }
    buffer
  }

  /** For Java: `allocate(float.class, 1000)`. */
  def allocate[A](element: Class[A], length: Long): DeviceBuffer[A] =
    allocate(element, length, Stream.Default)

  def allocate[A](element: Class[A], length: Long, stream: Stream): DeviceBuffer[A] =
    apply(length, stream)(Element.of(element))

  /** Stands for another library's memory on the current device. Closing it frees nothing. */
  def wrap[A](element: Class[A], address: Long, length: Long): DeviceBuffer[A] =
    wrap(element, address, length, Stream.Default)

  /** The same, on the device of `stream`. */
  def wrap[A](element: Class[A], address: Long, length: Long, stream: Stream): DeviceBuffer[A] =
    foreign(Element.of(element), address, length, stream)(_ => ())

  /** Takes the memory over. Once the buffer is closed or collected, and the device has done its
    * work, `release` runs. If the memory is refused, it stays the caller's.
    */
  def wrap[A](element: Class[A], address: Long, length: Long, stream: Stream, release: Runnable): DeviceBuffer[A] = {
    Objects.requireNonNull(release, "release")
    val device = stream.device
    foreign(Element.of(element), address, length, stream) { _ =>
      try device.synchronize()
      finally release.run()
    }
  }

  private def foreign[A](element: Element[A], address: Long, length: Long, stream: Stream)(
      free: Long => Unit
  ): DeviceBuffer[A] = {
    val bytes = element.sizeOf(length)
    require(address != 0 || length == 0, "the address is NULL")
    require(address % element.size == 0, f"the address $address%#x is not aligned for $element")
    // A copy would take any other address for host memory. The library checks the length in each call.
    if (bytes > 0) Api.cuplus_memory_record_use(address, stream)
    val memory = new Handle.Owned("buffer", address, free, DefaultStreams.deviceOf(stream))
    new DeviceBuffer(Region(memory, element, length, stream, isOnDevice = true))
  }
}
