package cuplus

import java.lang.Long.{compareUnsigned, remainderUnsigned, toUnsignedString}
import java.nio.charset.StandardCharsets.UTF_8
import java.security.{MessageDigest, SecureRandom}
import java.util.Objects
import java.util.random.RandomGenerator
import java.util.random.RandomGenerator.{ArbitrarilyJumpableGenerator, SplittableGenerator}
import java.util.stream

/** A place in a random sequence. Its three numbers, all read as unsigned, are its whole state: a
  * generator made from them goes on where this one is. Threads may share it.
  *
  * Its other field is transient and made on first use, so that Kryo can copy it field by field.
  */
final class Generator private (val seed: Long, private[cuplus] var sequence: Int, private var index: Long)
    extends ScalarDraws
    with ArbitrarilyJumpableGenerator
    with SplittableGenerator
    with Serializable {

  def this(seed: Long, position: Long, substream: Int) = this(seed, substream, position)

  /** The start of a seed's substream 0. */
  def this(seed: Long) = this(seed, 0L, 0)

  /** Takes its seed from the system. */
  def this() = this(new SecureRandom().nextLong())

  @transient private var lookahead: Lookahead = _

  /** The index of the next real scalar. */
  def position: Long = synchronized(index)

  def substream: Int = synchronized(sequence)

  /** Moves to any position of its substream, forwards or back. */
  def seek(position: Long): Unit = synchronized { index = position }

  def copy(): Generator = synchronized(new Generator(seed, sequence, index))

  /** The 24 bytes that C and Julia save, which `Generator.fromBytes` reads. */
  def toBytes: Array[Byte] = synchronized(Struct.Rng(seed, index, sequence))

  /** A generator of its own for a task, an item or a column. It is independent of this one and of the
    * child of any other key. It depends on this one's position, and leaves that as it is.
    */
  def child(key: Long): Generator = {
    val child = new Array[Long](4)
    Api.cuplus_rng_child_of(child, words, key)
    new Generator(child(0), child(1), child(2).toInt)
  }

  /** The child whose key is the start of the name's SHA-256, as in the other bindings. */
  def child(name: String): Generator =
    child(Struct.view(MessageDigest.getInstance("SHA-256").digest(name.getBytes(UTF_8))).getLong)

  /** Shuffles an array of any type, by the permutation that `cuplus_shuffle_from` gives. Like that, it
    * moves up to a multiple of the array's length, and takes a position for each element.
    */
  def shuffle[A](array: Array[A]): Unit = {
    val order = new Array[Int](java.lang.reflect.Array.getLength(array))
    if (order.nonEmpty) synchronized {
      val start = index + Math.floorMod(-remainderUnsigned(index, order.length), order.length)
      Distribution.permutation(order.length).fill(order, 0, order.length, Element.ints, this, start)
      index = start + order.length
    }
    val before = array.clone
    for (place <- order.indices) array(place) = before(order(place))
  }

  override def fill[A](array: Array[A], from: Int, until: Int, distribution: Distribution): Unit =
    if (distribution.needsArrays) super.fill(array, from, until, distribution)
    else synchronized {
      val element = Element.ofArray[A](array)
      val end = index + (until - Objects.checkFromToIndex(from, until, array.length))
      // The collector can run between pieces. What the library may refuse for where it ends goes whole.
      val isWhole = distribution.hasUnits || compareUnsigned(end, index) < 0
      val most = if (isWhole) Int.MaxValue else Copy.HeldBytes / element.size
      var start = from
      do {
        val count = most.min(until - start)
        distribution.fill(array, start.toLong * element.size, count, element, this, index)
        start += count
        index += count
      } while (start < until)
    }

  /** A `java.util.Random` that draws from this generator. */
  def asRandom: java.util.Random = new RandomView(this)

  /** A jump goes to the same position of the next substream. */
  def jumpDistance: Double = Math.scalb(1.0, 64)

  /** A leap goes 65,536 substreams on. */
  def leapDistance: Double = Math.scalb(1.0, 80)

  def jumpPowerOfTwo(logDistance: Int): Unit = jump(Math.scalb(1.0, logDistance.max(-1)))

  /** Skips a whole number of values. The substreams count as one ring of 2^96 positions. */
  def jump(distance: Double): Unit = copyAndJump(distance): Unit

  override def copyAndJump(): Generator = copyAndJump(jumpDistance)
  override def copyAndLeap(): Generator = copyAndJump(leapDistance)

  override def copyAndJump(distance: Double): Generator = {
    require(
      distance >= 0 && distance <= Math.scalb(1.0, 96) && distance.isWhole,
      s"a jump is a whole number from 0 to 2^96, unlike $distance"
    )
    val values = BigInt(new java.math.BigDecimal(distance).toBigInteger)
    synchronized {
      val before = copy()
      val landed = (BigInt(sequence) << 64) + BigInt(toUnsignedString(index)) + values
      index = landed.toLong
      sequence = (landed >> 64).toInt
      lookahead = null
      before
    }
  }

  /** A generator whose seed is the next `Long`, and whose substream is the `Int` after that. */
  def split(): Generator = synchronized(split(this))

  def split(source: SplittableGenerator): Generator = new Generator(source.nextLong(), 0L, source.nextInt())

  def splits(streamSize: Long): stream.Stream[SplittableGenerator] = splits(streamSize, this)
  def splits(source: SplittableGenerator): stream.Stream[SplittableGenerator] = splits(Long.MaxValue, source)

  /** The splits of one split of `source`. A parallel stream gives the same ones, in the same order. */
  def splits(streamSize: Long, source: SplittableGenerator): stream.Stream[SplittableGenerator] = {
    require(streamSize >= 0, s"a stream cannot have $streamSize generators")
    val parent = if (source eq this) split() else split(source)
    stream.LongStream
      .range(0, streamSize)
      .mapToObj(child => new Generator(parent.seed, 2 * child, parent.substream).split())
  }

  /** Declared here because Scala cannot choose between the two that are inherited. */
  override def jumps(streamSize: Long): stream.Stream[RandomGenerator] = jumps().limit(streamSize)

  /** Splits, since the jumps of generators on neighbouring substreams would be each other's. */
  override def rngs(): stream.Stream[RandomGenerator] = rngs(Long.MaxValue)
  override def rngs(streamSize: Long): stream.Stream[RandomGenerator] = splits(streamSize).map(it => it)

  /** Equal generators are at the same place, and so give the same values. */
  override def equals(other: Any): Boolean = other match {
    case it: Generator => (it eq this) || it.words.sameElements(words)
    case _             => false
  }

  /** Of the seed alone, so that it does not change while the generator draws. */
  override def hashCode: Int = java.lang.Long.hashCode(seed)

  override def toString: String = synchronized(s"Generator(seed = $seed, position = $index, substream = $sequence)")

  protected def writeReplace(): AnyRef = synchronized(new Generator.Saved(seed, index, sequence))

  /** A fill that marks elements advances the generator, and then throws. */
  private[cuplus] def withRngFor(target: Region[_])(call: Array[Long] => Unit): Unit = synchronized {
    val rng = words
    try call(rng)
    finally index = rng(1)
  }

  private[cuplus] def nextBits(distribution: Distribution, element: Element[_]): Long = synchronized {
    // Single draws of a shuffle or a point could skip a part of it, or run on into the next.
    if (distribution.hasUnits || distribution.isVarying) throw new IllegalArgumentException(
      s"$distribution has no single draws: fill an array${if (distribution.isShuffle) ", or use shuffle" else ""}"
    )
    val bits = bitsAt(index, distribution, element)
    index += 1
    bits
  }

  /** The value at any position, in the low bits. The caller holds this generator's lock. */
  private[cuplus] def bitsAt(position: Long, distribution: Distribution, element: Element[_]): Long = {
    if (lookahead == null) lookahead = new Lookahead(this)
    lookahead.bits(distribution, element, position)
  }

  private def words: Array[Long] = synchronized(Array(seed, index, Integer.toUnsignedLong(sequence), 0))
}

object Generator {
  def apply(): Generator = new Generator()

  def apply(seed: Long, position: Long = 0, substream: Int = 0): Generator =
    new Generator(seed, position, substream)

  /** Resumes from the bytes of a `cuplus_rng`. */
  def fromBytes(bytes: Array[Byte]): Generator = {
    import Struct.Rng
    require(bytes.length == Rng.bytes, s"a saved generator has ${Rng.bytes} bytes, not ${bytes.length}")
    val struct = Struct.view(bytes)
    require(struct.getInt(Rng.reserved) == 0, "these bytes are no saved generator: the last four are not 0")
    new Generator(struct.getLong(Rng.seed), struct.getLong(Rng.position), struct.getInt(Rng.substream))
  }

  @SerialVersionUID(1L)
  private final class Saved(seed: Long, position: Long, substream: Int) extends Serializable {
    protected def readResolve(): AnyRef = new Generator(seed, position, substream)
  }
}
