package cuplus

/** What to draw. The values take the type of whatever is filled, and the library checks that type and
  * the parameters then. It is immutable, but refers to parameters that are arrays without copying them.
  *
  * Its fields are those that releases have serialised. Kryo would misread those objects if there were one more.
  */
@SerialVersionUID(1L)
sealed class Distribution private[cuplus] (
    private[cuplus] val kind: Int,
    private[cuplus] val real0: Double,
    private[cuplus] val real1: Double,
    private[cuplus] val real2: Double,
    private[cuplus] val real3: Double,
    private[cuplus] val integer0: Long,
    private[cuplus] val integer1: Long,
    private[cuplus] val halfType: Int = 0
) extends Serializable {

  /** Fills `Short` elements with the bits of IEEE half precision. */
  final def asFloat16: Distribution = Distribution.of(kind, Api.TYPE_F16, fields.toSeq: _*)

  /** Fills `Short` elements with the bits of bfloat16. */
  final def asBFloat16: Distribution = Distribution.of(kind, Api.TYPE_BF16, fields.toSeq: _*)

  override def equals(other: Any): Boolean = other match {
    case it: Distribution =>
      (it eq this) || it.kind == kind && it.integer1 == integer1 && it.integer0 == integer0 &&
      it.real0 == real0 && it.real1 == real1 && it.real2 == real2 && it.real3 == real3 &&
      it.halfType == halfType && (!it.isVarying && !isVarying || java.util.Objects.deepEquals(it.fields, fields))
    case _ => false
  }

  /** It is cheap, since each scalar draw needs it. Adding 0 gives both zeros the same bits. */
  override def hashCode: Int = {
    val reals = java.lang.Double.doubleToRawLongBits(real0 + 1.3 * real1 + 1.7 * real2 + 1.9 * real3 + 0.0)
    ((reals + (reals >>> 32) + 131 * integer0 + 61 * integer1 + kind) * 0x9e3779b97f4a7c15L >>> 32).toInt
  }

  override def toString: String = {
    val half = Map(Api.TYPE_F16 -> ".asFloat16", Api.TYPE_BF16 -> ".asBFloat16").getOrElse(halfType, "")
    val parameters = Kind(kind).places.map(fields).map {
      case it: Array[_] => s"${it.getClass.getComponentType.getSimpleName}[${it.length}]"
      case it           => it
    }
    s"${Kind(kind).name}(${parameters.mkString(", ")})$half"
  }

  /** `real` and then `integer`. */
  private[cuplus] def fields: Array[Any] = Array(real0, real1, real2, real3, integer0, integer1)

  /** The parameters that are not numbers, each after its place among the fields. */
  private[cuplus] final def operands: Seq[(Int, Any)] =
    if (isVarying) fields.indices.zip(fields).filterNot(_._2.isInstanceOf[Number]) else Nil

  private[cuplus] final def isVarying: Boolean = isInstanceOf[Varying]

  /** Whether only `cuplus_fill_array` can draw it. */
  private[cuplus] final def needsArrays: Boolean = isVarying || Kind(kind).isVector

  private[cuplus] final def isShuffle: Boolean = kind == Api.DIST_PERMUTATION
  private[cuplus] final def isPoints: Boolean = kind == Api.DIST_SOBOL || kind == Api.DIST_SOBOL_NORMAL

  /** Whether values come in shuffles or points. The library checks where fills of those start and end. */
  private[cuplus] final def hasUnits: Boolean = isShuffle || isPoints

  /** How many of `count` values from `position` one fill may take. */
  private[cuplus] final def longestFill(position: Long, count: Int): Int =
    if (!hasUnits || integer0 <= 0) count
    else {
      val into = java.lang.Long.remainderUnsigned(position, integer0)
      if (into == 0 && count >= integer0) count - (count % integer0).toInt
      else (integer0 - into).min(count.toLong).toInt
    }

  /** The handle of its weights, which the caller must release. */
  private[cuplus] def retainWeights(): Handle = Handle.Null

  /** Gives `body` the `cuplus_distribution` for values of `element`, whose target may name a 16-bit type too. */
  private[cuplus] final def withStruct(element: Element[_], targetHalf: Int = 0)(body: Array[Byte] => Unit): Unit = {
    val valueType = element.libraryType(if (halfType != 0) halfType else targetHalf)
    val table = retainWeights()
    try body(Struct.Distribution(kind, valueType, real0, real1, real2, real3, integer0, integer1, table.id))
    finally table.release()
  }

  /** `Shim.fill`, from that position of the generator's substream. */
  private[cuplus] final def fill(array: Any, offset: Long, count: Int, element: Element[_], of: Generator, at: Long) = {
    Loader.ensureLinked()
    val valueType = element.libraryType(halfType)
    val table = retainWeights()
    try Shim.fill(array, offset, count.toLong, kind, valueType, real0, real1, real2, real3, integer0, integer1,
      table.id, of.seed, at, of.sequence)
    finally table.release()
  }
}

object Distribution extends Constructors {
  private val StandardUniform = uniform(0, 1)
  private val StandardNormal = normal(0, 1)

  /** In the open interval (0, 1). */
  def uniform(): Distribution = StandardUniform

  def normal(): Distribution = StandardNormal

  /** Each of the six fields is a number, or an operand that a fill will look at. */
  private[cuplus] def of(kind: Int, halfType: Int, fields: Any*): Distribution = {
    require(!fields.contains(null), s"a parameter of ${Kind(kind).name} is null")
    def real(place: Int) = fields(place) match { case it: Number => it.doubleValue; case _ => 0.0 }
    def integer(place: Int) = fields(place) match { case it: Number => whole(it); case _ => 0L }
    val numbers = new Distribution(kind, real(0), real(1), real(2), real(3), integer(4), integer(5), halfType)
    if (fields.forall(_.isInstanceOf[Number])) numbers else new Varying(numbers, fields)
  }

  private[cuplus] def whole(number: Any): Long = number match {
    case _: Long | _: Int | _: Short | _: Byte => number.asInstanceOf[Number].longValue
    case _ => throw new IllegalArgumentException(s"$number is not of an integer type")
  }
}

/** One with operands among its fields. `it` has its other parameters, and 0 for those. */
@SerialVersionUID(1L)
private final class Varying(it: Distribution, passed: Seq[Any])
    extends Distribution(it.kind, it.real0, it.real1, it.real2, it.real3, it.integer0, it.integer1, it.halfType) {
  private[cuplus] override val fields: Array[Any] =
    it.fields.lazyZip(passed).map((number, own) => if (own.isInstanceOf[Number]) number else own)
}

/** Its first fill in a process prepares a table, which lasts until it is closed or collected. */
@SerialVersionUID(1L)
final class Categorical private[cuplus] (weights: Array[Double])
    extends Distribution(Api.DIST_CATEGORICAL, 0, 0, 0, 0, 0, 0)
    with AutoCloseable {

  @transient private var table: Handle = _

  /** Frees the table. A later fill prepares it again. */
  def close(): Unit = synchronized(if (table != null) table.close())

  /** Comparing many weights would slow down every scalar draw. */
  override def equals(other: Any): Boolean = other.asInstanceOf[AnyRef] eq this
  override def hashCode: Int = System.identityHashCode(this)

  private[cuplus] override def retainWeights(): Handle = synchronized {
    def create = Api.cuplus_weights_create(weights, weights.length.toLong)
    if (table == null || table.isClosed) table = Handle.create("table", Api.cuplus_weights_destroy)(create)
    table.retain()
    table
  }
}
