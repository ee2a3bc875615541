package cuplus

import java.util.concurrent.atomic.{AtomicBoolean, AtomicInteger}
import scala.util.Using

class OwnershipTest extends Suite {
  private val limit = "CUPLUS_MEMORY_LIMIT" -> "64MiB"

  private def isAllocated(address: Long) = scala.util.Try(Api.cuplus_memory_record_use(address, Stream.Default)).isSuccess

  test("closing frees once, and every later use throws") {
    val buffer = DeviceBuffer[Float](4)
    val (view, other) = (buffer.slice(0, 4), own(DeviceBuffer[Float](4)))
    val address = buffer.withAddress(address => address)
    buffer.close()
    assert(!isAllocated(address))
    // This most likely has the same address, where a second free or a stale use would land.
    val heir = own(DeviceBuffer.from(Array(1f, 2f, 3f, 4f)))
    buffer.close()
    view.close()
    for (it <- Seq(buffer, view))
      Seq[() => Any](
        () => it.toArray,
        () => it.copyFrom(new Array[Float](4)),
        () => it.copyTo(direct(16)),
        () => it.copyFrom(other),
        () => other.copyFromAsync(it),
        () => it.setBytes(0),
        () => it.recordUse(Stream.Default),
        () => it.withAddress(address => address),
        () => Generator(1).normal(it)
      ).foreach(use => interceptMessage[IllegalStateException]("the buffer is closed")(use()))
    same(heir.toArray, Array(1f, 2f, 3f, 4f))
  }

  test("a close during a call frees when the call returns") {
    val buffer = DeviceBuffer[Int](4)
    val address = buffer.withAddress { address =>
      Threads.inParallel(1)(_ => buffer.close())
      assert(isAllocated(address))
      address
    }
    assert(!isAllocated(address))
  }

  test("a handle is freed exactly once, and never in use, when uses and closes race") {
    for (_ <- 1 to 200) {
      val frees = new AtomicInteger
      val handle = new Handle.Owned("handle", 1, _ => frees.incrementAndGet(): Unit)
      Threads.inParallel(4) { thread =>
        try (1 to 100).foreach(_ => handle.use(_ => assertEquals(frees.get, 0)))
        catch { case _: IllegalStateException => () }
        if (thread % 2 == 0) handle.close()
      }
      assertEquals(frees.get, 1)
    }
  }

  test("the cleaner frees a dropped buffer, but not one that a view still holds") {
    val view = own(DeviceBuffer.from(Array(1, 2, 3)).slice(1, 3))
    val dropped = DeviceBuffer[Int](3).withAddress(address => address)
    eventually("the free") {
      System.gc()
      !isAllocated(dropped)
    }
    same(view.toArray, Array(2, 3))
  }

  test("1,000 dropped buffers of 8 MB fit a limit of 64 MiB") {
    assertEquals(child("drop", Nil, limit), "1000")
  }

  for (collector <- Seq("G1", "Parallel"))
    test(s"so do those of several threads, beside copies, with the $collector collector") {
      assertEquals(child("drop on threads", Seq(s"-XX:+Use${collector}GC"), limit), "100")
    }

  test("dropped buffers prompt collections before any allocation fails") {
    val peakMiB = child("drop large", Seq("-Xmx256m")).toInt
    assert(peakMiB <= 256, peakMiB)
  }

  test("buffers that are closed prompt none, once they have reached their peak") {
    assertEquals(child("close large", Seq("-Xmx256m", "-Xmn200m", "-XX:+UseSerialGC")), "0")
  }

  test("foreign memory is used in place, and is not freed") {
    val owner = own(DeviceBuffer.from(Array(1, 2, 3, 4)))
    val address = owner.withAddress(address => address)
    val wrapped = DeviceBuffer.wrap(classOf[Int], address + 4, 2)
    wrapped.slice(1, 2).setBytes(0)
    same(wrapped.toArray, Array(2, 0))
    wrapped.close()
    intercept[IllegalStateException](wrapped.toArray)
    same(owner.toArray, Array(1, 2, 0, 4))

    refused(Status.OUT_OF_BOUNDS)(own(DeviceBuffer.wrap(classOf[Int], address, 5)).setBytes(0))
    refused(Status.INVALID_POINTER)(DeviceBuffer.wrap(classOf[Int], Region.direct(direct(4), Element.ints).address, 1))
    for ((start, length) <- Seq((0L, 1L), (address + 1, 1L), (address, -1L)))
      intercept[IllegalArgumentException](DeviceBuffer.wrap(classOf[Int], start, length))
  }

  test("foreign memory that was taken over is released once, on a close or a collection") {
    val address = own(DeviceBuffer[Int](4)).withAddress(address => address)
    val releases = new AtomicInteger
    def wrap() = DeviceBuffer.wrap(classOf[Int], address, 4, Stream.Default, () => releases.incrementAndGet(): Unit)
    val buffer = wrap()
    buffer.withAddress { _ =>
      for (_ <- 1 to 2) buffer.close()
      assertEquals(releases.get, 0)
    }
    assertEquals(releases.get, 1)
    wrap(): Unit
    eventually("the release") {
      System.gc()
      releases.get == 2
    }
  }

  test("the driver's own allocations can be wrapped") {
    skipUnless(hasDriver, "the host back end has no driver")
    val (driver, address) = (com.sun.jna.NativeLibrary.getInstance("libcuda.so.1"), new Array[Long](1))
    Device.current.select()
    assertEquals(driver.getFunction("cuMemAlloc_v2").invokeInt(Array(address, Long.box(400))), 0)
    val status = new AtomicInteger(-1)
    val free: Runnable = () => status.set(driver.getFunction("cuMemFree_v2").invokeInt(Array(Long.box(address(0)))))
    Using.resource(DeviceBuffer.wrap(classOf[Float], address(0), 100, own(Stream.create()), free)) { buffer =>
      val ours = own(DeviceBuffer[Float](100))
      Seq(buffer, ours).foreach(Generator(5).normal(_))
      same(buffer.toArray, ours.toArray)
    }
    assertEquals(status.get, 0)
  }

  test("buffers that are kept do not fit, and the error is the library's") {
    mentions(child("keep", Nil, limit), "cuplus_malloc: ")
  }

  test("nothing is freed during 100,000 copies under forced collections") {
    val done = new AtomicBoolean
    Threads.inParallel(2) {
      case 0 =>
        while (!done.get) {
          System.gc()
          Thread.sleep(10)
        }
      case _ =>
        try
          for (round <- 0 until 50000) {
            // Every buffer here is last mentioned by the call that uses it.
            val source = Array.fill(if (round % 100 == 0) 50000 else 16)(round)
            if (round % 10 == 1) {
              val target = DeviceBuffer[Int](16)
              target.copyFrom(direct(64).asIntBuffer.put(source).flip())
              same(target.toArray, source)
            } else same(DeviceBuffer.from(source).toArray, source)
          }
        finally done.set(true)
    }
  }

  test("the statistics follow an allocation") {
    val device = Device.current
    val before = device.memoryStats
    val during = Using.resource(DeviceBuffer[Byte](100 << 20))(_ => device.memoryStats)
    val after = device.memoryStats
    assertEquals(during.allocations, before.allocations + 1)
    assert(during.liveBytes >= (100 << 20) && during.reservedBytes >= during.liveBytes, during)
    assert(after.frees > during.frees && after.cachedBytes >= (100 << 20), after)
    device.trim()
    assert(device.memoryStats.driverFrees > after.driverFrees)
  }
}
