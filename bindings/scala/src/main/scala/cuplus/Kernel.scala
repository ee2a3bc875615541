package cuplus

/** An entry point of a module. The subclass for its number of parameters has `launch`, which
  * queues it.
  */
abstract class Kernel private[cuplus] (private[cuplus] val handle: Handle, params: Vector[Param[_]])
    extends AutoCloseable {

  /** Launches that are queued still run. */
  final def close(): Unit = handle.close()

  private[cuplus] final def run(shape: Launch, values: Any*): Unit = {
    val arguments = new Arguments(values.length)
    try {
      for (index <- values.indices) {
        require(values(index) != null, s"argument ${index + 1} is null")
        params(index).asInstanceOf[Param[Any]].add(arguments, values(index))
      }
      shape.queue(this, arguments)
    } finally arguments.release()
  }
}
