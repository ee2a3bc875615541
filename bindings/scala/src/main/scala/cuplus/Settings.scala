package cuplus

import java.util.Locale
import scala.jdk.CollectionConverters._
import scala.util.Using

/** Settings that are given as system properties: `cuplus.memory.limit` is `CUPLUS_MEMORY_LIMIT`. */
private[cuplus] object Settings {

  /** A property goes before the environment's variable. Empty means unset. */
  def get(variable: String): Option[String] =
    properties.get(variable).orElse(sys.env.get(variable).map(_.trim).filter(_.nonEmpty))

  /** The library reads only the environment, which Java has no call to change. */
  def exportProperties(): Unit = for ((variable, value) <- properties) {
    if (s"$variable$value".contains(0.toChar) || variable.contains('='))
      throw new UnsatisfiedLinkError(s"the system property for $variable cannot be a setting")
    Using.resource(Loader.open("c")) { libc =>
      if (libc.getFunction("setenv").invokeInt(Array(variable, value, Int.box(1))) != 0)
        throw new OutOfMemoryError(s"no native memory to set $variable")
    }
  }

  private def properties: Map[String, String] = {
    val all = System.getProperties
    val pairs = all.stringPropertyNames.asScala.toSeq.sorted.map { name =>
      variableOf(name) -> all.getProperty(name, "").trim
    }
    pairs.filter { case (variable, value) => variable.startsWith("CUPLUS_") && value.nonEmpty }.toMap
  }

  /** Takes `cuplus.memoryLimit`, `cuplus.memory-limit` and the variable's own name too. */
  private def variableOf(property: String): String =
    property.replaceAll("[.-]|(?<=[a-z])(?=[A-Z])", "_").toUpperCase(Locale.ROOT)
}
