package cuplus

import com.sun.jna.{Memory, Pointer}
import cuplus.Struct.Arg
import java.nio.ByteBuffer

/** The `cuplus_arg`s of one launch, and all that they point to, until `release`. */
private[cuplus] final class Arguments(val count: Int) {
  private val args = Arg.allocate(count)
  private var added = 0
  private var structs = List.empty[Memory]

  /** Those of the buffers, the last first. */
  var regions: List[Region[_]] = Nil

  def array: Array[Byte] = args.array

  /** Starts an argument, and gives the place at which to put its value. */
  def next(kind: Int, size: Long = 0): ByteBuffer = {
    val start = added * Arg.bytes
    added += 1
    args.putInt(start + Arg.kind, kind).putLong(start + Arg.size, size).position(start + Arg.value)
  }

  /** The offset goes separately, so that the end of one allocation is not taken for the next. */
  def addBuffer(region: Region[_]): Unit = {
    region.handle.retain()
    regions ::= region
    next(Api.ARG_POINTER, region.offset).putLong(region.handle.id): Unit
  }

  def addStruct(bytes: Array[Byte]): Unit = {
    structs ::= new Memory(bytes.length)
    structs.head.write(0, bytes, 0, bytes.length)
    next(Api.ARG_STRUCT, bytes.length).putLong(Pointer.nativeValue(structs.head)): Unit
  }

  def release(): Unit = {
    regions.foreach(_.handle.release())
    structs.foreach(_.close())
  }
}
