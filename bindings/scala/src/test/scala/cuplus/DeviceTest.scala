package cuplus

import java.time.Duration
import java.util.concurrent.atomic.AtomicInteger
import java.util.concurrent.{ConcurrentHashMap, ConcurrentLinkedQueue, ExecutorService, Executors}
import scala.jdk.CollectionConverters._

class DeviceTest extends Suite {
  private def leaseAll(): Seq[Lease] =
    Iterator
      .continually(scala.util.Try(own(Lease.acquire(Duration.ZERO))))
      .takeWhile(_.isSuccess)
      .map(_.get)
      .toList

  test("a device describes itself") {
    val (device, it) = (Device.current, Device.current.properties)
    assert(device.ordinal < Device.count)
    assert(it.name.nonEmpty && it.multiprocessors > 0 && it.totalBytes >= device.freeBytes, it)
    assertEquals(it.computeMajor >= 6 && it.pciAddress.contains(":") && Cuplus.driverVersion >= 12000, hasDriver)
    assertEquals(it.uuid != new java.util.UUID(0, 0), hasDriver)
    assert(!device.canAccess(device))
    assertEquals(reread(device), device)
    device.synchronize()
    mentions(refused(Status.NO_DEVICE)(Device(999).properties), "999")
  }

  test("leases exclude each other") {
    val holders = new ConcurrentHashMap[Device, AtomicInteger]
    Threads.inParallel(16) { _ =>
      Device.withDevice { device =>
        val count = holders.computeIfAbsent(device, _ => new AtomicInteger)
        assertEquals(count.incrementAndGet(), 1)
        Thread.sleep(2)
        count.decrementAndGet()
      }
    }
  }

  test("withDevice gives the device back when its body throws") {
    val size = leaseAll().map(_.close()).length
    intercept[ArithmeticException](Device.withDevice(_ => throw new ArithmeticException))
    assertEquals(leaseAll().length, size)
  }

  test("a wait can time out or be interrupted, and waiters are served in order") {
    val lease = leaseAll().head
    mentions(refused(Status.TIMEOUT)(Device.withDevice(Duration.ofMillis(30))(identity)), "30 ms")
    val served = new ConcurrentLinkedQueue[String]
    val waiters = (0 until 4).map { index =>
      val thread = new Thread(() =>
        try Device.withDevice(_ => served.add(s"$index")): Unit
        catch { case _: InterruptedException => served.add(s"not $index"): Unit }
      )
      thread.start()
      eventually("the wait")(thread.getState == Thread.State.TIMED_WAITING)
      thread
    }
    waiters.head.interrupt()
    waiters.head.join()
    lease.close()
    waiters.foreach(_.join())
    assertEquals(served.asScala.toList, List("not 0", "1", "2", "3"))
    intercept[IllegalStateException](lease.device)
  }

  test("virtual threads that wait for a lease leave the only carrier to its holder") {
    skipWithoutVirtualThreads()
    val oneCarrier = Seq("parallelism", "maxPoolSize").map(name => s"-Djdk.virtualThreadScheduler.$name=1")
    assertEquals(child("lease on virtual threads", oneCarrier), "50")
  }

  test("a virtual thread cannot select a device") {
    skipWithoutVirtualThreads()
    Threads.inParallel(1, Threads.virtual())(_ => intercept[IllegalStateException](Device.current.select()))
  }

  test("two leases work on two devices") {
    skipUnless(simulated, "needs the simulated driver's two devices")
    assertEquals(
      child("two devices", Nil, "CUPLUS_SIM_DEVICES" -> "2"),
      "((0,0,400000,99999)(1,1,400000,99999),true,Device(1))"
    )
  }

  private def eachGetsItsOwnMessage(pool: ExecutorService): Unit = Threads.inParallel(64, pool) { task =>
    for (round <- 0 until 100) {
      val ordinal = 100000 + 100 * task + round
      val failure = intercept[CuplusException](Device(ordinal).freeBytes)
      Thread.`yield`()
      mentions(failure.getMessage, "cuplus_device_free_bytes: ")
      mentions(failure.getMessage, ordinal.toString)
    }
  }: Unit

  test("a failure in a task carries its own message")(eachGetsItsOwnMessage(Executors.newWorkStealingPool(4)))

  test("a failure in a virtual thread carries its own message") {
    skipWithoutVirtualThreads()
    eachGetsItsOwnMessage(Threads.virtual())
  }
}
