package cuplus

import java.nio
import scala.collection.mutable.ArrayBuilder

/** The random fills. Each value takes one position of the sequence, wherever it is put.
  *
  * A fill of device memory is queued on its buffer's stream. Any other runs on the CPU and is done on
  * return, and for arrays and NIO buffers starts no GPU.
  */
abstract class Fills private[cuplus] () extends StandardFills {

  /** A pinned buffer is filled once its stream has done its earlier work. */
  final def fill[A](buffer: Buffer[A], distribution: Distribution): Unit = {
    import buffer.{length, region, stream}
    if (distribution.needsArrays || !region.isOnDevice) fill(Strided.from(buffer), distribution)
    else distribution.withStruct(region.element) { struct =>
      withRngFor(region)(Api.cuplus_fill(region, length, struct, _, stream))
    }
  }

  final def fill[A](array: Array[A], distribution: Distribution): Unit =
    fill(array, 0, java.lang.reflect.Array.getLength(array), distribution)

  /** Fills the elements from `from` up to, but not including, `until`. */
  def fill[A](array: Array[A], from: Int, until: Int, distribution: Distribution): Unit =
    fill(Strided.from(array).slice(0, from.toLong, until.toLong), distribution)

  /** Fills what remains of any NIO buffer of numbers, in its own byte order. Its position stays. */
  final def fill(buffer: nio.Buffer, distribution: Distribution): Unit = {
    val element = Element.ofNio[Any](Region.writable(buffer))
    def isNative = element.order(buffer) == nio.ByteOrder.nativeOrder && Region.of(buffer).address % element.size == 0
    if (buffer.hasArray || buffer.isDirect && (element.size == 1 || isNative)) fill(Strided.from(buffer), distribution)
    else fillCopy(buffer, element, distribution)
  }

  /** Fills row after row. */
  final def fill[A](tile: Tile[A], distribution: Distribution): Unit = fill(tile.view, distribution)

  /** Fills a shard of a matrix that has `stride` columns. Element (r, c) is the value at
    * `position + r * stride + c`, and the position advances by `rows * stride`.
    */
  final def fill[A](tile: Tile[A], distribution: Distribution, stride: Long): Unit = {
    require(stride >= 0, s"the stride cannot be $stride")
    fill(tile.view.shardOf(Array(tile.rows, stride), Array(0, 0)), distribution)
  }

  /** Fills in row-major order. The distribution's arrays broadcast against the target, as in NumPy. */
  final def fill(target: Strided, distribution: Distribution): Unit = {
    import distribution.{halfType, integer0 => dimensions}
    def whole = if (target.shard.isEmpty) target.shape else target.shard.take(target.rank)
    require(
      !distribution.isPoints || whole.dropRight(1).forall(_ == 1) || whole.last == dimensions,
      s"a row of $distribution is one point, so it cannot have ${whole.last} columns: " +
        s"give it $dimensions, or ask for ${whole.last} dimensions"
    )
    val parameters = distribution.operands.map { case (place, it) => (1 + place, Strided.from(it)) }
    val typed = if (target.halfType == 0 && halfType != 0) target.copy(halfType = halfType) else target
    val element = Region.of(target.storage).element
    distribution.withStruct(element, target.halfType)(generate(chooses = false, typed, parameters, _))
  }

  /** Fills `indices` with indices from 0, each drawn in proportion to `weights`. */
  final def choose(indices: AnyRef, weights: Any): Unit = choose(indices, weights, Sampling.independent)

  /** Both are arrays, buffers, tiles or [[Strided]], and each row of weights gives a row of indices.
    * In place of the weights, a whole number stands for that many equal ones.
    */
  final def choose(indices: AnyRef, weights: Any, sampling: Sampling): Unit = {
    val target = Strided.from(indices)
    require(target.shard.isEmpty, "choose takes no shard: move the generator to the shard's first row instead")
    weights match {
      case count: Number => generate(chooses = true, target, Nil, sampling.struct(Distribution.whole(count)))
      case _             => generate(chooses = true, target, Seq(1 -> Strided.from(weights)), sampling.struct(0))
    }
  }

  /** Keeps the buffers open, and the call's place on the streams of all. Each operand comes after its place. */
  private def generate(chooses: Boolean, target: Strided, operands: Seq[(Int, Strided)], struct: Array[Byte]): Unit = {
    Region.writable(target.storage): Unit
    val arrays = (0 -> target) +: operands
    val regions = arrays.map(_._2.start)
    val (isOnDevice, stream) = (regions.head.isOnDevice, regions.head.stream)
    require(
      regions.forall(_.isOnDevice == isOnDevice),
      "parameters and weights must lie where the target does: all in device memory, or all on the host"
    )
    val layouts = new ArrayBuilder.ofLong
    for (((place, it), region) <- arrays.zip(regions)) {
      layouts ++= Array[Long](place, region.address, region.element.libraryType(it.halfType), it.rank)
      layouts ++= it.shape ++= it.strides
    }
    val (storage, words) = (regions.map(_.array).toArray, (layouts ++= target.shard).result())
    def callAfter(waits: Seq[Region[_]]): Unit =
      if (waits.nonEmpty) Copy.despiteMarks(waits.head.stream.synchronize())(callAfter(waits.tail))
      else withRngFor(regions.head)(Shim.generate(chooses, !isOnDevice, storage, words, struct, _, stream.handle.id))
    Loader.ensureLinked()
    Handle.retaining(stream.handle +: regions.map(_.handle)) {
      if (isOnDevice) regions.head.resolvedStream.amid(regions)(callAfter(Nil))
      else callAfter(regions.filter(_.isBuffer))
    }
  }

  /** For an NIO buffer that the library cannot write as it is. A fill that marks elements arrives too. */
  private def fillCopy[A](buffer: nio.Buffer, element: Element[A], distribution: Distribution): Unit = {
    val values = element.tag.newArray(buffer.remaining)
    element.get(buffer, values)
    try fill(values, distribution)
    finally element.put(buffer, values)
  }
}

/** The process-wide generator, which C code shares. Its seed is `CUPLUS_SEED`, else 0. */
object GlobalGenerator extends Fills {

  /** Restarts it at position 0 of `seed`. */
  def reseed(seed: Long): Unit = Api.cuplus_seed(seed)

  private[cuplus] def withRngFor(target: Region[_])(call: Array[Long] => Unit): Unit = call(null)
}
