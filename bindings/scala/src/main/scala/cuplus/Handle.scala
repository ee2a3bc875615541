package cuplus

import java.lang.ref.Reference

/** A pointer or handle of the library, whose `id` is valid between `retain` and `release`. `device` says
  * whose stream `Stream.Default` is for its work. Unless it is `Owned`, it belongs to the library or to `lender`.
  */
private[cuplus] sealed class Handle(val id: Long, val device: Int = Api.CURRENT_DEVICE, lender: AnyRef = null) {
  def isClosed: Boolean = false
  def retain(): Unit = ()
  def release(): Unit = Reference.reachabilityFence(lender)
  def close(): Unit = ()

  final def use[A](body: Long => A): A = {
    retain()
    try body(id)
    finally release()
  }
}

private[cuplus] object Handle {
  val Null = new Handle(0)

  /** Owns what `make` gives. `free` must not refer to the object that will hold the handle. */
  def create(kind: String, free: Long => Unit, device: Int = Api.CURRENT_DEVICE, bytes: Long = 0)(
      make: => Long
  ): Handle = {
    if (bytes > 0) Ownership.collectIfGrown()
    new Owned(kind, Ownership.collectingIfFull(make), free, device, bytes)
  }

  /** Keeps them all valid while `body` runs. */
  def retaining(handles: Seq[Handle])(body: => Unit): Unit =
    if (handles.isEmpty) body else handles.head.use(_ => retaining(handles.tail)(body))

  /** One that `free` ends, on `close` or once this object is unreachable. That gives back `bytes`. */
  final class Owned(kind: String, raw: Long, free: Long => Unit, ordinal: Int = Api.CURRENT_DEVICE, bytes: Long = 0)
      extends Handle(raw, ordinal) {
    private val ownership = new Ownership(this, kind, raw, free, bytes)

    override def isClosed: Boolean = ownership.isClosed
    override def retain(): Unit = ownership.enter()
    override def close(): Unit = ownership.cleanable.clean()

    override def release(): Unit = {
      ownership.leave()
      Reference.reachabilityFence(this)
    }
  }
}
