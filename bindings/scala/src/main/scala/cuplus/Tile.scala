package cuplus

/** Rows in a buffer or an array, whose starts lie `pitch` elements apart. It is a view, and owns
  * nothing. Its copies and fills leave the elements between the rows alone.
  */
final class Tile[A] private (private[cuplus] val view: Strided) extends Serializable {
  val rows: Long = view.shape(0)
  val columns: Long = view.shape(1)
  val pitch: Long = view.strides(0)
  require(pitch >= columns && pitch <= Long.MaxValue / element.size, s"$this cannot have a pitch of $pitch")

  /** The rows from `from` up to, but not including, `until`. */
  def sliceRows(from: Long, until: Long): Tile[A] = new Tile(view.slice(0, from, until))

  def sliceColumns(from: Long, until: Long): Tile[A] = new Tile(view.slice(1, from, until))

  /** Copies a tile of the same shape, in order with the streams of both. It is done on return. */
  def copyFrom(source: Tile[A]): Unit = copyOf(source).run()

  /** Queues that copy, if both tiles are in buffers. */
  def copyFromAsync(source: Tile[A]): Unit = copyOf(source).queue()

  /** Queues setting every element of a tile in device memory. */
  def setAll(value: A): Unit = {
    val row = firstRow
    require(row.isOnDevice, s"$this is not in device memory")
    Api.cuplus_memset_pattern_2d(row, pitchBytes, element.bytesOf(value), element.size, columns, rows, row.stream)
  }

  override def toString: String = s"Tile[$element]($rows x $columns)"

  private def element = Region.of(view.storage).element.asInstanceOf[Element[A]]
  private def pitchBytes = pitch * element.size
  private def firstRow: Region[_] = view.start.copy(length = columns)

  private def copyOf(source: Tile[A]): Copy[_] = {
    require(source.view.shape == view.shape, s"$source cannot be copied to $this")
    Region.writable(view.storage): Unit
    Copy(firstRow, source.firstRow, rows, pitchBytes, source.pitchBytes)
  }
}

/** Each tile starts at the first element, and its rows follow each other unless a pitch is given. */
object Tile {
  def of[A](buffer: Buffer[A], rows: Long, columns: Long): Tile[A] = in(buffer, rows, columns, columns)
  def of[A](buffer: Buffer[A], rows: Long, columns: Long, pitch: Long): Tile[A] = in(buffer, rows, columns, pitch)
  def of[A](array: Array[A], rows: Long, columns: Long): Tile[A] = in(array, rows, columns, columns)
  def of[A](array: Array[A], rows: Long, columns: Long, pitch: Long): Tile[A] = in(array, rows, columns, pitch)

  private def in[A](storage: Any, rows: Long, columns: Long, pitch: Long) =
    new Tile[A](Strided(storage, 0, Vector(rows, columns), Vector(pitch, 1)))
}
