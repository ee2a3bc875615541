package cuplus

import scala.util.Using

/** A queue of work on one device. Streams do not wait for each other: order them with events. */
final class Stream private[cuplus] (private[cuplus] val handle: Handle) extends StreamCalls with AutoCloseable {

  /** Waits for its work and destroys it. Does nothing to `Default` or to a device's own stream. */
  def close(): Unit = handle.close()

  override def equals(other: Any): Boolean = other match {
    case stream: Stream => stream.handle.id == handle.id
    case _              => false
  }

  override def hashCode: Int = java.lang.Long.hashCode(handle.id)

  /** Makes its later work wait for what the streams of those buffers hold now, and gives those streams. */
  private[cuplus] def after(regions: Seq[Region[_]]): Seq[Stream] =
    // A closed stream has done all its work.
    regions.map(_.resolvedStream).filter(it => it != this && !it.handle.isClosed).distinct.tapEach(follow)

  /** Gives the work that `body` queues here its place on the streams of those buffers too. */
  private[cuplus] def amid(regions: Seq[Region[_]])(body: => Unit): Unit = {
    val others = after(regions)
    body
    others.foreach(_.follow(this))
  }

  private def follow(earlier: Stream): Unit = Using.resource(Event.create()) { event =>
    event.record(earlier)
    waitFor(event)
  }
}

object Stream {

  /** CUDA's legacy default stream: that of a buffer's or a kernel's device, and otherwise that of
    * the current device.
    */
  val Default: Stream = new Stream(Handle.Null)

  /** A new stream on the current device. */
  def create(): Stream = create(Device(Api.CURRENT_DEVICE))

  def create(device: Device): Stream = owned(Api.cuplus_stream_create(device.ordinal))

  /** Stands for another library's `CUstream`, and must be closed before that is destroyed. */
  def wrap(nativeHandle: Long): Stream = owned(Api.cuplus_stream_wrap(nativeHandle))

  private def owned(make: => Long): Stream = new Stream(Handle.create("stream", Api.cuplus_stream_destroy)(make))
}
