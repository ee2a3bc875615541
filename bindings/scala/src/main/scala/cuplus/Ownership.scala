package cuplus

import java.lang.ref.{Cleaner, PhantomReference, WeakReference}
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.{AtomicInteger, AtomicLong}
import java.util.concurrent.locks.LockSupport
import scala.annotation.tailrec

/** Frees `raw` once: when it is closed or its owner is gone, and no call is using it. The library
  * cannot catch a stale pointer whose address was allocated again, so none may reach it.
  */
private[cuplus] final class Ownership(
    owner: AnyRef,
    kind: String,
    raw: Long,
    free: Long => Unit,
    bytes: Long
) extends PhantomReference[AnyRef](owner, null) {
  import Ownership._

  /** The number of calls under way, plus `Closed`. */
  private val state = new AtomicInteger

  live.add(this)
  liveBytes.addAndGet(bytes)
  val cleanable: Cleaner.Cleanable = cleaner.register(owner, () => close())

  def isClosed: Boolean = (state.get & Closed) != 0

  @tailrec def enter(): Unit = {
    val users = state.get
    if ((users & Closed) != 0) throw new IllegalStateException(s"the $kind is closed")
    if (!state.compareAndSet(users, users + 1)) enter()
  }

  def leave(): Unit = if (state.decrementAndGet() == Closed) disposeQuietly()

  private def close(): Unit = if (state.getAndUpdate(_ | Closed) == 0) dispose()

  /** The lock makes a sweep wait for a free that the cleaner's thread has begun. */
  private def dispose(): Unit = synchronized {
    if (live.contains(this))
      try free(raw)
      finally {
        liveBytes.addAndGet(-bytes)
        disposals.incrementAndGet()
        live.remove(this): Unit
      }
  }

  /** For a thread that did not ask for the free, and must not get its failure. */
  private def disposeQuietly(): Unit =
    try dispose()
    catch { case _: CuplusException => () }
}

private[cuplus] object Ownership {
  private final val Closed = Int.MinValue
  private final val MostRounds = 16

  private val cleaner = Cleaner.create()
  private val live = ConcurrentHashMap.newKeySet[Ownership]()
  private val disposals = new AtomicLong
  private val liveBytes = new AtomicLong

  /** The least growth between two collections. */
  private val stepBytes = (Runtime.getRuntime.maxMemory / 2).min(1L << 32)
  @volatile private var collectAtBytes = stepBytes

  /** The collector sees only a buffer's small header, and the system may kill the process before an
    * allocation fails. So growth starts a collection. The mark moves only here, and in proportion:
    * a program that closes its buffers pays for a few collections on the way to its peak.
    */
  def collectIfGrown(): Unit = if (liveBytes.get > collectAtBytes) {
    sweep()
    val kept = liveBytes.get
    collectAtBytes = kept + stepBytes.max(kept / 2)
  }

  /** The collector feels no pressure from device memory, so a failed allocation has to start it.
    * Other threads may take what is freed, so this goes on while anything is.
    */
  def collectingIfFull[A](allocate: => A): A = {
    def attempt(round: Int): A = {
      val before = disposals.get
      try allocate
      catch {
        case full: CuplusException if full.status == Status.OUT_OF_MEMORY && round < MostRounds =>
          sweep()
          if (disposals.get == before) throw full
          attempt(round + 1)
      }
    }
    attempt(1)
  }

  /** Frees on this thread what the cleaner would, since its thread may be late or waiting. */
  private def sweep(): Unit = {
    val canary = new WeakReference(new Object)
    System.gc()
    // Some collectors drop the request while another thread holds an array still.
    for (pause <- 0 until 8 if !canary.refersTo(null)) {
      LockSupport.parkNanos(1000000L << pause)
      System.gc()
    }
    live.forEach(ownership => if (ownership.refersTo(null)) ownership.disposeQuietly())
  }
}
