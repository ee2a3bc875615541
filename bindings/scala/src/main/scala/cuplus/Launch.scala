package cuplus

/** Sizes in x, y and z. */
final case class Dim3(x: Int, y: Int = 1, z: Int = 1) {
  require(x > 0 && y > 0 && z > 0, s"every dimension must be at least 1, unlike ($x, $y, $z)")
}

/** How a kernel is launched. It runs on the stream given to `on`, else on that of its first buffer
  * argument, else on `Stream.Default`. It keeps its place on the stream of every buffer too.
  */
final class Launch private (
    size: Either[Long, (Dim3, Dim3)],
    sharedBytes: Long,
    stream: Option[Stream]
) {
  def on(stream: Stream): Launch = new Launch(size, sharedBytes, Some(stream))

  /** With this much dynamic shared memory a block. */
  def withSharedBytes(bytes: Long): Launch = {
    require(bytes >= 0, s"shared memory cannot have $bytes bytes")
    new Launch(size, bytes, stream)
  }

  private[cuplus] def queue(kernel: Kernel, arguments: Arguments): Unit = {
    import arguments.{array, count, regions}
    val chosen = stream.getOrElse(if (regions.isEmpty) Stream.Default else regions.last.stream)
    DefaultStreams.resolve(chosen, kernel.handle.device).amid(regions)(size match {
      case Left(n) => Api.cuplus_kernel_launch_n(kernel, n, sharedBytes, array, count, chosen)
      case Right((grid, block)) =>
        val shape = Struct.Shape(grid.x, grid.y, grid.z, block.x, block.y, block.z, sharedBytes)
        Api.cuplus_kernel_launch(kernel, shape, array, count, chosen)
    })
  }
}

object Launch {

  /** At least `n` threads in x, in blocks that the library sizes. The kernel must ignore the rest. */
  def over(n: Long): Launch = {
    require(n >= 0, s"a launch cannot cover $n elements")
    new Launch(Left(n), 0, None)
  }

  def grid(blocks: Int, threads: Int): Launch = grid(Dim3(blocks), Dim3(threads))

  def grid(blocks: Dim3, threads: Dim3): Launch = new Launch(Right((blocks, threads)), 0, None)
}
