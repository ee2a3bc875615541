package cuplus

/** A point in a stream, to wait for or to time. Until it is recorded, it counts as done. */
final class Event private (private[cuplus] val handle: Handle) extends EventCalls with AutoCloseable {
  def close(): Unit = handle.close()
}

object Event {
  def create(): Event = new Event(Handle.create("event", Api.cuplus_event_destroy)(Api.cuplus_event_create()))
}
