package cuplus

/** Serves a run of scalar draws of one distribution from values that the library makes many at a time.
  * A value depends only on its distribution and its position, so making it early, or never using it,
  * changes no other. A generator has several, and picks one by the distribution's hash.
  */
private[cuplus] final class Lookahead {
  import Lookahead._

  // `count` values from the position `start` on, packed into words for their alignment.
  private var distribution: Distribution = _
  private var element: Element[_] = _
  private var start, count = 0L
  private var words = Array.emptyLongArray

  // The hash and the position of the last draw that was not among those, and how many like it came in a row.
  private var missed, run = 0
  private var missedAt = 0L

  /** The value at `position`, in the low bits. */
  def bits(wanted: Distribution, hash: Int, kind: Element[_], generator: Generator, position: Long): Long =
    if (position - start >= 0 && position - start < count && (kind eq element) && wanted.equals(distribution)) {
      val offset = (position - start).toInt * kind.size
      words(offset / 8) >>> (offset % 8 * 8)
    } else {
      run = if (hash == missed && follows(position, missedAt)) (run + 1).min(MostValues) else 0
      missed = hash
      missedAt = position
      // Near its end, the sequence has no room for a block.
      if (run < ShortRun || position < 0 && position >= -MostValues) wanted.fill(null, 0, 1, kind, generator, position)
      else refill(wanted, kind, generator, position)
    }

  /** Makes a block, and gives its first value. */
  private def refill(wanted: Distribution, kind: Element[_], generator: Generator, position: Long): Long = {
    val length = wanted.longestFill(position, (4 * run).min(MostValues))
    if (words.length < length) words = new Array(length)
    count = 0
    wanted.fill(words, 0, length, kind, generator, position)
    distribution = wanted
    element = kind
    start = position
    count = length.toLong
    missedAt += length - 1
    run = run.max(length)
    words(0)
  }
}

private[cuplus] object Lookahead {

  /** Two distributions that share one, and are drawn in turns, cost a call for each value. */
  final val Count = 64

  /** Up to here a run is drawn value by value, so parameters that soon change waste no work. */
  private final val ShortRun = 3
  private final val MostValues = 512

  /** Whether a run goes on. Draws of other kinds may have taken a few positions in between. */
  def follows(position: Long, last: Long): Boolean = position - last > 0 && position - last <= 16
}
