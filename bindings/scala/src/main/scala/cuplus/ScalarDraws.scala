package cuplus

import java.util.stream.DoubleStream

/** The draws of a `RandomGenerator`, as values of the library's distributions. Each takes one
  * position, and equals what a fill of its type puts there.
  */
abstract class ScalarDraws private[cuplus] () extends RangeDraws {
  import ScalarDraws._

  /** Integers above 127 would come out negative, so they are refused unless every byte is wanted. */
  final def nextByte(distribution: Distribution): Byte = {
    if (distribution.integer1 > Byte.MaxValue && distribution.kind == Api.DIST_INTEGER && distribution != AllBytes)
      throw new IllegalArgumentException(s"a Byte cannot hold all values of $distribution: use nextInt")
    nextBits(distribution, Element.bytes).toByte
  }

  final override def nextBoolean(): Boolean = nextByte(Coin) != 0
  final override def nextBytes(bytes: Array[Byte]): Unit = fill(bytes, AllBytes)

  /** JDK 17's own refuses a range whose width overflows. */
  final override def doubles(origin: Double, bound: Double): DoubleStream = {
    require(origin < bound && origin.isFinite && bound.isFinite, s"[$origin, $bound) is no finite range")
    DoubleStream.generate(() => nextDouble(origin, bound))
  }

  final override def doubles(size: Long, origin: Double, bound: Double): DoubleStream =
    doubles(origin, bound).limit(size)

  final override def nextGaussian(): Double = nextDouble(Distribution.normal())

  /** As `RandomGenerator` asks, this takes parameters that the library's normal refuses. */
  final override def nextGaussian(mean: Double, stddev: Double): Double = {
    require(!(stddev < 0), s"the standard deviation cannot be $stddev")
    Math.fma(nextGaussian(), stddev, mean)
  }

  final override def nextExponential(): Double = nextDouble(Exponential)
}

private object ScalarDraws {
  private val Coin = Distribution.bernoulli(0.5)
  private val AllBytes = Distribution.integer(0, 255)
  private val Exponential = Distribution.exponential(1)
}
