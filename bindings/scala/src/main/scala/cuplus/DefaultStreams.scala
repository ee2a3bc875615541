package cuplus

import java.util.concurrent.{CompletableFuture, CompletionException, ConcurrentHashMap}
import scala.util.Try

/** `Stream.Default` is another stream on each device. Work on a buffer goes to that of the buffer's
  * device, but an event is recorded on that of the current one. So ordering needs them told apart.
  */
private[cuplus] object DefaultStreams {
  private lazy val severalDevices = Device.count > 1
  private val named = new ConcurrentHashMap[Int, Stream]

  /** The device to note for what is being made on that stream. */
  def deviceOf(stream: Stream): Int = if (severalDevices) Api.cuplus_stream_device(stream) else Api.CURRENT_DEVICE

  /** The stream that `stream` means for work on `device`. */
  def resolve(stream: Stream, device: Int): Stream =
    if (device == Api.CURRENT_DEVICE || stream != Stream.Default || device == Device.current.ordinal)
      stream
    else named.compute(device, (_, known) => if (known != null && works(known)) known else name(device))

  /** A handle is lost when its device is reset. */
  private def works(stream: Stream): Boolean = Try(stream.device).isSuccess

  /** Wrapping NULL names the current device's. A thread of its own leaves the caller's context alone. */
  private def name(device: Int): Stream = {
    def wrap(): Stream = {
      Api.cuplus_device_select(device)
      new Stream(new Handle(Api.cuplus_stream_wrap(0)))
    }
    try CompletableFuture.supplyAsync(() => wrap(), new Thread(_).start()).join()
    catch { case failure: CompletionException => throw failure.getCause }
  }
}
