package cuplus

import scala.util.Try

/** Work that was recorded once, and is replayed with one call. It keeps the library's memory and the
  * modules that the work uses, even if they are closed.
  */
final class Graph private (private[cuplus] val handle: Handle, val stream: Stream) extends AutoCloseable {

  /** Queues the work on the stream that it was captured on, in order with its buffers' other work. */
  def launch(): Unit = launch(stream)

  def launch(on: Stream): Unit = Api.cuplus_graph_launch(this, on)

  /** Waits for its launches. */
  def close(): Unit = handle.close()
}

object Graph {

  /** Records the fills, sets, queued copies and launches that `body` puts on `stream`, and runs none.
    * If `body` throws, the capture is discarded.
    */
  def capture(stream: Stream)(body: => Any): Graph = stream.handle.use { raw =>
    // The capture must end even if `body` closes the stream.
    val held = new Stream(new Handle(raw))
    def end(): Handle = new Handle.Owned("graph", Api.cuplus_graph_end(held), Api.cuplus_graph_destroy)
    Api.cuplus_graph_begin(held)
    try body: Unit
    catch {
      case failure: Throwable =>
        Try(end().close()).failed.foreach(failure.addSuppressed)
        throw failure
    }
    new Graph(end(), stream)
  }
}
