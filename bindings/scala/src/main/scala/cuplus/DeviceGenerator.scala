package cuplus

/** A generator in device memory, which its fills read and advance there. So each replay of a [[Graph]]
  * goes on in the sequence. It fills only device memory.
  */
final class DeviceGenerator private (state: DeviceBuffer[Byte]) extends Fills with AutoCloseable {

  /** Moves it to where `generator` is, for the graphs that use it too. */
  def copyFrom(generator: Generator): Unit = state.copyFrom(generator.toBytes)

  /** Waits for its fills, and gives the place that they have reached. */
  def toGenerator: Generator = Generator.fromBytes(state.toArray)

  def close(): Unit = state.close()

  private[cuplus] def withRngFor(target: Region[_])(call: Array[Long] => Unit): Unit = synchronized {
    require(target.isOnDevice, "a DeviceGenerator fills only device memory: use its toGenerator for the host")
    target.resolvedStream.amid(Seq(state.region))(state.withAddress(address => call(Array(0, 0, 0, address))))
  }
}

object DeviceGenerator {

  /** Starts where `generator` is, on the device of `stream`. That one is left as it is. */
  def from(generator: Generator, stream: Stream): DeviceGenerator =
    new DeviceGenerator(DeviceBuffer.from(generator.toBytes, stream))
}
