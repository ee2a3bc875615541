package cuplus.spark

import cuplus.{Distribution, Strided}
import org.apache.spark.ml.linalg.Vector
import org.apache.spark.sql.api.java.{UDF1, UDF2}
import org.apache.spark.sql.functions.{bitwise_not, struct, udf}
import org.apache.spark.sql.types.{DataType, DoubleType, LongType}
import org.apache.spark.sql.{Column, Row}

/** Makes a column from a distribution of which some parameters may be columns. */
private[spark] final class RowParameters(distribution: Distribution, forVectors: Boolean) {
  import RowParameters._

  val (places, columns) = distribution.operands.collect { case (place, it: Column) => (place, it) }.unzip
  require(
    forVectors || places.length == distribution.operands.length,
    s"the parameters of $distribution must be numbers or columns"
  )

  /** Has an empty array in place of each column, so that it can be checked and serialised. */
  val template: Distribution = if (places.isEmpty) distribution else updated(distribution, places, places.map { place =>
    val none = if (place < Reals) Array.emptyDoubleArray else Array.emptyLongArray
    if (forVectors) Strided.of(none, 0, 1) else none
  })

  /** `draw` is given each row's index and distribution. A null among them, or within an array, gives a null. */
  def column(index: Column, dataType: DataType)(draw: Draw): Column = {
    val (common, at) = (template, places)
    val fixed: UDF1[Any, Any] = row => if (row == null) null else draw(row.asInstanceOf[Long], common)
    val varying: UDF2[Any, Row, Any] = (row, values) =>
      if (row == null || hasNull(values.toSeq)) null
      else draw(row.asInstanceOf[Long], updated(common, at, values.toSeq))
    val typed = places.lazyZip(columns).map { (place, it) =>
      if (forVectors) it else if (place < Reals) it.cast(DoubleType) else whole(it)
    }
    if (columns.nonEmpty) udf(varying, dataType).withName("cuplus_random")(whole(index), struct(typed: _*))
    else udf(fixed, dataType).withName("cuplus_random")(whole(index))
  }
}

private object RowParameters {

  /** A `Function2` would box the index. */
  @FunctionalInterface trait Draw extends Serializable { def apply(row: Long, distribution: Distribution): Any }

  /** The fields of a distribution from here on are integers. */
  private final val Reals = 4

  /** A cast would take 0.5 for 0 and "abc" for null. Inverting the bits fails at analysis for all but integers. */
  private def whole(column: Column): Column = bitwise_not(bitwise_not(column)).cast(LongType)

  private def hasNull(value: Any): Boolean = value match {
    case list: collection.Seq[_] => list.exists(hasNull)
    case _                       => value == null
  }

  private def updated(distribution: Distribution, places: Seq[Int], values: Seq[Any]): Distribution = {
    val fields = distribution.fields.clone
    places.lazyZip(values).foreach((place, value) => fields(place) = operand(place, value))
    Distribution.of(distribution.kind, distribution.halfType, fields.toSeq: _*)
  }

  private def operand(place: Int, value: Any): Any = value match {
    case vector: Vector                            => vector.toArray
    case list: collection.Seq[_] if place >= Reals => list.map(Distribution.whole).toArray
    case list: collection.Seq[_]                   => list.map(_.asInstanceOf[Number].doubleValue).toArray
    case _                                         => value
  }
}
