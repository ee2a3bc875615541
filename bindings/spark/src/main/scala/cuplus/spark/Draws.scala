package cuplus.spark

import cuplus.{Distribution, Element, Generator, Lookahead, Strided}
import java.lang.Long.{compareUnsigned, divideUnsigned, remainderUnsigned}
import org.apache.spark.ml.linalg.{Vector, Vectors}

/** The rows of a matrix that has `width` columns, by their index. Each task gets its own copy.
  * `anyRow` says that the indices are a column's, and were not checked beforehand.
  */
private[spark] final class Draws(generator: Generator, width: Int, anyRow: Boolean) extends Serializable {
  private val rowsPerSequence = divideUnsigned(-1, width.toLong)

  /** An index may be any 64 bits. The rows that pass the end of the sequence go on in this one's children. */
  private val beyond = generator.child("cuplus.spark")

  /** The row that was asked for last. It only picks the quicker way, so threads may race for it. */
  private var last = 0L

  /** Rows that follow each other are served from the generator's blocks. Any other is spared its lock. */
  def value[A](row: Long, distribution: Distribution, element: Element[A]): A = {
    val from = sequenceOf(row)
    val position = positionOf(row, distribution)
    val bits =
      if (Lookahead.follows(row, last)) from.synchronized(from.bitsAt(position, distribution, element))
      else distribution.fill(null, 0, 1, element, from, position)
    last = row
    element.fromBits(bits)
  }

  /** Whole numbers are drawn as such, and converted. */
  def vector(row: Long, distribution: Distribution): Vector = {
    val from = sequenceOf(row).copy()
    from.seek(positionOf(row, distribution))
    def fill[A](values: Array[A]): Array[A] = { from.fill(values, distribution); values }
    Vectors.dense(Draws.widest(distribution) match {
      case Element.longs => fill(new Array[Long](width)).map(_.toDouble)
      case Element.bytes => fill(new Array[Byte](width)).map(_.toDouble)
      case _             => fill(new Array[Double](width))
    })
  }

  private def isNear(row: Long) = compareUnsigned(row, rowsPerSequence) < 0
  private def sequenceOf(row: Long) = if (isNear(row)) generator else beyond.child(divideUnsigned(row, rowsPerSequence))

  private def positionOf(row: Long, distribution: Distribution): Long = {
    val n = distribution.integer0
    if (anyRow && distribution.isShuffle && width % n != 0 && (row < 0 || row >= n / width))
      throw new IllegalArgumentException(
        s"the index $row is in another shuffle than the first of $distribution, so values would repeat: " +
          s"number the rows from 0 to ${n / width - 1}"
      )
    (if (isNear(row)) row else remainderUnsigned(row, rowsPerSequence)) * width
  }
}

private[spark] object Draws {
  def widest(distribution: Distribution): Element[_] =
    if (distribution.halfType != 0) Element.shorts else cuplus.Kind(distribution.kind).widest

  def shuffle(count: Long): Distribution = Distribution.permutation(count.max(1))

  /** Has the library judge an empty fill, so that a mistake fails at its call and not in every task. */
  def checkEmpty(distribution: Distribution, element: Element[_], width: Option[Int]): Unit = {
    require(width.forall(_ > 0), s"a vector cannot have ${width.mkString} values")
    require(width.isEmpty || distribution.halfType == 0, s"a vector holds doubles, and cannot hold $distribution")
    require(width.nonEmpty || !cuplus.Kind(distribution.kind).isVector, s"$distribution gives only vectors")
    Generator(0).fill(Strided.of(element.tag.newArray(0), 0L +: width.toSeq.map(_.toLong): _*), distribution)
  }

  /** The same for `rows` values or vectors from the first on. */
  def check(distribution: Distribution, element: Element[_], rows: Long, width: Option[Int]): Unit = {
    checkEmpty(distribution, element, width)
    val (n, columns) = (distribution.integer0, width.getOrElse(1))
    require(width.nonEmpty || !distribution.isVarying, s"the parameters of $distribution must be numbers")
    require(rows >= 0 && rows <= Long.MaxValue / columns, s"cannot make $rows rows of $columns values")
    // Tasks fill their parts, so the library never sees the whole.
    def isWhole = rows * columns % n == 0 && (n % columns == 0 || columns % n == 0)
    require(
      !distribution.isShuffle || rows * columns <= n || isWhole,
      s"$rows rows of $columns would hold parts of different shuffles of $n: take a part of one, or whole ones"
    )
    if (rows > 0) Generator(0).fill(element.tag.newArray(columns), distribution)
  }

  /** Spark's bytes are signed, and the library's are not. */
  def checkSigned(distribution: Distribution, element: Element[_]): Unit = require(
    (element ne Element.bytes) || distribution.integer1 <= Byte.MaxValue,
    s"a byte cannot hold all values of $distribution: ask for Int or IntegerType"
  )

  def ofRows(distribution: Distribution, seed: Long, rows: Long, columns: Int): Draws = {
    check(distribution, widest(distribution), rows, Some(columns))
    new Draws(Generator(seed), columns, anyRow = false)
  }
}
