package cuplus

import cuplus.Distribution.normal

class GraphTest extends Suite {
  private def normals(from: Generator, count: Int): Array[Float] = {
    val values = new Array[Float](count)
    from.fill(values, normal())
    values
  }

  test("replays continue the sequence, and follow a new seed") {
    val stream = own(Stream.create())
    val (values, copied) = (DeviceBuffer[Float](100, stream), own(PinnedBuffer[Float](100, stream)))
    val (generator, twin) = (own(DeviceGenerator.from(Generator(1, 5), stream)), Generator(1, 5))
    val graph = own(Graph.capture(stream) {
      generator.fill(values.slice(0, 60), normal())
      generator.normal(values.slice(60, 100))
      copied.copyFromAsync(values)
    })
    values.close()
    assertEquals(generator.toGenerator.position, 5L)
    for (_ <- 1 to 3) {
      graph.launch()
      same(copied.toArray, normals(twin, 100))
    }
    assertEquals(generator.toGenerator.position, 305L)
    generator.copyFrom(Generator(2))
    graph.launch()
    same(copied.toArray, normals(Generator(2), 100))
    graph.close()
    interceptMessage[IllegalStateException]("the graph is closed")(graph.launch())
  }

  test("what cannot be captured is refused, and the stream works again") {
    val stream = own(Stream.create())
    val values = own(DeviceBuffer.from(Array(1f), stream))
    for (work <- Seq[() => Any](() => Generator(1).normal(values), () => values.toArray))
      refused(Status.UNSUPPORTED)(Graph.capture(stream) { values.setBytes(0); work() })
    same(values.toArray, Array(1f))
  }

  test("a capture ends even if its stream is closed meanwhile") {
    val stream = Stream.create()
    val values = own(DeviceBuffer.from(Array(1f), stream))
    own(Graph.capture(stream) { values.setBytes(0); stream.close() }).launch(Stream.Default)
    same(values.on(Stream.Default).toArray, Array(0f))
  }

  test("a device generator keeps its order between streams, and refuses host memory") {
    val generator = own(DeviceGenerator.from(Generator(1), Stream.Default))
    val buffers = Seq.fill(3)(own(DeviceBuffer[Float](1000, own(Stream.create()))))
    buffers.foreach(generator.fill(_, normal()))
    assertEquals(generator.toGenerator.position, 3000L)
    same(buffers.flatMap(_.toArray).toArray, normals(Generator(1), 3000))
    intercept[IllegalArgumentException](generator.fill(new Array[Float](1), normal()))
    intercept[IllegalArgumentException](generator.fill(own(PinnedBuffer[Float](1)), normal()))
  }
}
