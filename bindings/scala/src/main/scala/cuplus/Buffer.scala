package cuplus

import java.nio
import java.util.function.LongFunction

/** Device or pinned memory. Its fills and copies run in order on its `stream`.
  *
  * A view, from `slice` or `on`, shares the memory: closing either closes both.
  */
abstract class Buffer[A] private[cuplus] (private[cuplus] val region: Region[A]) extends AutoCloseable {
  import region.element

  /** The number of elements. */
  final def length: Long = region.length
  final def bytes: Long = region.bytes
  final def stream: Stream = region.stream

  /** A view of the elements from `from` up to, but not including, `until`. */
  def slice(from: Long, until: Long): Buffer[A]

  /** A view whose work runs on another stream. Order the two streams with an [[Event]]. */
  def on(stream: Stream): Buffer[A]

  final def toArray: Array[A] = {
    require(length <= Int.MaxValue, s"$length elements do not fit an array: copy slices")
    val array = element.tag.newArray(length.toInt)
    copyTo(array)
    array
  }

  /** Copies an array of the same length. Like all but `copyFromAsync`, it is done on return. */
  final def copyFrom(array: Array[A]): Unit = Copy(region, Region.of(array)).run()
  final def copyTo(array: Array[A]): Unit = Copy(Region.of(array), region).run()

  /** Copies `length` elements, which begin at `start` in the array. */
  final def copyFrom(array: Array[A], start: Int): Unit = Copy(region, partOf(array, start)).run()
  final def copyTo(array: Array[A], start: Int): Unit = Copy(partOf(array, start), region).run()

  /** Copies what remains of a direct buffer in the machine's byte order. Its position stays. */
  final def copyFrom(direct: nio.Buffer): Unit = Copy(region, Region.direct(direct, element)).run()
  final def copyTo(direct: nio.Buffer): Unit = Copy(Region.direct(Region.writable(direct), element), region).run()

  /** Copies a buffer of the same length, in order with the work on the streams of both. */
  final def copyFrom(source: Buffer[A]): Unit = Copy(region, source.region).run()

  /** Queues that copy. Pinned memory must be left alone until the stream has done it. */
  final def copyFromAsync(source: Buffer[A]): Unit = Copy(region, source.region).queue()

  /** Lends the address to another library. The memory is not freed while `body` runs. */
  final def withAddress[R](body: LongFunction[R]): R = region.handle.use(_ => body(region.address))

  /** Frees the memory, once the calls that are using it have returned. It may be repeated. */
  final def close(): Unit = region.handle.close()

  override def toString: String = s"${getClass.getSimpleName}[$element]($length)"

  private def partOf(array: Array[A], start: Int): Region[_] = Region.of(array).slice(start, start + length)
}
