package cuplus

import com.sun.jna.Native

/** A copy between any two regions, each of which is the first of `rows` rows. Pitches count bytes. */
private[cuplus] final case class Copy[A](
    to: Region[A],
    from: Region[_],
    rows: Long = 1,
    toPitch: Long = 0,
    fromPitch: Long = 0
) {
  import Copy._
  require(
    (to.element eq from.element) && to.length == from.length,
    s"${from.length} elements of ${from.element} cannot be copied to ${to.length} of ${to.element}"
  )

  /** The end whose stream does the work. A pinned buffer's may be on another device than the other end. */
  private val leader: Region[_] = if (to.isOnDevice || !from.isBuffer) to else from

  /** Queues it if both ends are buffers. */
  def queue(): Unit =
    if (!to.isBuffer || !from.isBuffer) run()
    else leader.resolvedStream.amid(Seq(to, from)) {
      Api.cuplus_memcpy_2d_async(to, toPitch, from, fromPitch, to.bytes, rows, leader.stream)
    }

  /** It is done on return. A JVM array is never held in place while a buffer's stream is waited for. */
  def run(): Unit = {
    if (to.isBuffer && from.isBuffer) leader.resolvedStream.after(Seq(to, from)): Unit
    if (!leader.isBuffer || to.array == null && from.array == null || rows * to.length == 0) call(to, from)
    else if (rows == 1 && to.bytes <= SmallBytes) withScratch(to.length)(staged)
    else despiteMarks(awaitEarlierWork()) {
      for (start <- 0L until to.length by HeldBytes / to.element.size) {
        val end = to.length.min(start + HeldBytes / to.element.size)
        call(to.slice(start, end), from.slice(start, end))
      }
    }
  }

  /** Synchronising would not do: stream 0 means the memory's default stream to a copy, but the thread's to a wait. */
  private def awaitEarlierWork(): Unit = withScratch(1)(Copy(_, leader.slice(0, 1)).run())

  private def staged(scratch: Region[A]): Unit =
    if (from.array != null) {
      to.element.write(from, scratch.address)
      call(to, scratch)
    } else despiteMarks(call(scratch, from))(to.element.read(scratch.address, to))

  private def call(dst: Region[_], src: Region[_]): Unit =
    Api.cuplus_memcpy_2d(dst, toPitch, src, fromPitch, dst.bytes, rows, leader.stream)

  private def withScratch(length: Long)(body: Region[A] => Unit): Unit = {
    val address = Native.malloc(length * to.element.size)
    if (address == 0) throw new OutOfMemoryError("no native memory for a copy")
    try body(Region(new Handle(address), to.element, length))
    finally Native.free(address)
  }
}

private[cuplus] object Copy {

  /** Up to here, an extra `memcpy` costs less than an extra wait for the device. */
  private final val SmallBytes = 64 << 10

  /** Bounds the time for which an array that is held in place keeps the collector waiting. */
  final val HeldBytes = 256 << 20

  /** Does `work` after `await`, even if that reports the marked elements of an earlier fill. */
  def despiteMarks(await: => Unit)(work: => Unit): Unit = {
    try await
    catch { case report: CuplusException if report.status == Status.INVALID_ARGUMENT => work; throw report }
    work
  }
}
