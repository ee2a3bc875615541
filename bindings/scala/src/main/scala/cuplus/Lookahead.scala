package cuplus

/** Serves a run of scalar draws of one distribution from a block of values that the library makes in one call.
  * A value depends only on its distribution and its position, so making it early, or never using it,
  * changes no other. It is for one thread at a time, and for one substream.
  */
private[cuplus] final class Lookahead(generator: Generator) {
  import Lookahead._

  /** A distribution's hash picks one. */
  private val blocks = new Array[Block](Count)
  private var latest = new Block

  /** The value at `position`, in the low bits. */
  def bits(wanted: Distribution, element: Element[_], position: Long): Long =
    if (latest.has(wanted, element, position)) latest.bits(position) else search(wanted, element, position)

  private def search(wanted: Distribution, element: Element[_], position: Long): Long = {
    val hash = wanted.hashCode + 7 * element.argumentKind
    val slot = hash & (Count - 1)
    if (blocks(slot) == null) blocks(slot) = new Block
    val block = blocks(slot)
    val has = block.has(wanted, element, position)
    if (has || block.isWorthMaking(hash, position)) {
      if (!has) block.make(wanted, element, generator, position)
      latest = block
      block.bits(position)
    } else wanted.fill(null, 0, 1, element, generator, position)
  }
}

private[cuplus] object Lookahead {

  /** Two distributions that share a block, and are drawn in turns, cost a call for each value. */
  final val Count = 64

  /** Up to here a run is drawn value by value, so parameters that soon change waste no work. */
  private final val ShortRun = 3
  private final val MostValues = 512

  /** Whether a run goes on. Draws of other kinds may have taken a few positions in between. */
  def follows(position: Long, last: Long): Boolean = position - last > 0 && position - last <= 16

  private final class Block {
    // `count` values from the position `start` on, packed into words for their alignment.
    private var distribution: Distribution = _
    private var element: Element[_] = _
    private var start, count = 0L
    private var words = Array.emptyLongArray

    // The hash and the position of the last draw that was not among those, and how many like it came in a row.
    private var missed, run = 0
    private var missedAt = 0L

    def has(wanted: Distribution, kind: Element[_], position: Long): Boolean =
      position - start >= 0 && position - start < count && (kind eq element) && wanted.equals(distribution)

    def bits(position: Long): Long = {
      val offset = (position - start).toInt * element.size
      words(offset >>> 3) >>> ((offset & 7) * 8)
    }

    /** Counts a miss. Near its end, the sequence has no room for a block. */
    def isWorthMaking(hash: Int, position: Long): Boolean = {
      run = if (hash == missed && follows(position, missedAt)) (run + 1).min(MostValues) else 0
      missed = hash
      missedAt = position
      run >= ShortRun && (position >= 0 || position < -MostValues)
    }

    def make(wanted: Distribution, kind: Element[_], generator: Generator, position: Long): Unit = {
      val length = wanted.longestFill(position, (4 * run).min(MostValues))
      if (words.length < length) words = new Array(length)
      count = 0
      wanted.fill(words, 0, length, kind, generator, position)
      distribution = wanted
      element = kind
      start = position
      count = length
      missedAt += length - 1
      run = run.max(length)
    }
  }
}
