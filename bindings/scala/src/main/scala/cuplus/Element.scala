package cuplus

import java.nio
import scala.annotation.implicitNotFound
import scala.reflect.ClassTag

/** A type that buffers hold. */
@implicitNotFound("a buffer holds Byte, Short, Int, Long, Float or Double, not ${A}")
abstract class Element[A] private[cuplus] (
    private[cuplus] val size: Int,
    fillType: Int,
    private[cuplus] val argumentKind: Int
)(implicit private[cuplus] val tag: ClassTag[A]) extends Serializable {
  override def toString: String = tag.toString

  /** Each type has one instance. */
  protected def readResolve(): AnyRef = Element.of(tag.runtimeClass)

  /** The value that lies in the low bits. */
  private[cuplus] def fromBits(bits: Long): A

  // These two copy between native memory and a region of a JVM array.
  private[cuplus] def read(from: Long, to: Region[_]): Unit
  private[cuplus] def write(from: Region[_], to: Long): Unit

  private[cuplus] def append(to: nio.ByteBuffer, value: A): Unit
  private[cuplus] def get(from: nio.Buffer, values: Array[A]): Unit
  private[cuplus] def put(to: nio.Buffer, values: Array[A]): Unit
  private[cuplus] def order(buffer: nio.Buffer): nio.ByteOrder

  /** The values as they lie in memory. */
  private[cuplus] final def bytesOf(values: A*): Array[Byte] = {
    val bytes = Struct.view(new Array(values.length * size))
    values.foreach(append(bytes, _))
    bytes.array
  }

  /** The bytes of a buffer of that length. */
  private[cuplus] final def sizeOf(length: Long): Long = {
    require(length >= 0 && length <= Long.MaxValue / size, s"a buffer cannot have $length elements of $this")
    length * size
  }

  /** Its `CUPLUS_TYPE_`. `halfType` is that of a `Short`, and otherwise 0. */
  private[cuplus] final def libraryType(halfType: Int): Int =
    if ((halfType == 0) != (fillType == 0)) fillType + halfType
    else throw new IllegalArgumentException("Short elements go with asFloat16 or asBFloat16, and no others do")
}

object Element extends Elements
