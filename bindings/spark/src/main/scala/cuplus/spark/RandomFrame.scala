package cuplus.spark

import cuplus.{Distribution, Element, Generator}
import org.apache.spark.ml.linalg.SQLDataTypes.VectorType
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types._
import org.apache.spark.sql.{Column, DataFrame, SparkSession}

/** Random DataFrames and columns, with the values of [[RandomRDD]]. A value is a function of its row's
  * index and parameters, so it stays with that row through any filter, join or repartitioning.
  */
object RandomFrame {

  /** The columns `id`, from 0, and `value`. */
  def values(spark: SparkSession, distribution: Distribution, count: Long, seed: Long, partitions: Int): DataFrame = {
    Draws.check(distribution, Draws.widest(distribution), count, None)
    val value = scalars(col("id"), distribution, Generator(seed), usualType(distribution), anyRow = false)
    ids(spark, count, partitions).withColumn("value", value)
  }

  /** The columns `id` and `features`, which holds MLlib's vectors. */
  def vectors(spark: SparkSession, distribution: Distribution, rows: Long, columns: Int, seed: Long, partitions: Int)
      : DataFrame = {
    val draws = Draws.ofRows(distribution, seed, rows, columns)
    val features = new RowParameters(distribution, forVectors = true).column(col("id"), VectorType)(draws.vector)
    ids(spark, rows, partitions).withColumn("features", features)
  }

  /** The columns `id` and `value`, which holds each `id` once, in a random order. */
  def shuffledIndex(spark: SparkSession, count: Long, seed: Long, partitions: Int): DataFrame =
    values(spark, Draws.shuffle(count), count, seed, partitions)

  /** The value at each row's index, or null for a null. It is a double, or for whole numbers a long, or
    * for Bernoulli a boolean. The index is of an integer type, and a parameter may be a column.
    */
  def valueAt(index: Column, distribution: Distribution, seed: Long): Column =
    valueAt(index, distribution, seed, usualType(distribution))

  /** The same in another type of number. */
  def valueAt(index: Column, distribution: Distribution, seed: Long, dataType: DataType): Column =
    scalars(index, distribution, Generator(seed), dataType, anyRow = true)

  /** The same from `Generator(seed).child(name)`, so that columns with different names are independent. */
  def valueAt(index: Column, distribution: Distribution, seed: Long, name: String): Column =
    valueAt(index, distribution, seed, name, usualType(distribution))

  def valueAt(index: Column, distribution: Distribution, seed: Long, name: String, dataType: DataType): Column =
    scalars(index, distribution, named(distribution, seed, name), dataType, anyRow = true)

  /** The row of [[RandomRDD.vectors]] at each row's index, or null for a null. */
  def vectorAt(index: Column, distribution: Distribution, columns: Int, seed: Long): Column =
    rows(index, distribution, columns, Generator(seed))

  def vectorAt(index: Column, distribution: Distribution, columns: Int, seed: Long, name: String): Column =
    rows(index, distribution, columns, named(distribution, seed, name))

  private val elements = Map[DataType, Element[_]](
    DoubleType -> Element.doubles,
    FloatType -> Element.floats,
    LongType -> Element.longs,
    IntegerType -> Element.ints,
    ShortType -> Element.shorts,
    ByteType -> Element.bytes,
    BooleanType -> Element.bytes
  )

  private def usualType(distribution: Distribution): DataType = {
    val usual = Seq(DoubleType, LongType, BooleanType).find(elements(_) eq Draws.widest(distribution))
    require(usual.nonEmpty, s"Spark has no type for $distribution: draw floats, or give valueAt ShortType for the bits")
    usual.get
  }

  private def named(distribution: Distribution, seed: Long, name: String): Generator = {
    val isPlain = distribution.isPoints && distribution.integer1 == 0
    require(!isPlain, s"$distribution is the same under any name: scramble it")
    Generator(seed).child(name)
  }

  private def scalars(index: Column, distribution: Distribution, of: Generator, dataType: DataType, anyRow: Boolean) = {
    require(elements.contains(dataType), s"a random column cannot have the type ${dataType.simpleString}")
    val element: Element[_] = elements(dataType)
    val (draws, parameters) = (new Draws(of, 1, anyRow), new RowParameters(distribution, forVectors = false))
    Draws.checkEmpty(parameters.template, element, None)
    if (dataType == ByteType) Draws.checkSigned(distribution, element)
    parameters.column(index, dataType)(dataType match {
      case BooleanType => draws.value(_, _, Element.bytes) != 0
      case ByteType    => (row, own) => { Draws.checkSigned(own, element); draws.value(row, own, element) }
      case _           => draws.value(_, _, element)
    })
  }

  private def rows(index: Column, distribution: Distribution, columns: Int, from: Generator): Column = {
    val parameters = new RowParameters(distribution, forVectors = true)
    Draws.checkEmpty(parameters.template, Draws.widest(distribution), Some(columns))
    val draws = new Draws(from, columns, anyRow = true)
    // An empty fill does not look into arrays.
    if (distribution.isVarying && parameters.columns.isEmpty) draws.vector(0, distribution): Unit
    parameters.column(index, VectorType)(draws.vector)
  }

  private def ids(spark: SparkSession, count: Long, partitions: Int) = {
    require(partitions > 0, s"a DataFrame cannot have $partitions partitions")
    spark.range(0, count, 1, partitions)
  }
}
