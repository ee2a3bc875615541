package cuplus

import cuplus.Distribution._
import java.util.random.RandomGenerator
import scala.jdk.CollectionConverters._
import scala.reflect.ClassTag

/** A generator as a `RandomGenerator`. */
class ScalarTest extends Suite {
  private def at[A: ClassTag](distribution: Distribution, from: Generator): A = {
    val one = new Array[A](1)
    from.copy().fill(one, distribution)
    one(0)
  }

  /** Each draw, and the same by a fill. */
  private def draws(n: Int) = Seq[(RandomGenerator => Any, Generator => Any)](
    (_.nextBoolean(), at[Byte](bernoulli(0.5), _) == 1),
    (_.nextInt(), at[Int](integer(Int.MinValue, Int.MaxValue), _)),
    (_.nextInt(n), at[Int](integer(0, n - 1L), _)),
    (_.nextInt(-n, 7), at[Int](integer(-n.toLong, 6), _)),
    (_.nextLong(), at[Long](integer(Long.MinValue, Long.MaxValue), _)),
    (_.nextLong(n.toLong << 40), at[Long](integer(0, (n.toLong << 40) - 1), _)),
    (_.nextLong(Long.MinValue, n.toLong), at[Long](integer(Long.MinValue, n - 1L), _)),
    (_.nextFloat(), at[Float](uniform(), _)),
    (_.nextFloat(n.toFloat), at[Float](uniform(0, n.toDouble), _)),
    (_.nextFloat(-1f, n.toFloat), at[Float](uniform(-1, n.toDouble), _)),
    (_.nextDouble(), at[Double](uniform(), _)),
    (_.nextDouble(n.toDouble), at[Double](uniform(0, n.toDouble), _)),
    (_.nextDouble(-1, n.toDouble), at[Double](uniform(-1, n.toDouble), _)),
    (_.nextGaussian(), at[Double](normal(), _)),
    (_.nextGaussian(3, n.toDouble), at[Double](normal(3, n.toDouble), _)),
    (_.nextExponential(), at[Double](exponential(1), _)),
    (_.nextGaussian(3, 0), _ => 3.0),
    (_.nextDouble(1, Math.nextUp(1.0)), _ => 1.0),
    (_.nextFloat(1f, Math.nextUp(1f)), _ => 1f),
    (it => { val one = new Array[Byte](1); it.nextBytes(one); one(0) }, at[Byte](integer(0, 255), _))
  )

  test("any mix of draws, moves and jumps takes one position a draw, and gives a fill's values") {
    val (generator, choices) = (Generator(8, substream = 2), new scala.util.Random(1))
    for (_ <- 1 to 400) {
      val source = if (choices.nextBoolean()) generator else generator.asRandom
      val mix = choices.shuffle(draws(choices.between(1, 4))).take(choices.between(1, 4))
      for (_ <- 1 to (if (choices.nextInt(20) == 0) 1500 else 20)) {
        val (draw, fill) = mix(choices.nextInt(mix.length))
        val (expected, position) = (fill(generator), generator.position)
        assertEquals((draw(source), generator.position), (expected, position + 1))
      }
      choices.nextInt(6) match {
        case 0 => generator.seek((generator.position - choices.nextInt(40)).max(0))
        case 1 => generator.jump()
        case _ => ()
      }
    }
  }

  test("the draws that take no parameters each have a block of their own") {
    val usual = Seq[(Distribution, Element[_])](
      RangeDraws.AllInts -> Element.ints, RangeDraws.AllLongs -> Element.longs, bernoulli(0.5) -> Element.bytes,
      uniform() -> Element.floats, uniform() -> Element.doubles, normal() -> Element.doubles, exponential(1) -> Element.doubles
    )
    assertEquals(usual.map(it => (it._1.hashCode + 7 * it._2.argumentKind) & (Lookahead.Count - 1)).distinct.length, usual.length)
  }

  test("streams draw the same values") {
    val expected = new Array[Double](1000)
    Generator(1).fill(expected, uniform())
    val generator = Generator(1)
    same(generator.doubles(1000).toArray, expected)
    assertEquals(generator.position, 1000L)
    assertEquals(generator.ints(1000, 1, 7).toArray.toSet, (1 to 6).toSet)
  }

  test("draws reach the very end of the sequence, and then are refused") {
    val (generator, expected) = (Generator(1, position = -101), new Array[Double](100))
    generator.copy().fill(expected, normal())
    same(Array.fill(100)(generator.nextGaussian()), expected)
    refused(Status.INVALID_ARGUMENT)(generator.nextGaussian())
    assertEquals(generator.position, -1L)
  }

  test("a bad bound throws what the JDK's generators throw") {
    val generator = Generator(1)
    Seq[RandomGenerator => Any](
      _.nextInt(0), _.nextInt(3, 3), _.nextLong(-1), _.nextLong(Long.MinValue, Long.MinValue), _.nextFloat(0f),
      _.nextDouble(Double.NaN), _.nextDouble(0, Double.PositiveInfinity), _.nextGaussian(0, -1)
    ).foreach(draw => intercept[IllegalArgumentException](draw(generator)))
    assertEquals(generator.position, 0L)
  }

  test("threads that share a generator draw each scalar once") {
    val (shared, expected) = (Generator(9), new Array[Double](40000))
    Generator(9).fill(expected, normal())
    same(Threads.inParallel(4)(_ => Array.fill(10000)(shared.nextGaussian())).flatten.toArray.sorted, expected.sorted)
  }

  test("draws, fills, splits and moves that race never share a position") {
    val (shared, expected) = (Generator(9), new Array[Long](4 * 3000 * 7))
    Generator(9).fill(expected, RangeDraws.AllLongs)
    val drawn = Threads.inParallel(4) { _ =>
      Seq.fill(3000) {
        val three = new Array[Long](3)
        shared.fill(three, RangeDraws.AllLongs)
        three :+ shared.nextLong() :+ shared.split().seed :+ shared.copyAndJump(1).nextLong()
      }
    }.flatten.flatten
    assertEquals((shared.position, drawn.distinct.length), (expected.length.toLong, 4 * 3000 * 6))
    assert(drawn.forall(expected.toSet))
  }

  test("jumps count positions, and carry into the substream") {
    def after(move: Generator => Unit) = {
      val generator = Generator(1, position = -10, substream = 3)
      move(generator)
      (generator.position, generator.substream)
    }
    assertEquals(after(_.jump(4)), (-6L, 3))
    assertEquals(after(_.jumpPowerOfTwo(4)), (6L, 4))
    assertEquals(after(_.jump()), (-10L, 4))
    assertEquals(after(_.leap()), (-10L, 65539))
    assertEquals(after(_.jumpPowerOfTwo(96)), (-10L, 3))
    assertEquals(Generator(1).jumps(3).toList.asScala.map(_.asInstanceOf[Generator].substream).toList, List(0, 1, 2))
    for (distance <- Seq(-1, 0.5, 1e30, Double.NaN)) intercept[IllegalArgumentException](Generator(1).jump(distance))
    for (power <- Seq(Int.MinValue, -1, 97)) intercept[IllegalArgumentException](Generator(1).jumpPowerOfTwo(power))
  }

  test("splits are distinct, repeatable, and the same in a parallel stream") {
    val (parent, twin) = (Generator(1), Generator(1))
    val child = parent.split()
    assertEquals((child.seed, child.substream, child.position), (twin.nextLong(), twin.nextInt(), 0L))
    def firsts(parallel: Boolean) = {
      val splits = parent.copy().splits(1000)
      (if (parallel) splits.parallel else splits).mapToLong(_.nextLong()).toArray
    }
    same(firsts(parallel = true), firsts(parallel = false))
    assertEquals((firsts(parallel = false) :+ child.nextLong() :+ parent.nextLong()).distinct.length, 1002)
    assertEquals(parent.splits().limit(3).count, 3L)
    intercept[IllegalArgumentException](parent.splits(-1))
  }

  test("code that takes a java.util.Random draws from the generator") {
    val (generator, deck) = (Generator(1), new java.util.ArrayList((1 to 52).asJava))
    java.util.Collections.shuffle(deck, generator.asRandom)
    assertEquals(generator.position, 51L)
    assertEquals(deck.get(51), Generator(1).nextInt(52) + 1)
    assertEquals(reread(generator.asRandom).nextGaussian(), generator.nextGaussian())
  }
}
