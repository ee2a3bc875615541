package cuplus

import java.time.Duration
import java.util.concurrent.Semaphore
import java.util.concurrent.TimeUnit.NANOSECONDS

/** One device of the pool, which no other lease in this process has. Any thread may close it. */
final class Lease private (handle: Handle) extends AutoCloseable {
  def device: Device = handle.use(ordinal => Device(ordinal.toInt))

  /** Ends the lease, without waiting for the device's work. */
  def close(): Unit = handle.close()
}

/** Waiters wait here, and never in the library. There they could not be interrupted, and virtual
  * threads would keep every carrier from the one that is to release the device.
  */
object Lease {

  /** How soon a release by C code is noticed. */
  private final val PollNanos = 20000000L

  private val turn = new Semaphore(1, true)
  private val released = new Semaphore(0)

  /** Waits as long as it takes. Waiters are served in order. */
  @throws[InterruptedException]
  def acquire(): Lease = acquire(Duration.ofNanos(Long.MaxValue))

  /** Throws a [[CuplusException]] with `Status.TIMEOUT` if no device is free in time. */
  @throws[InterruptedException]
  def acquire(timeout: Duration): Lease = {
    require(!timeout.isNegative, s"the timeout $timeout is negative")
    val deadline = System.nanoTime + NANOSECONDS.convert(timeout)
    def left = deadline - System.nanoTime
    val hasTurn = turn.tryAcquire(left, NANOSECONDS)
    try {
      var lease = tryNow()
      while (lease.isEmpty && left > 0) {
        released.tryAcquire(left.min(PollNanos), NANOSECONDS)
        lease = tryNow()
      }
      lease.getOrElse(throw new CuplusException(Status.TIMEOUT, s"no device became free in ${timeout.toMillis} ms"))
    } finally if (hasTurn) turn.release()
  }

  private def tryNow(): Option[Lease] = {
    released.drainPermits()
    try Some(new Lease(new Handle.Owned("lease", Api.cuplus_device_acquire(0).toLong, release)))
    catch { case busy: CuplusException if busy.status == Status.TIMEOUT => None }
  }

  private def release(ordinal: Long): Unit = {
    Api.cuplus_device_release(ordinal.toInt)
    released.release()
  }
}
