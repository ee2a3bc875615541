package cuplus

import com.sun.jna.{Pointer, StringArray}
import java.io.{IOException, InputStream}
import java.nio.file.{FileSystems, Files, Path}
import scala.annotation.varargs
import scala.util.Using

/** Device code that is loaded on one device. Its kernels stay valid after it is closed.
  *
  * It is not named Module, which Java would confuse with `java.lang.Module`.
  */
final class KernelModule private (private[cuplus] val handle: Handle) extends KernelLookup with AutoCloseable {

  /** A kernel with no parameters. Being in the subclass makes it the choice when no types are given. */
  def getKernel(name: String): Kernel0 = new Kernel0(find(name))

  /** The memory of a `__device__`, `__constant__` or `__managed__` variable, on `Stream.Default`. The
    * module stays loaded until that buffer is closed too, which waits for the device.
    */
  def getVariable[A](name: String)(implicit element: Element[A]): DeviceBuffer[A] = {
    val size = new Array[Long](1)
    val address = Api.cuplus_module_variable(size, this, name)
    require(size(0) % element.size == 0, s"$name has ${size(0)} bytes, which are not whole elements of $element")
    handle.retain()
    val memory = new Handle.Owned("buffer", address, KernelModule.releasing(handle), handle.device)
    new DeviceBuffer(Region(memory, element, size(0) / element.size, isOnDevice = true))
  }

  /** For Java: `getVariable("name", float.class)`. */
  def getVariable[A](name: String, element: Class[A]): DeviceBuffer[A] = getVariable(name)(Element.of(element))

  def close(): Unit = handle.close()

  private[cuplus] def find(name: String): Handle =
    Handle.create("kernel", Api.cuplus_kernel_release, handle.device)(Api.cuplus_kernel_find(this, name))
}

/** Each call loads on the device of `stream`, or of `Stream.Default`. */
object KernelModule {

  /** Loads PTX, a cubin or a fatbin. */
  def load(image: Array[Byte]): KernelModule = load(image, Stream.Default)

  def load(image: Array[Byte], stream: Stream): KernelModule =
    owned(stream)(Api.cuplus_module_load(image, image.length, stream))

  /** Reads `input` to its end, and leaves it open. */
  @throws[IOException]
  def load(input: InputStream): KernelModule = load(input, Stream.Default)

  @throws[IOException]
  def load(input: InputStream, stream: Stream): KernelModule = {
    require(input != null, "the InputStream is null, as for a resource that does not exist")
    // One byte past the limit lets the library refuse an endless input.
    load(input.readNBytes(Api.MAX_IMAGE_BYTES + 1), stream)
  }

  def load(file: Path): KernelModule = load(file, Stream.Default)

  def load(file: Path, stream: Stream): KernelModule =
    if (file.getFileSystem == FileSystems.getDefault) owned(stream)(Api.cuplus_module_load_file(file.toString, stream))
    else Using.resource(Files.newInputStream(file))(load(_, stream))

  /** Compiles CUDA C++ with NVRTC, whose options these are. */
  @varargs def compile(source: String, options: String*): KernelModule =
    compile(source, Stream.Default, options: _*)

  @varargs def compile(source: String, stream: Stream, options: String*): KernelModule = {
    Loader.ensureLinked()
    options.foreach(Shim.cString)
    Using.resource(new StringArray(options.toArray, "UTF-8")) { strings =>
      owned(stream)(Api.cuplus_module_compile(source, Pointer.nativeValue(strings), options.length, stream))
    }
  }

  /** Work on a variable may still be queued, and must run before the last release unloads it. */
  private def releasing(module: Handle): Long => Unit = _ =>
    try Device(module.device).synchronize()
    finally module.release()

  private def owned(stream: Stream)(make: => Long): KernelModule =
    new KernelModule(Handle.create("module", Api.cuplus_module_release, DefaultStreams.deviceOf(stream))(make))
}
