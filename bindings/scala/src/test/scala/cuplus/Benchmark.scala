package cuplus

import com.sun.jna.NativeLibrary
import java.io.File
import java.lang.management.ManagementFactory
import java.nio.{ByteBuffer, ByteOrder}
import java.util.random.RandomGenerator
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Prints the manual's tables, in Markdown. It times the binding against the library's calls and the header's
  * draws, from bindings/c/timing.c built as a shared library, and against the JDK's generators. Each figure
  * is the median of rounds in which the two sides take turns.
  */
object Benchmark {
  private final val Large = 256 << 20

  def main(args: Array[String]): Unit = args match {
    case Array(library)          => Seq("calls", "draws", "jdk").foreach(inItsOwnProcess(library, _))
    case Array(library, "calls") => againstC(library)
    case Array(library, "draws") => againstTheHeader(library)
    case Array(_, "jdk")         => againstTheJdk()
    case _                       => throw new IllegalArgumentException("usage: Benchmark LIBRARY [calls|draws|jdk]")
  }

  /** Each table has its own settings, and its own profiles in the JIT. */
  private def inItsOwnProcess(library: String, table: String): Unit = {
    val options = ManagementFactory.getRuntimeMXBean.getInputArguments.asScala.toSeq
    val main = Seq("-cp", sys.props("java.class.path"), "cuplus.Benchmark", library, table)
    val status = new ProcessBuilder(s"${sys.props("java.home")}/bin/java" +: options ++: main: _*).inheritIO.start.waitFor
    if (status != 0) sys.exit(status)
  }

  private def againstC(library: String): Unit = {
    // This loads libcuplus.so, so that the timing library links to the same copy.
    val device = Device.current.properties
    val timing = NativeLibrary.getInstance(new File(library).getAbsolutePath)
    def c(function: String, arguments: Any*): Double = {
      val seconds = timing.getFunction(function).invokeDouble(arguments.map(_.asInstanceOf[AnyRef]).toArray)
      if (seconds < 0) throw new IllegalStateException(s"$function${arguments.mkString("(", ", ", ")")} failed")
      seconds
    }

    val (buffer, generator, stream) = (DeviceBuffer[Float](Large / 4), Generator(1), Stream.create())
    val (address, small) = (buffer.withAddress(address => address), buffer.slice(0, 16))
    val array = new Array[Float](Large / 4)
    val direct = ByteBuffer.allocateDirect(Large).order(ByteOrder.nativeOrder)
    val host = Region.direct(direct, Element.floats).address
    // Few enough calls that a GPU's queue does not fill, which would hide the caller's time.
    val calls = 500
    // A GPU's fill is too short to time alone. The first also loads the library's kernels.
    val fills = if (Seq.fill(2)(c("time_randn_f32", address, buffer.length, 1)).min < 0.002) 10 else 1

    def fill(target: DeviceBuffer[Float], calls: Int) = seconds(calls) {
      var left = calls
      while (left > 0) { generator.normal(target); left -= 1 }
      Stream.Default.synchronize()
    }
    def query = seconds(calls) {
      var left = calls
      while (left > 0) { stream.isDone: Unit; left -= 1 }
    }
    def allocate = seconds(calls) {
      var left = calls
      while (left > 0) { DeviceBuffer[Float](1024).close(); left -= 1 }
    }
    def up = c("time_memcpy", address, host, Large.toLong, 1)
    def down = c("time_memcpy", host, address, Large.toLong, 1)

    println(s"${device.name}, ${Runtime.getRuntime.availableProcessors} CPUs, JDK ${Runtime.version}\n")
    println("| Call | More than from C |\n|---|---|")
    smallRow("normal fill of 16 floats", c("time_randn_f32", address, 16L, calls), fill(small, calls))
    if (Cuplus.backend == Backend.CUDA) launchRow(small, calls, c(_, _: _*))
    else System.err.println("skipped: the launch: the host back end loads no modules")
    smallRow("stream query", c("time_stream_query", stream.handle.id, calls), query)
    smallRow("make and close a buffer", c("time_malloc_free", 4096L, calls), allocate)
    largeRow("normal fill", c("time_randn_f32", address, buffer.length, fills), fill(buffer, fills))
    largeRow("upload, array", up, seconds(1)(buffer.copyFrom(array)))
    largeRow("download, array", down, seconds(1)(buffer.copyTo(array)))
    largeRow("upload, direct buffer", up, seconds(1)(buffer.copyFrom(direct)))
    largeRow("download, direct buffer", down, seconds(1)(buffer.copyTo(direct)))
    Seq(buffer, stream).foreach(_.close())
  }

  /** Each loop is written out, so that the JIT sees one kind of draw in it. */
  private def againstTheHeader(library: String): Unit = {
    Cuplus.version: Unit
    val (timing, calls) = (NativeLibrary.getInstance(new File(library).getAbsolutePath), 20000)
    val (generator, three, deck) = (Generator(1), new Array[Double](3), Array.range(0, 52))
    var sum = 0.0
    def row(name: String, function: String)(loop: => Unit): Unit = {
      def header = timing.getFunction(s"time_header_$function").invokeDouble(Array(Int.box(calls)))
      val (inC, inScala) = race(800, header, seconds(calls)(loop))
      println(f"| $name | ${inScala * 1e9}%.0f ns | ${(inScala - inC) * 1e9}%+.0f ns |")
    }
    println("\n| Draw | Time | Against the header's draws in C |\n|---|---|---|")
    row("`nextGaussian` with a new mean", "normal") {
      var i = 0; while (i < calls) { sum += generator.nextGaussian(i.toDouble, 1); i += 1 }
    }
    row("`nextDouble` of a new `normal`", "normal") {
      var i = 0; while (i < calls) { sum += generator.nextDouble(Distribution.normal(i.toDouble, 1)); i += 1 }
    }
    row("`nextInt` with a new bound", "integer") {
      var i = 0; while (i < calls) { sum += generator.nextInt(i + 1); i += 1 }
    }
    row("a new `gamma`", "gamma") {
      var i = 0; while (i < calls) { sum += generator.nextDouble(Distribution.gamma(1 + i * 1e-3, 1)); i += 1 }
    }
    row("a new `poisson`", "poisson") {
      var i = 0; while (i < calls) { sum += generator.nextInt(Distribution.poisson(i * 1e-2)); i += 1 }
    }
    row("an array of 3 normals", "three_normals") {
      var i = 0; while (i < calls) { generator.fill(three, Distribution.normal()); i += 1 }
    }
    row("`split`", "split") {
      var i = 0; while (i < calls) { sum += generator.split().seed.toDouble; i += 1 }
    }
    row("`child`", "child") {
      var i = 0; while (i < calls) { sum += generator.child(i).seed.toDouble; i += 1 }
    }
    row("`shuffle` of 52", "shuffle") {
      var i = 0; while (i < calls) { generator.shuffle(deck); i += 1 }
    }
    assert(sum != 0)
  }

  private def launchRow(values: DeviceBuffer[Float], calls: Int, c: (String, Seq[Any]) => Double): Unit =
    Using.Manager { use =>
      val module = use(KernelModule.load(use(getClass.getResourceAsStream("/kernels.ptx"))))
      val scale = use(module.getKernel[DeviceBuffer[Float], Int, Float]("scale"))
      val (kernel, arguments) = (module.find("scale"), new Arguments(3))
      Param.buffer[DeviceBuffer[Float]].add(arguments, values)
      Param.ints.add(arguments, 16)
      Param.floats.add(arguments, 1f)
      def launches = seconds(calls) {
        var left = calls
        while (left > 0) { scale.launch(Launch.over(16), values, 16, 1f); left -= 1 }
        Stream.Default.synchronize()
      }
      def inC = c("time_launch_n", Seq(kernel.id, 16L, arguments.array, 3L, calls))
      // The JIT takes some 200,000 launches to finish with them, which is more than a row drops.
      race(2500, inC, launches): Unit
      smallRow("launch with three arguments", inC, launches)
      arguments.release()
      kernel.close()
    }.get

  private def againstTheJdk(): Unit = {
    // The peers have one thread too.
    System.setProperty("cuplus.threads", "1")
    val (ours, legacy, mix) = (Generator(1), new java.util.Random(1), RandomGenerator.of("L64X128MixRandom"))
    val (doubles, floats) = (new Array[Double](1 << 22), new Array[Float](1 << 22))
    // Each loop is written out, so that the JIT sees one generator in it.
    def each(loop: => Unit) = seconds(doubles.length)(loop)
    def mixDoubles = each { var i = 0; while (i < doubles.length) { doubles(i) = mix.nextGaussian(); i += 1 } }
    def mixFloats = each { var i = 0; while (i < floats.length) { floats(i) = mix.nextGaussian().toFloat; i += 1 } }
    def legacyLoop = each { var i = 0; while (i < doubles.length) { doubles(i) = legacy.nextGaussian(); i += 1 } }
    def ourLoop = each { var i = 0; while (i < doubles.length) { doubles(i) = ours.nextGaussian(); i += 1 } }
    def row(name: String, peerName: String, peer: => Double, own: => Double): Unit = {
      val (theirs, mine) = race(800, peer, own)
      println(f"| $name | `$peerName` | ${theirs * 1e9}%.2f ns | ${mine * 1e9}%.2f ns | ${theirs / mine}%.1f× |")
    }
    println("\n| A normal, on one thread | Peer | Its time | Ours | Speed |\n|---|---|---|---|---|")
    row("in a `double[]` of 2^22", "L64X128MixRandom", mixDoubles, each(ours.fill(doubles, Distribution.normal())))
    row("in a `float[]` of 2^22", "L64X128MixRandom", mixFloats, each(ours.fill(floats, Distribution.normal())))
    row("from `nextGaussian`", "java.util.Random", legacyLoop, ourLoop)
  }

  private def seconds(calls: Int)(body: => Unit): Double = {
    val start = System.nanoTime
    body
    (System.nanoTime - start) * 1e-9 / calls
  }

  /** The first half of the rounds warms the pages and the JIT, and is dropped. */
  private def race(millis: Long, c: => Double, scala: => Double): (Double, Double) = {
    val start = System.nanoTime
    def within(budgets: Int) = System.nanoTime - start < budgets * millis * 1000000
    val rounds = Iterator
      .from(0)
      .takeWhile(round => round < 2 || within(if (round < 8) 2 else 1))
      .map(round => if (round % 2 == 0) (c, scala) else (scala, c).swap)
      .toVector
    val (inC, inScala) = rounds.drop(rounds.length / 2).unzip
    (inC.sorted.apply(inC.length / 2), inScala.sorted.apply(inScala.length / 2))
  }

  private def smallRow(name: String, c: => Double, scala: => Double): Unit = {
    val (inC, inScala) = race(1000, c, scala)
    println(f"| $name | ${(inScala - inC) * 1e9}%.0f ns |")
  }

  private def largeRow(name: String, c: => Double, scala: => Double): Unit = {
    val (inC, inScala) = race(450, c, scala)
    println(s"| 256 MiB $name | ${(100 * (inScala / inC - 1)).round}% |")
  }
}
