package cuplus

import cuplus.Distribution._
import java.nio.{DoubleBuffer, ReadOnlyBufferException}
import scala.reflect.ClassTag

/** Parameters that are arrays, strided targets and `choose`. */
class ArrayTest extends Suite {
  private val means = Array.tabulate(12)(i => 0.5 + 40 * i)

  /** The same values on the host, pinned and on the device, each with a stream of its own. */
  private def places[A: Element: ClassTag](values: Array[A]): Seq[(AnyRef, () => Array[A])] = {
    val (array, pinned) = (values.clone, own(PinnedBuffer[A](values.length.toLong, own(Stream.create()))))
    val device = own(DeviceBuffer.from(values, own(Stream.create())))
    pinned.copyFrom(values)
    Seq((array, () => array), (pinned, () => pinned.toArray), (device, () => device.toArray))
  }

  private def flat(storage: AnyRef) = Strided.from(storage)

  test("each element gets the scalar draw of its own parameters, wherever they lie") {
    val twin = Generator(1, 5)
    val expected = means.map(mean => twin.nextInt(poisson(mean)))
    for (((target, read), (parameter, _)) <- places(new Array[Int](12)).zip(places(means))) {
      val generator = Generator(1, 5)
      target match {
        case buffer: Buffer[_] => generator.fill(buffer, poisson(parameter))
        case _                 => generator.fill(target.asInstanceOf[Array[Int]], poisson(parameter))
      }
      same(read(), expected)
      assertEquals(generator, twin)
    }
  }

  test("rows, columns, numbers and integer parameters broadcast") {
    val (values, twin) = (new Array[Long](12), Generator(1))
    val (lows, highs) = (Array(0, 10, 20), Array(100L, 200L, 300L, 400L))
    Generator(1).fill(Tile.of(values, 3, 4), integer(Tile.of(lows, 3, 1), highs))
    same(values, for (low <- lows; high <- highs) yield twin.nextLong(integer(low.toLong, high)))
    val inPlace = means.clone
    Generator(1).fill(inPlace, normal(inPlace, 0))
    same(inPlace, means)
  }

  test("a target may be transposed, reversed or a shard, and a parameter of 16 bits") {
    val whole = new Array[Double](24)
    Generator(1).fill(whole, normal())
    for ((storage, read) <- places(new Array[Double](24))) {
      val view = Strided.of(storage, 1, Array(2L, 3, 4), Array(-1L, 2, 6))
      for (from <- Seq(0L, 2L)) {
        val generator = Generator(1)
        generator.fill(view.shardOf(Array(2L, 3, 4), Array(0L, 0, 0)).slice(2, from, from + 2), normal())
        assertEquals(generator.position, 24L)
      }
      val stored = read()
      same((for (i <- 0 to 1; j <- 0 to 2; k <- 0 to 3) yield stored(1 - i + 2 * j + 6 * k)).toArray, whole)
    }
    val (halves, values) = (Array[Short](0x3c00, 0x4000), new Array[Float](2))
    Generator(1).fill(values, normal(Strided.of(halves, 2).asFloat16, 0))
    same(values, Array(1f, 2f))
    Generator(1).fill(Strided.of(halves, 2).asBFloat16, normal(values, 0))
    same(halves, Array[Short](0x3f80, 0x4000))
    refused(Status.INVALID_ARGUMENT)(Generator(1).fill(Strided.of(halves, 2).asBFloat16, normal().asFloat16))
  }

  test("a row is one vector, wherever it lies") {
    val counts = for {
      ((target, read), (weights, _), (trials, _)) <-
        places(new Array[Int](6)).lazyZip(places(Array(0.2, 0.2, 0))).lazyZip(places(Array(7, 1000))).toSeq
    } yield {
      Generator(1).fill(Strided.of(target, 2, 3), multinomial(Strided.of(trials, 2, 1), weights))
      read().toSeq
    }
    assertEquals(counts.distinct.length, 1)
    assertEquals(counts.head.grouped(3).map(row => (row.sum, row.last)).toSeq, Seq((7, 0), (1000, 0)))
    val (shares, buffer) = (new Array[Double](5), own(DeviceBuffer[Double](5)))
    Generator(1).fill(shares, dirichlet(2))
    Generator(1).fill(buffer, dirichlet(2))
    same(buffer.toArray, shares)
    assertEqualsDouble(shares.sum, 1, 1e-12)
    refused(Status.INVALID_ARGUMENT)(Generator(1).nextDouble(dirichlet(2)))
  }

  test("a constructor takes integer and real parameters in their declared order") {
    assertEquals(Generator(1).nextLong(binomial(trials = (1L << 53) + 1, p = 1)), (1L << 53) + 1)
    assertEquals(binomial(10, 0.5).toString, "binomial(10, 0.5)")
  }

  test("a bad element is marked and thrown once, and the others arrive") {
    val twin = Generator(1)
    val expected = Array(twin.nextInt(poisson(3)), -1, Generator(1, 2).nextInt(poisson(5)))
    val (generator, counts) = (Generator(1), new Array[Int](3))
    mentions(refused(Status.INVALID_ARGUMENT)(generator.fill(counts, poisson(Array(3, Double.NaN, 5)))), "mean")
    same(counts, expected)
    assertEquals(generator.position, 3L)
    // A short and a long copy take different routes.
    for (length <- Seq(3, 30000)) {
      val rates = own(DeviceBuffer.from(Array(3, Double.NaN).padTo(length, 5.0)))
      val (buffer, arrived) = (own(DeviceBuffer[Int](length.toLong)), new Array[Int](length))
      Generator(1).fill(buffer, poisson(rates))
      mentions(refused(Status.INVALID_ARGUMENT)(buffer.copyTo(arrived)), "index 1")
      same(arrived.take(3), expected)
      same(buffer.toArray, arrived)
    }
  }

  test("the report of an earlier fill's marks cancels no fill of pinned memory") {
    val (stream, generator) = (own(Stream.create()), Generator(1))
    val (rates, pinned) = (own(DeviceBuffer.from(Array(-1.0), stream)), own(PinnedBuffer[Double](1, stream)))
    Generator(1).fill(own(DeviceBuffer[Int](1, stream)), poisson(rates))
    mentions(refused(Status.INVALID_ARGUMENT)(generator.fill(pinned, normal())), "mean")
    assertEquals((generator.position, pinned.toArray.head), (1L, Generator(1).nextGaussian()))
  }

  test("NIO buffers are parameters, weights and indices too, and one that is read-only is never written") {
    val (expected, counts) = (new Array[Int](11), direct(44).asIntBuffer)
    Generator(1).fill(expected, poisson(means.tail))
    for (rates <- Seq(DoubleBuffer.wrap(means), direct(96).asDoubleBuffer.put(means).asReadOnlyBuffer)) {
      Generator(1).fill(counts, poisson(rates.position(1)))
      same(Array.tabulate(11)(counts.get), expected)
      Generator(1).choose(counts, rates, Sampling.distinct)
      assertEquals(Array.tabulate(11)(counts.get).sorted.toSeq, 0 until 11)
    }
    val (fixed, shrunk) = (counts.asReadOnlyBuffer, Strided.of(counts, 11))
    intercept[ReadOnlyBufferException](Generator(1).choose(fixed, 5))
    intercept[ReadOnlyBufferException](Generator(1).fill(Strided.of(fixed, 11), poisson(1)))
    counts.limit(10)
    intercept[IndexOutOfBoundsException](Generator(1).fill(shrunk, poisson(1)))
  }

  test("nothing to fill or to choose is no error, wherever it lies") {
    val generator = Generator(1)
    for (((indices, _), (reals, _)) <- places(Array.emptyIntArray).zip(places(Array.emptyDoubleArray))) {
      generator.fill(flat(indices), poisson(reals))
      generator.fill(Strided.of(reals, 0, 3), dirichlet(1))
      generator.choose(indices, 5, Sampling.distinct)
      generator.choose(Strided.of(indices, 0, 2), Strided.of(reals, 0, 3))
    }
    assertEquals(generator.position, 0L)
  }

  test("what describes a fill compares, prints and is serialised by value") {
    val sampling = Sampling.distinct.ofLogits(2)
    assertEquals(Set(sampling, Sampling.distinct.ofLogits(2), reread(sampling), Sampling.distinct).size, 2)
    assertEquals(s"$sampling ${binomial(Array(1, 2), means)}", "distinct.ofLogits(2.0) binomial(int[2], double[12])")
    assertEquals(Set(normal(means, 1), reread(normal(means, 1.0)), normal(0, 1), normal(means, 2)).size, 3)
    val values = new Array[Double](12)
    Generator(1).fill(Tile.of(values, 3, 4), reread(normal(Tile.of(means, 3, 4), 0)))
    same(values, means)
    assert(reread(Element.floats) eq Element.floats)
  }

  test("a parameter that does not fit its target is refused, and changes nothing") {
    val (generator, values, buffer) = (Generator(1), new Array[Float](3), own(DeviceBuffer[Float](3)))
    mentions(refused(Status.INVALID_ARGUMENT)(generator.fill(values, normal(means, 1))), "broadcast")
    Seq[() => Any](
      () => generator.fill(values, normal(buffer, 1)),
      () => generator.fill(buffer, normal(values, 1)),
      () => generator.fill(values, normal("text", 1)),
      () => generator.fill(values, normal(new Array[Short](3), 1)),
      () => generator.nextFloat(normal(values, 1)),
      () => integer(0.5, values),
      () => normal(null, 1),
      () => generator.choose(new Array[Int](1), null),
      () => Strided.of(values, 0, Array(3L), Array(1L, 1))
    ).foreach(call => intercept[IllegalArgumentException](call()))
    for ((first, stride) <- Seq((1L, 1L), (1L, -1L), (0L, Long.MinValue)))
      intercept[IndexOutOfBoundsException](Strided.of(values, first, Array(3L), Array(stride)))
    val closed = DeviceBuffer[Float](3)
    closed.close()
    intercept[IllegalStateException](generator.fill(buffer, normal(closed, 1)))
    assertEquals((generator.position, values.toSeq), (0L, Seq(0f, 0f, 0f)))
  }

  test("a replay reads its parameters again") {
    val stream = own(Stream.create())
    val (centres, values) = (own(DeviceBuffer[Double](12, stream)), own(DeviceBuffer[Double](12, stream)))
    val (generator, twin) = (own(DeviceGenerator.from(Generator(1), stream)), Generator(1))
    val graph = own(Graph.capture(stream)(generator.fill(values, normal(centres, 2))))
    for (step <- Seq(means, means.reverse)) {
      centres.copyFrom(step)
      graph.launch()
      same(values.toArray, step.map(twin.nextGaussian(_, 2)))
    }
  }

  test("choose gives the same indices wherever they lie, a row for each row of weights") {
    val weights = Array(0f, 1, 0, 3, 2, 0, 2, 0)
    for (sampling <- Seq(Sampling.independent, Sampling.distinct, Sampling.systematic, Sampling.stratified)) {
      val results = for (((indices, read), (from, _)) <- places(new Array[Int](4)).zip(places(weights))) yield {
        val generator = Generator(1)
        generator.choose(Strided.of(indices, 2, 2), Strided.of(from, 2, 4), sampling)
        assertEquals(generator.position, 4L)
        read().toSeq
      }
      assertEquals(results.distinct.length, 1)
      val (first, second) = results.head.splitAt(2)
      assert(first.forall(Set(1, 3)) && second.forall(Set(0, 2)), results)
      if (sampling ne Sampling.independent) assertEquals(second.sorted, Seq(0, 2))
    }
  }

  test("choose takes logits or a population, and throws for a bad row") {
    val (indices, generator) = (new Array[Long](5), Generator(1))
    generator.choose(indices, Array(10.0, 30, 20), Sampling.independent.ofLogits(1e-30))
    assertEquals(indices.toSet, Set(1L))
    generator.choose(indices, 5, Sampling.distinct)
    assertEquals(indices.sorted.toSeq, 0L until 5L)
    refused(Status.INVALID_ARGUMENT)(generator.choose(indices, Array(0.0, 0)))
    assertEquals((indices.toSet, generator.position), (Set(-1L), 15L))
    intercept[IllegalArgumentException](generator.choose(indices, 2.5))
    intercept[IllegalArgumentException](generator.choose(flat(indices).shardOf(Array(9L), Array(1L)), 5))
  }
}
