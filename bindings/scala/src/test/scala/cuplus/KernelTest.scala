package cuplus

import java.io.ByteArrayInputStream
import java.nio.file.{FileSystems, Files}
import scala.jdk.CollectionConverters._
import scala.util.Using

class KernelTest extends Suite {
  private val ptx = Using.resource(getClass.getResourceAsStream("/kernels.ptx"))(_.readAllBytes)

  private def withDriver(name: String)(body: => Any): Unit = test(name) {
    skipUnless(hasDriver, "the host back end loads no modules")
    body
  }

  private def module = own(KernelModule.load(ptx))
  private def scaleOf(module: KernelModule) = own(module.getKernel[DeviceBuffer[Float], Int, Float]("scale"))

  /** Launches `scale`, whose result only a GPU can show. */
  private def scales(kernel: Kernel3[DeviceBuffer[Float], Int, Float], stream: Stream = Stream.Default): Unit = {
    val values = Array.tabulate(100003)(_.toFloat)
    val buffer = own(DeviceBuffer.from(values, stream))
    kernel.launch(Launch.over(100001), buffer.slice(1, 100002), 100001, 2.5f)
    val expected = values.head +: values.slice(1, 100002).map(_ * 2.5f) :+ values.last
    same(buffer.toArray, if (hasGpu) expected else values)
  }

  test("the host back end says that it loads no modules") {
    skipUnless(!hasDriver, "this is not the host back end")
    mentions(refused(Status.UNSUPPORTED)(KernelModule.load(ptx)), "cuplus_module_load")
    mentions(refused(Status.UNSUPPORTED)(KernelModule.compile("", "-DA")), "cuplus_module_compile")
  }

  withDriver("a module loads from bytes, an InputStream, a file and a file in an archive") {
    val (folder, stream) = (temporaryFolder(), own(Stream.create()))
    val archive = own(FileSystems.newFileSystem(folder.resolve("a.zip"), Map("create" -> "true").asJava))
    scales(scaleOf(module))
    scales(scaleOf(own(KernelModule.load(new ByteArrayInputStream(ptx), stream))), stream)
    scales(scaleOf(own(KernelModule.load(Files.write(folder.resolve("a b.ptx"), ptx)))))
    scales(scaleOf(own(KernelModule.load(Files.write(archive.getPath("a.ptx"), ptx)))))
  }

  withDriver("source compiles with options, and a failure has the log") {
    val source = """extern "C" __global__ void scale(float *values, int count, float factor) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < count) values[i] *= FACTOR + ZERO;
    }"""
    val failure = intercept[CuplusException](KernelModule.compile(source, "-DUNUSED", "-DFACTOR=factor"))
    skipUnless(failure.status != Status.UNSUPPORTED, failure.getMessage)
    assertEquals(failure.status, Status.INVALID_IMAGE, failure.getMessage)
    mentions(failure.getMessage, "\"ZERO\"")
    assert(!failure.getMessage.contains("\"FACTOR\""), failure.getMessage)
    skipUnless(hasGpu, "the simulated driver cannot load what NVRTC makes")
    scales(scaleOf(own(KernelModule.compile(source, "-DFACTOR=factor", "-DZERO=0"))))
  }

  withDriver("twelve arguments of every type arrive, and so does the shape") {
    case class Terms(rate: Double, steps: Long)
    implicit val terms: Param[Terms] =
      Param.struct(16)((value, bytes) => bytes.putDouble(value.rate).putLong(value.steps): Unit)
    val echo = own(
      module.getKernel[
        DeviceBuffer[Byte], Int, Long, Double, DeviceBuffer[Float], Option[DeviceBuffer[Int]],
        Option[PinnedBuffer[Short]], Terms, Float, Short, Byte, Byte
      ]("echo_all")
    )
    val stream = own(Stream.create())
    val (out, pinned) = (own(DeviceBuffer[Byte](96, stream)), own(PinnedBuffer[Short](4)))
    val slice = own(DeviceBuffer[Float](10)).slice(3, 10)
    val shape = Launch.grid(Dim3(2, 3, 4), Dim3(5, 6, 7)).withSharedBytes(1024)
    val expected = Struct.view(new Array(96))
    Seq(2, 3, 4, 5, 6, 7, 1024, -11).foreach(expected.putInt)
    expected.putLong(Long.MinValue + 5).putDouble(1.25)
    slice.withAddress(expected.putLong(_)).putLong(0)
    pinned.withAddress(expected.putLong(_)).putDouble(0.5).putLong(1L << 40)
    expected.putFloat(-2.5f).putShort(-300).put(-7: Byte).put(8: Byte)
    // The first launch must find the stream of `out`, and the second must prefer the one given.
    for ((launch, target) <- Seq(shape -> out, shape.on(stream) -> out.on(Stream.Default))) {
      out.setBytes(0)
      echo.launch(launch, target, -11, Long.MinValue + 5, 1.25, slice, None, Some(pinned), Terms(0.5, 1L << 40), -2.5f, -300, -7, 8)
      same(out.toArray, expected.array)
    }
  }

  test("a launch keeps its place on the stream of every buffer") {
    skipUnless(simulated, "only the simulated driver can hold a stream back")
    val add = own(module.getKernel[DeviceBuffer[Float], DeviceBuffer[Float]]("add"))
    val (queue, closed) = (Device.current.stream, Stream.create())
    val (first, second) = (own(DeviceBuffer[Float](32, queue)), own(DeviceBuffer[Float](32)))
    for ((held, waiting) <- Seq(Stream.Default -> queue, queue -> Stream.Default)) {
      Simulator.holding(held) {
        add.launch(Launch.grid(1, 32), first, second)
        assert(Simulator.isStuck(waiting))
      }
      assert(!Simulator.isStuck(waiting))
    }
    Simulator.holding(Stream.Default) {
      add.launch(Launch.grid(1, 32), first, second.on(queue))
      assert(!Simulator.isStuck(queue))
    }
    closed.close()
    add.launch(Launch.grid(1, 32), first, second.on(closed))
  }

  withDriver("a kernel sees a fill that was still running on another stream") {
    skipUnless(hasGpu, "the simulated driver runs no PTX")
    val add = own(module.getKernel[DeviceBuffer[Float], DeviceBuffer[Float]]("add"))
    val (sums, large) = (own(DeviceBuffer.from(new Array[Float](32), Device.current.stream)), own(DeviceBuffer[Float](1 << 26)))
    val (generator, tail) = (Generator(1), large.slice(large.length - 32, large.length))
    for (_ <- 1 to 20) generator.normal(large)
    add.launch(Launch.grid(1, 32), sums, tail)
    same(sums.toArray, tail.toArray)
  }

  withDriver("a variable is a buffer, which a kernel sees and which outlives its module") {
    val loaded = KernelModule.load(ptx)
    val (factors, add) = (own(loaded.getVariable[Float]("factors")), own(loaded.getKernel[DeviceBuffer[Float], DeviceBuffer[Float]]("add")))
    mentions(refused(Status.NOT_FOUND)(loaded.getVariable[Float]("absent")), "absent")
    mentions(intercept[IllegalArgumentException](loaded.getVariable("factors", classOf[Double])).getMessage, "12 bytes")
    loaded.close()
    factors.copyFrom(Array(1f, 2f, 3f))
    add.launch(Launch.grid(1, 2), factors, factors)
    add.close()
    same(factors.toArray, if (hasGpu) Array(2f, 4f, 3f) else Array(1f, 2f, 3f))
    factors.close()
    // Had anything kept the module loaded, this would share its variable.
    same(own(module.getVariable[Float]("factors")).toArray, Array(0f, 0f, 0f))
  }

  withDriver("a kernel outlives its module, and closing either can be repeated") {
    val loaded = KernelModule.load(ptx)
    val (scale, idle) = (scaleOf(loaded), loaded.getKernel("idle"))
    for (_ <- 1 to 2) loaded.close()
    interceptMessage[IllegalStateException]("the module is closed")(scaleOf(loaded))
    scales(scale)
    idle.launch(Launch.grid(1, 1))
    for (_ <- 1 to 2) idle.close()
    interceptMessage[IllegalStateException]("the kernel is closed")(idle.launch(Launch.grid(1, 1)))
  }

  withDriver("a launch that does not fit the kernel is refused, and keeps no hold on its buffers") {
    val (buffer, one) = (DeviceBuffer[Float](1), Launch.over(1))
    val address = buffer.withAddress(address => address)
    refused(Status.INVALID_ARGUMENT)(own(module.getKernel[DeviceBuffer[Float], Int]("scale")).launch(one, buffer, 1))
    val wide = own(module.getKernel[DeviceBuffer[Float], Int, Double]("scale"))
    refused(Status.INVALID_ARGUMENT)(wide.launch(one, buffer, 1, 2))
    refused(Status.INVALID_ARGUMENT)(scaleOf(module).launch(Launch.grid(1, 4096), buffer, 1, 2))
    intercept[IllegalArgumentException](scaleOf(module).launch(one, null, 1, 2))
    buffer.close()
    refused(Status.INVALID_POINTER)(Api.cuplus_memory_record_use(address, Stream.Default))
    intercept[IllegalStateException](scaleOf(module).launch(one, buffer, 1, 2))
  }

  withDriver("what is missing or is no module is named") {
    mentions(refused(Status.NOT_FOUND)(module.getKernel[Int]("absent")), "absent")
    mentions(refused(Status.NOT_FOUND)(KernelModule.load(temporaryFolder().resolve("absent.ptx"))), "absent.ptx")
    refused(Status.INVALID_IMAGE)(KernelModule.load(Array.emptyByteArray))
    intercept[IllegalArgumentException](module.getKernel(s"idle${0.toChar}more"))
    intercept[IllegalArgumentException](KernelModule.load(getClass.getResourceAsStream("/absent.ptx")))
  }

  test("a negative shape is refused") {
    intercept[IllegalArgumentException](Launch.over(-1))
    intercept[IllegalArgumentException](Launch.grid(1, 0))
    intercept[IllegalArgumentException](Launch.over(1).withSharedBytes(-1))
  }

  test("arguments of the wrong type or number do not compile") {
    assertEquals(compileErrors("""module.getKernel[Int, Float]("k").launch(Launch.over(1), 1, 2f)"""), "")
    mentions(compileErrors("""module.getKernel[Int, Float]("k").launch(Launch.over(1), 1, 2.0)"""), "mismatch")
    mentions(compileErrors("""module.getKernel[Int, Float]("k").launch(Launch.over(1), 1)"""), "not enough")
    mentions(compileErrors("""module.getKernel[String]("k")"""), "Param.struct")
  }
}
