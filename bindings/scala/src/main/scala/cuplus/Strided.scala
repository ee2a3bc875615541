package cuplus

import java.util.Objects
import scala.annotation.varargs

/** An array of any shape in a JVM array or a buffer, for fills, their parameters and `choose`. It is a
  * view, and owns nothing. The element at (i, j, ...) is number `first + i * strides(0) + j * strides(1) + ...`
  * of the storage. A shard also has the shape of its whole and then its start there, in `shard`.
  */
final case class Strided(
    storage: Any,
    first: Long,
    shape: Vector[Long],
    strides: Vector[Long],
    halfType: Int = 0,
    shard: Vector[Long] = Vector()
) {
  require(strides.length == rank && shape.forall(_ >= 0), s"no array has $layout")
  require(shard.isEmpty || shard.length == 2 * rank, s"a shard of $layout needs ${rank} axes")
  start: Unit

  /** The part from `from` up to, but not including, `until` along one axis. */
  def slice(axis: Int, from: Long, until: Long): Strided = {
    Objects.checkFromToIndex(from, until, shape(axis))
    val moved = if (shard.isEmpty) shard else shard.updated(rank + axis, shard(rank + axis) + from)
    copy(first = first + from * strides(axis), shape = shape.updated(axis, until - from), shard = moved)
  }

  /** A fill gives it the values of the part of an array of the shape `whole` that begins at `start`. */
  def shardOf(whole: Array[Long], start: Array[Long]): Strided = {
    require(whole.length == start.length, "the whole and the start need the same number of axes")
    copy(shard = whole.toVector ++ start)
  }

  /** Takes `Short` elements for IEEE half precision. */
  def asFloat16: Strided = copy(halfType = Api.TYPE_F16)

  /** Takes them for bfloat16. */
  def asBFloat16: Strided = copy(halfType = Api.TYPE_BF16)

  private[cuplus] def rank: Int = shape.length

  /** The storage from the first element on. This checks the bounds, which the library does not know. */
  private[cuplus] def start: Region[_] = {
    val all = Region.of(storage)
    // Doubles cannot overflow, and are exact as far as any storage reaches.
    var least, most = first.toDouble
    for (axis <- 0 until rank) {
      val span = (shape(axis) - 1.0) * strides(axis)
      if (span < 0) least += span else most += span
    }
    if (shape.contains(0L)) all
    else if (least >= 0 && most < all.length) all.slice(first, all.length)
    else throw new IndexOutOfBoundsException(s"from element $first, $layout do not fit ${all.length} elements")
  }

  private def layout = s"the shape (${shape.mkString(", ")}) and the strides (${strides.mkString(", ")})"
}

object Strided {

  /** Starts at the first element of an array or a buffer, and is row-major without gaps. */
  @varargs def of(storage: Any, shape: Long*): Strided =
    Strided(storage, 0, shape.toVector, shape.toVector.drop(1).scanRight(1L)(Math.multiplyExact).take(shape.length))

  /** Strides may be negative, and 0 in what is only read. */
  def of(storage: Any, first: Long, shape: Array[Long], strides: Array[Long]): Strided =
    Strided(storage, first, shape.toVector, strides.toVector)

  /** An array or a buffer has one axis, and a tile two. */
  private[cuplus] def from(any: Any): Strided = any match {
    case it: Strided => it
    case it: Tile[_] => it.view
    case _           => Strided(any, 0, Vector(Region.of(any).length), Vector(1))
  }
}
