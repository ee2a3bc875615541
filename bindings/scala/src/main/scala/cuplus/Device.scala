package cuplus

import java.time.Duration
import scala.util.Using

/** A device, by the driver's ordinal. To work on it, allocate and load on one of its streams. */
@SerialVersionUID(545093860532994434L)
final case class Device(ordinal: Int) extends DeviceCalls {

  /** As `cudaSetDevice`, for other CUDA libraries on this thread. A virtual thread is refused: the
    * choice would stay with its carrier.
    */
  def select(): Unit = {
    if (Device.onVirtualThread)
      throw new IllegalStateException("a virtual thread cannot select a device: use its stream")
    Api.cuplus_device_select(ordinal)
  }
}

object Device extends DeviceCompanionCalls {

  /** Runs `body` with a lease on a device of the pool, for which it waits as long as it takes. */
  @throws[InterruptedException]
  def withDevice[R](body: Device => R): R = Using.resource(Lease.acquire())(it => body(it.device))

  @throws[InterruptedException]
  def withDevice[R](timeout: Duration)(body: Device => R): R =
    Using.resource(Lease.acquire(timeout))(it => body(it.device))

  private def onVirtualThread: Boolean =
    classOf[Thread].getMethods.exists(it => it.getName == "isVirtual" && it.invoke(Thread.currentThread) == true)
}
