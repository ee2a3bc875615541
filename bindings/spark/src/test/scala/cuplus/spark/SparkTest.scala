package cuplus.spark

import cuplus.Distribution._
import cuplus.{CuplusException, Distribution, Element, Generator, Tile}
import java.io.ByteArrayOutputStream
import java.lang.management.ManagementFactory
import java.nio.file.{Files, Path}
import org.apache.spark.api.java.JavaSparkContext
import org.apache.spark.ml.linalg.{Vector, Vectors}
import org.apache.spark.serializer.KryoSerializer
import org.apache.spark.sql.functions.{array, col, lit, when, xxhash64}
import org.apache.spark.sql.types.{ByteType, FloatType, StringType}
import org.apache.spark.sql.{AnalysisException, Column, DataFrame, SparkSession}
import org.apache.spark.{SparkConf, SparkContext, SparkException}
import scala.concurrent.duration._
import scala.jdk.CollectionConverters._
import scala.reflect.ClassTag

/** One suite, since a cluster is slow to start. */
class SparkTest extends munit.FunSuite {
  override val munitTimeout: Duration = 5.minutes

  private val (seed, count) = (42L, 10007)

  private lazy val spark = {
    assertEquals(sys.env.get("SPARK_LOCAL_IP"), Some("127.0.0.1"), "run this test through Maven")
    val jars = Seq(classOf[Generator], classOf[com.sun.jna.Native]).map(SparkContext.jarOfClass(_).get)
    val settings = new SparkConf()
      .setAppName("test")
      .setMaster("local-cluster[2,1,512]") // Two executor processes of one core and 512 MiB.
      .setJars(jars ++ Seq(".jar", "-tests.jar").map(sys.props("module.stem") + _))
      .set("spark.driver.host", "127.0.0.1")
      .set("spark.driver.bindAddress", "127.0.0.1")
      .set("spark.ui.enabled", "false")
      .set("spark.master.rest.enabled", "false")
      .set("spark.serializer", classOf[KryoSerializer].getName)
      .set("spark.executor.memory", "512m")
      .set("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
      // No task starts before both executors have, so that each gets one.
      .set("spark.cores.max", "2")
      .set("spark.scheduler.minRegisteredResourcesRatio", "1")
      .set("spark.scheduler.maxRegisteredResourcesWaitingTime", "180s")
    SparkSession.builder().config(settings).getOrCreate()
  }

  private def context = spark.sparkContext

  override def afterAll(): Unit = spark.stop()

  /** What one fill gives. */
  private def filled[A: ClassTag](distribution: Distribution, length: Int = count): Seq[A] = {
    val values = new Array[A](length)
    Generator(seed).fill(values, distribution)
    values.toSeq
  }

  private def same[A](actual: Iterable[A], expected: Seq[A]): Unit = {
    assertEquals(actual.size, expected.size)
    assertEquals(actual.zip(expected).zipWithIndex.find { case ((a, b), _) => a != b }, None)
  }

  private def anyPartitioning[A: Element: ClassTag](distribution: Distribution): Unit =
    test(s"$distribution gives the values of one fill in 3 and 8 partitions") {
      for (partitions <- Seq(3, 8)) {
        val rdd = RandomRDD.values[A](context, distribution, count.toLong, seed, partitions)
        assertEquals(rdd.getNumPartitions, partitions)
        same(rdd.collect().toSeq, filled[A](distribution))
      }
    }

  for (partitions <- Seq(1, 3, 8))
    test(s"a task that fails once changes no value of $partitions partitions, on executor processes") {
      val parts = Tasks.failingOnce(RandomRDD.values[Double](context, normal(), count.toLong, seed, partitions))
      same(parts.toSeq.flatMap(_._1), filled[Double](normal()))
      assertEquals(parts.map(_._2).toSeq, Seq.fill(partitions - 1)(0) :+ 1)
      assert(!parts.exists(_._3 == ProcessHandle.current.pid), "the driver did the work")
    }

  anyPartitioning[Float](uniform(-1, 3))
  anyPartitioning[Short](normal(0, 0.02).asBFloat16)
  anyPartitioning[Double](truncatedNormal(0, 1, -2, 2))
  anyPartitioning[Float](logNormal(0, 1))
  anyPartitioning[Double](exponential(2))
  anyPartitioning[Double](gamma(0.5, 2))
  anyPartitioning[Int](integer(1, 6))
  anyPartitioning[Byte](bernoulli(0.25))
  anyPartitioning[Long](poisson(100))
  anyPartitioning[Int](categorical(Array(1, 0, 3)))
  anyPartitioning[Long](permutation(count.toLong))
  anyPartitioning[Double](sobol(7, scrambled = false))
  anyPartitioning[Float](sobolNormal(7, scrambled = true))

  test("short shuffles may straddle partitions, and partitions may be empty") {
    same(RandomRDD.values[Int](context, permutation(7), 70, seed, 8).collect().toSeq, filled[Int](permutation(7), 70))
    same(RandomRDD.values[Double](context, normal(), 3, seed, 8).collect().toSeq, filled[Double](normal(), 3))
    assertEquals(RandomRDD.shuffledIndex(context, 0, seed, 2).count(), 0L)
  }

  test("a fold goes on from wherever the iterator stands") {
    val values = RandomRDD.values[Double](context, normal(), count.toLong, seed, 2)
    for (taken <- Seq(0, 5, 4096, 4097)) same(Tasks.takenThenFolded(values, taken).toSeq, filled[Double](normal()))
  }

  test("a shuffled index has each number once") {
    val index = RandomRDD.shuffledIndex(context, count.toLong, seed, 3).collect().toSeq
    same(index, filled[Long](permutation(count.toLong)))
    same(index.sorted, 0L until count.toLong)
  }

  test("blocks know their place, and Java gets the same values") {
    val expected = filled[Double](normal())
    for ((first, block) <- RandomRDD.blocks[Double](context, normal(), count.toLong, seed, 2).collect())
      same(block.toSeq, expected.slice(first.toInt, first.toInt + block.length))
    val inJava = RandomRDD.values(new JavaSparkContext(context), classOf[Double], normal(), count.toLong, seed, 3)
    same(inJava.collect().asScala, expected)
  }

  test("vectors are the rows of one fill") {
    def rows(distribution: Distribution, partitions: Int) =
      RandomRDD.vectors(context, distribution, 100, 7, seed, partitions).collect().toSeq.flatMap(_.toArray)
    same(rows(sobol(7, scrambled = true), 8), filled[Double](sobol(7, scrambled = true), 700))
    same(rows(poisson(4), 3), filled[Long](poisson(4), 700).map(_.toDouble))
    same(rows(bernoulli(0.5), 1), filled[Byte](bernoulli(0.5), 700).map(_.toDouble))
  }

  private def byId(frame: DataFrame, column: String): Seq[Any] =
    frame.collect().toSeq.sortBy(_.getAs[Long]("id")).map(_.getAs[Any](column))

  test("DataFrames have the same values and vectors") {
    for (partitions <- Seq(1, 3, 8))
      same(byId(RandomFrame.values(spark, gamma(3, 1), count.toLong, seed, partitions), "value"), filled[Double](gamma(3, 1)))
    same(byId(RandomFrame.shuffledIndex(spark, 100, seed, 3), "value"), filled[Long](permutation(100), 100))
    val vectors = byId(RandomFrame.vectors(spark, normal(), 100, 7, seed, 3), "features")
    same(vectors.flatMap(_.asInstanceOf[Vector].toArray), filled[Double](normal(), 700))
  }

  test("a column's value stays with its row, whatever the order of the rows") {
    val index = when(col("id") =!= 999, col("id").cast("int"))
    val frame = spark.range(999, -1, -3, 3).select(
      col("id"),
      RandomFrame.valueAt(index, normal(), seed, FloatType).as("float"),
      RandomFrame.valueAt(col("id"), bernoulli(0.5), seed).as("coin"),
      RandomFrame.vectorAt(col("id"), uniform(), 1, seed).as("vector")
    )
    def everyThird[A](values: Seq[A]) = values.grouped(3).map(_.head).toSeq
    same(byId(frame, "float"), everyThird[Any](filled[Float](normal(), 999)) :+ null)
    same(byId(frame, "coin"), everyThird(filled[Byte](bernoulli(0.5), 1000)).map(_ == 1))
    same(byId(frame, "vector").map(_.asInstanceOf[Vector](0)), everyThird(filled[Double](uniform(), 1000)))
  }

  /** The columns for these keys. Spark evaluates them on the driver, which is quicker than a job. */
  private def at(keys: Long*)(columns: Column*): Seq[Seq[Any]] =
    spark.createDataset(keys)(org.apache.spark.sql.Encoders.scalaLong).toDF("id").select(columns: _*).collect().toSeq.map(_.toSeq)

  private def refusal(call: => Any) = intercept[IllegalArgumentException](call).getMessage

  test("a column never holds parts of two shuffles") {
    val places = RandomFrame.valueAt(col("id"), permutation(1000), seed)
    same(at(0L until 1000L: _*)(places).flatten, filled[Long](permutation(1000), 1000))
    for (column <- Seq(places, RandomFrame.vectorAt((col("id") / 10).cast("long"), permutation(1000), 10, seed)))
      assert(intercept[SparkException](at(1L to 1000L: _*)(column)).getCause.getMessage.contains("number the rows from 0"))
    refusal(RandomRDD.values[Long](context, permutation(1000), 1500, seed, 2))
    refusal(RandomFrame.values(spark, permutation(1000), 1500, seed, 2))
    refusal(RandomRDD.vectors(context, permutation(1000), 150, 10, seed, 2))
  }

  test("a vector is one point") {
    val points = sobolNormal(2, scrambled = true)
    for (columns <- Seq(1, 4)) {
      assert(refusal(RandomFrame.vectors(spark, points, 1024, columns, seed, 1)).contains(s"$columns columns"))
      refusal(RandomRDD.vectors(context, points, 1024, columns, seed, 1))
      refusal(RandomFrame.vectorAt(col("id"), points, columns, seed))
    }
  }

  test("a type that would show other numbers is refused") {
    assert(refusal(RandomFrame.valueAt(col("id"), integer(0, 200), seed, ByteType)).contains("IntegerType"))
    refusal(RandomRDD.values[Byte](context, integer(0, 200), 10, seed, 1))
    refusal(RandomFrame.valueAt(col("id"), normal().asFloat16, seed))
    assertEquals(at(0)(RandomFrame.valueAt(col("id"), integer(127, 127), seed, ByteType)).flatten, Seq[Any](127: Byte))
  }

  test("any 64 bits are an index, and those that were one keep their values") {
    val keys = Seq(-1L, -2L, 0L, 1L, Long.MinValue, Long.MaxValue, Long.MaxValue / 3)
    val Seq(values, vectors, hashed) = at(keys: _*)(
      RandomFrame.valueAt(col("id"), normal(), seed),
      RandomFrame.vectorAt(col("id"), normal(), 3, seed),
      RandomFrame.vectorAt(xxhash64(col("id")), normal(), 3, seed)
    ).transpose: @unchecked
    same(values.tail, keys.tail.map(Generator(seed, _).nextGaussian()))
    assertEquals(vectors.last.asInstanceOf[Vector](0), Generator(seed, keys.last * 3).nextGaussian())
    assertEquals(values.distinct.length, keys.length)
    assertEquals((vectors ++ hashed).flatMap(_.asInstanceOf[Vector].toArray).distinct.length, 6 * keys.length)
  }

  test("an index of another type fails at analysis") {
    for (kind <- Seq("string", "decimal(20, 0)", "double"))
      intercept[AnalysisException](spark.range(1).select(RandomFrame.valueAt(col("id").cast(kind), normal(), seed)))
  }

  test("a named column is drawn from the child of that name") {
    val columns = Seq("age", "height").map(RandomFrame.valueAt(col("id"), normal(), seed, _))
    val expected = Seq("age", "height", "features").map(Generator(seed).child(_).nextGaussian())
    val row = at(0)(columns :+ RandomFrame.vectorAt(col("id"), normal(), 2, seed, "features"): _*).head
    assertEquals(row.init :+ row.last.asInstanceOf[Vector](0), expected: Seq[Any])
    refusal(RandomFrame.valueAt(col("id"), sobol(1, scrambled = false), seed, "x"))
  }

  test("parameters that are columns give the values of one fill, in any partitions") {
    val (ids, rate) = (Array.range(0, 100), when(col("id") =!= 99, col("id") * 2.5))
    for (partitions <- Seq(1, 3)) {
      val frame = spark.range(99, -1, -1, partitions).select(
        col("id"),
        RandomFrame.valueAt(col("id"), poisson(rate), seed).as("count"),
        RandomFrame.valueAt(col("id"), integer(-3, col("id").cast("int")), seed).as("whole"),
        RandomFrame.vectorAt(col("id"), normal(array(col("id"), lit(7)), 2), 2, seed).as("vector")
      )
      val rows = frame.collect().toSeq.sortBy(_.getLong(0))
      same(rows.map(_.get(1)), filled[Long](poisson(ids.init.map(_ * 2.5)), 99).map[Any](identity) :+ null)
      same(rows.map(_.getLong(2)), filled[Long](integer(-3, ids), 100))
      same(rows.flatMap(_.getAs[Vector](3).toArray), filled[Double](normal(ids.flatMap(id => Array(id.toDouble, 7)), 2), 200))
    }
    val failure = intercept[SparkException](at(-1)(RandomFrame.valueAt(col("id"), poisson(col("id")), seed)))
    assert(failure.getCause.isInstanceOf[CuplusException])
    intercept[CuplusException](RandomFrame.valueAt(col("id"), normal(col("id"), -1), seed))
    intercept[AnalysisException](at(0)(RandomFrame.valueAt(col("id"), integer(0, col("id") / 2), seed)))
    refusal(RandomFrame.valueAt(col("id"), poisson(Array(1.0)), seed))
  }

  test("a vector's trials and weights may be columns") {
    val expected = new Array[Long](6)
    Generator(seed).fill(Tile.of(expected, 2, 3), multinomial(Tile.of(Array(10, 11), 2, 1), Array(1.0, 2, 0)))
    val counts = RandomFrame.vectorAt(col("id"), multinomial(col("id") + 10, array(lit(1), lit(2), lit(0))), 3, seed)
    same(at(0, 1)(counts).flatten.flatMap(_.asInstanceOf[Vector].toArray), expected.toSeq.map(_.toDouble))
    val shares = RandomRDD.vectors(context, dirichlet(Array(1.0, 2, 3)), 5, 3, seed, 2).collect()
    assert(shares.forall(it => (it.toArray.sum - 1).abs < 1e-12))
    refusal(RandomFrame.valueAt(col("id"), dirichlet(1), seed))
  }

  test("a null in a parameter, or within its array, gives a null") {
    val hole = when(col("id") === 1, col("id"))
    val rows = at(0, 1)(
      RandomFrame.valueAt(col("id"), normal(hole.cast("decimal(5, 2)"), 0), seed),
      RandomFrame.vectorAt(col("id"), normal(hole.cast("float"), 0), 2, seed),
      RandomFrame.vectorAt(col("id"), normal(array(lit(3), hole), 0), 2, seed),
      RandomFrame.vectorAt(col("id"), integer(array(lit(1), hole), 1), 2, seed)
    )
    assertEquals(rows, Seq(Seq.fill(4)(null), Seq[Any](1.0, Vectors.dense(1, 1), Vectors.dense(3, 1), Vectors.dense(1, 1))))
  }

  test("a mistake fails at the call, before any task runs") {
    def why(call: => Any) = intercept[CuplusException](call).getMessage
    assert(why(RandomRDD.values[Double](context, normal(0, -1), 1, seed, 1)).contains("sigma"))
    why(RandomRDD.values[Int](context, normal(), 1, seed, 1))
    why(RandomFrame.vectors(spark, gamma(-1, 1), 1, 1, seed, 1))
    why(RandomFrame.vectorAt(col("id"), dirichlet(Array(1.0, -1)), 2, seed))
    Seq[() => Any](
      () => RandomFrame.vectorAt(col("id"), normal().asFloat16, 2, seed),
      () => RandomRDD.vectors(context, normal().asFloat16, 1, 2, seed, 1),
      () => RandomRDD.shuffledIndex(context, -1, seed, 1),
      () => RandomRDD.values[Double](context, normal(), 1, seed, 0),
      () => RandomRDD.vectors(context, normal(), Long.MaxValue, 2, seed, 1),
      () => RandomFrame.valueAt(col("id"), normal(), seed, StringType)
    ).foreach(call => intercept[IllegalArgumentException](call()))
  }

  test("generators and distributions that have been used travel through Kryo") {
    val (generator, weights) = (Generator(-3, 5, substream = -1), categorical(Array.tabulate(1000)(_.toDouble)))
    generator.nextLong(weights)
    val Array((returned, drawn)) = Tasks.drawOnce(context.parallelize(Seq(generator -> weights), 1)): @unchecked
    assertEquals(drawn, generator.nextLong(weights))
    assertEquals(returned.toString, generator.toString)
    assertEquals(returned.nextGaussian(), generator.nextGaussian())
  }

  test("what release 1.1 saved with Kryo goes on with the same values") {
    val saved = Files.newInputStream(Path.of("../../../tests/released/values.kryo"))
    val objects = new KryoSerializer(new SparkConf).newInstance().deserializeStream(saved).asIterator.toList
    val List(generator: Generator, reals: Distribution, indices: Distribution) = objects: @unchecked
    assertEquals((generator, reals), (Generator(42, 5, 7), gamma(3, 1)))
    same(filled[Int](indices), filled[Int](categorical(Array(1, 0, 3))))
  }

  test("the README's example prints what it says") {
    val source = Files.readString(Path.of("../src/test/scala/user/Simulation.scala")).stripPrefix("package user\n\n")
    assert(Files.readString(Path.of("../README.md")).contains(s"```scala\n$source```"))
    val printed = new ByteArrayOutputStream
    Console.withOut(printed)(user.Simulation.run(spark))
    assertEquals(printed.toString.linesIterator.toList, "// prints (.*)".r.findAllMatchIn(source).map(_.group(1)).toList)
  }

  for (partitions <- Seq(1, 3, 8))
    test(s"example.Normals gives the same values from devices, in $partitions partitions") {
      val slices = example.Normals(context, seed, count.toLong, partitions).collect().toSeq
      assertEquals(slices.length, partitions)
      same(slices.flatMap(_.values), filled[Double](normal()))
      val processes = slices.map(_.process).toSet
      assertEquals(processes.size, partitions.min(2))
      assert(!processes(ManagementFactory.getRuntimeMXBean.getName), "the driver did the work")
    }
}
