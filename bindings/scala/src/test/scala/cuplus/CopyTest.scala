package cuplus

import java.nio.{ByteBuffer, ReadOnlyBufferException}
import scala.reflect.ClassTag

class CopyTest extends Suite {
  private def roundTrips[A: Element: ClassTag](value: Int => A): Unit = {
    val element = implicitly[Element[A]]
    // Lengths on both sides of each change of route.
    val lengths = Seq(0, 1, 1001, 65536 / element.size, 65536 / element.size + 1)
    test(s"arrays of $element arrive, short or long, and their neighbours stay") {
      for (length <- lengths) {
        val source = Array.tabulate(length + 5)(i => value(i * 31 + i / 251 + 1))
        val expected = new Array[A](length + 5)
        System.arraycopy(source, 3, expected, 2, length)
        val buffer = own(DeviceBuffer[A](length + 1L)).slice(1, length + 1L)
        val arrived = new Array[A](length + 5)
        buffer.copyFrom(source, 3)
        buffer.copyTo(arrived, 2)
        same(arrived, expected)
      }
    }
  }

  roundTrips(_.toByte)
  roundTrips(_.toShort)
  roundTrips(identity)
  roundTrips(_.toLong << 20)
  roundTrips(_.toFloat)
  roundTrips(_ / 3.0)

  test("an array that takes more than one hold arrives") {
    val source = new Array[Long]((32 << 20) + 1001)
    java.util.Arrays.setAll(source, (index: Int) => index.toLong)
    val buffer = own(DeviceBuffer.from(source))
    same(buffer.slice(buffer.length - 2000, buffer.length).toArray, source.takeRight(2000))
    same(buffer.toArray, source)
  }

  test("an array of the wrong length, or a range outside it, is refused and changes nothing") {
    val buffer = own(DeviceBuffer.from(Array.fill(100000)(7)))
    intercept[IllegalArgumentException](buffer.copyFrom(new Array[Int](100001)))
    intercept[IllegalArgumentException](buffer.copyTo(new Array[Int](99999)))
    for (start <- Seq(-1, 2, Int.MaxValue))
      intercept[IndexOutOfBoundsException](buffer.copyFrom(new Array[Int](100001), start))
    same(buffer.toArray, Array.fill(100000)(7))
  }

  test("an array of boxed numbers is refused, and the message names the array to use") {
    val buffer = own(DeviceBuffer[Float](1)).asInstanceOf[DeviceBuffer[java.lang.Float]]
    val failure = intercept[IllegalArgumentException](buffer.copyFrom(Array(Float.box(1))))
    mentions(failure.getMessage, "Float[] is not an array of primitive numbers, such as float[]")
  }

  test("a direct buffer is copied from its position, which stays") {
    val (floats, bytes) = (direct(20).asFloatBuffer.put(Array(1f, 2f, 3f, 4f, 5f)), direct(20))
    val buffer = own(DeviceBuffer[Float](3))
    buffer.copyFrom(floats.position(1).limit(4).asReadOnlyBuffer)
    same(buffer.toArray, Array(2f, 3f, 4f))
    buffer.copyTo(bytes.position(8))
    assertEquals((0 until 5).map(i => bytes.getFloat(4 * i)), Vector(0f, 0f, 2f, 3f, 4f))
    assertEquals(bytes.position(), 8)
    buffer.slice(0, 0).copyTo(direct(0))
  }

  test("an NIO buffer that would give wrong numbers is refused") {
    val buffer = own(DeviceBuffer[Float](2))
    def why(nio: java.nio.Buffer) = intercept[IllegalArgumentException](buffer.copyFrom(nio)).getMessage
    mentions(why(ByteBuffer.allocate(8)), "not direct")
    mentions(why(ByteBuffer.allocateDirect(8).asFloatBuffer), "byte order")
    mentions(why(direct(8).asIntBuffer), "FloatBuffer")
    mentions(why(direct(12)), "3 elements of Float cannot be copied to 2")
    intercept[ReadOnlyBufferException](buffer.copyTo(direct(8).asReadOnlyBuffer))
    own(DeviceBuffer[Byte](8)).copyFrom(ByteBuffer.allocateDirect(8))
  }

  test("buffers copy to each other, also where they overlap") {
    val buffer = own(DeviceBuffer.from(Array(1, 2, 3, 4, 5)))
    buffer.slice(1, 5).copyFrom(buffer.slice(0, 4))
    buffer.slice(2, 5).slice(2, 3).setBytes(-1)
    same(buffer.toArray, Array(1, 1, 2, 3, -1))
    intercept[IllegalArgumentException](buffer.copyFrom(buffer.slice(0, 4)))
    for ((from, until) <- Seq((-1L, 2L), (3L, 2L), (0L, 6L)))
      intercept[IndexOutOfBoundsException](buffer.slice(from, until))
  }

  test("pinned memory is copied in the background, on the device buffer's stream") {
    val stream = own(Stream.create())
    val (in, out) = (own(PinnedBuffer[Int](3)), own(PinnedBuffer[Int](3)))
    val buffer = own(DeviceBuffer[Int](3, stream))
    in.copyFrom(Array(7, 8, 9))
    in.slice(1, 2).withBytes(_.putInt(80))
    buffer.copyFromAsync(in)
    out.copyFromAsync(buffer)
    stream.synchronize()
    assertEquals(out.withBytes(view => Seq.fill(3)(view.getInt)), Seq(7, 80, 9))
    assertEquals(own(PinnedBuffer[Int](0)).withBytes(_.remaining), 0)
  }

  test("a registered NIO buffer is pinned until it is closed, and outlives that") {
    val bytes = direct(16)
    val pinned = PinnedBuffer.register(classOf[Int], bytes.position(8))
    val address = pinned.withAddress(address => address)
    pinned.copyFromAsync(own(DeviceBuffer.from(Array(5, 6))))
    pinned.close()
    assertEquals((0 until 4).map(i => bytes.getInt(4 * i)), Vector(0, 0, 5, 6))
    refused(Status.INVALID_POINTER)(Api.cuplus_pinned_unregister(address))
    PinnedBuffer.register(classOf[Int], direct(0)).close()
    intercept[IllegalArgumentException](PinnedBuffer.register(classOf[Int], direct(6)))
  }

  test("a size of 2^32 + 8 arrives whole") {
    val size = (1L << 32) + 8
    skipUnless(Device.current.freeBytes > size + (1L << 30), "the device has under 5 GiB free")
    val buffer = own(DeviceBuffer[Byte](size))
    assert(Device.current.memoryStats.liveBytes >= size)
    val (head, tail) = (buffer.slice(0, 8), buffer.slice(size - 8, size))
    head.setBytes(1)
    tail.setBytes(2)
    same(head.toArray ++ tail.toArray, Array.fill[Byte](8)(1) ++ Array.fill[Byte](8)(2))
    intercept[IllegalArgumentException](buffer.toArray)
    // Elsewhere this would touch 4 GiB of the host's memory.
    if (hasGpu) {
      buffer.setBytes(3)
      same(tail.toArray, Array.fill[Byte](8)(3))
    }
    buffer.close()
    Device.current.trim()
  }

  test("a size of -1, or one that overflows, is refused") {
    for (length <- Seq(-1L, (1L << 61) + 1)) {
      mentions(intercept[IllegalArgumentException](DeviceBuffer[Double](length)).getMessage, length.toString)
      intercept[IllegalArgumentException](PinnedBuffer[Double](length))
    }
  }
}
