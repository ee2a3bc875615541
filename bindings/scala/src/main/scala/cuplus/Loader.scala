package cuplus

import com.sun.jna.{Library, Native, NativeLibrary, Pointer}
import java.io.{File, IOException}
import java.util.UUID

/** Finds libcuplus.so and the shim, and connects them before the first call. */
private[cuplus] object Loader {
  private final val Soname = "libcuplus.so"
  private final val RtldLazy = 1
  private final val RtldNoLoad = 4
  private final val RtldGlobal = 0x100

  private final val BuildAdvice = "Run `make` in a checkout of libcuplus, and set CUPLUS_LIBRARY " +
    "to the path of its target/release/libcuplus.so."

  private final val FolderAdvice = "Native code is unpacked into a temporary folder, which must be " +
    "writable and not mounted noexec. Name such a folder with -Djna.tmpdir=FOLDER."

  private final val JarAdvice = "Take the release's jar, or run `make install-jar` on this kind of machine."

  private def platform: String =
    s"${System.getProperty("os.name").toLowerCase(java.util.Locale.ROOT)}-${System.getProperty("os.arch")}"

  /** Kept as a value: after a failure in a class's initialiser, the JVM would only say
    * `NoClassDefFoundError`.
    */
  private lazy val failure: UnsatisfiedLinkError =
    try { link(); null }
    catch { case failure: UnsatisfiedLinkError => failure }

  def ensureLinked(): Unit = if (failure != null) throw new UnsatisfiedLinkError(failure.getMessage).initCause(failure)

  /** Other class loaders may have this jar too. A string literal is a lock that they all share. */
  private def link(): Unit = "cuplus.Loader".synchronized {
    for (why <- attempt(Native.POINTER_SIZE).left) fail(s"JNA's native part does not load: $why.", FolderAdvice)
    Settings.exportProperties()
    val library = Settings.get("CUPLUS_LIBRARY") match {
      case Some(path) => named(path)
      // A second copy would have its own memory pool, and lease the same devices again.
      case None => attempt(open(Soname, RtldLazy | RtldNoLoad)).getOrElse(search(Soname))
    }
    checkVersion(library.getFunction("cuplus_version").invokeInt(Array.empty))
    for (name <- Api.FUNCTIONS if attempt(library.getFunction(name)).isLeft)
      fail(s"libcuplus.so lacks $name, so it is older than this jar.", BuildAdvice)
    for (why <- carried("libcuplus_shim.so")(System.load).left)
      fail(s"The jar's JNI library does not load: $why.", if (isNoexec(why)) FolderAdvice else JarAdvice)
    Shim.link(Api.FUNCTIONS.map(name => Pointer.nativeValue(library.getFunction(name))))
    // It stays mapped. Left open, it would keep this class loader alive.
    library.close()
  }

  /** Searches for a name with no folder. JNA shares one object among all who give equal options, so one is unique. */
  def open(name: String, flags: Int = RtldLazy | RtldGlobal): NativeLibrary = NativeLibrary.getInstance(
    name,
    java.util.Map.of[String, AnyRef](Library.OPTION_OPEN_FLAGS, Int.box(flags), "owner", UUID.randomUUID)
  )

  /** A library that was asked for by name is never replaced by another. */
  private def named(path: String): NativeLibrary = {
    val place = new File(path).getAbsoluteFile
    val file = if (place.isDirectory) new File(place, Soname) else place
    val opened = if (file.isFile) attempt(open(file.getPath)) else Left("no such file")
    def advice(why: String) = if (isNoexec(why)) "Move it to a folder that is not mounted noexec." else BuildAdvice
    opened.fold(why => fail(s"CUPLUS_LIBRARY names $file, which does not load: $why.", advice(why)), identity)
  }

  def search(resource: String): NativeLibrary = carried(resource)(open(_)) match {
    case Right(library) => library
    case Left(inJar) =>
      attempt(open("cuplus")) match {
        case Right(library) => library
        case Left(_) if isNoexec(inJar) || inJar.contains("temporary") =>
          fail(s"The jar's libcuplus.so does not load: $inJar.", FolderAdvice)
        case Left(onPath) =>
          fail(s"libcuplus.so was not found. In the jar: $inJar. On the system: $onPath.", BuildAdvice)
      }
  }

  def checkVersion(version: Int): Unit =
    if (version / 10000 != Api.VERSION / 10000 || version / 100 < Api.VERSION / 100)
      fail(
        s"libcuplus.so is version ${dotted(version)}, and this jar is for ${dotted(Api.VERSION)}.",
        BuildAdvice
      )

  def dotted(version: Int): String = s"${version / 10000}.${version / 100 % 100}.${version % 100}"

  /** JNA unpacks the file where it unpacks its own native part. */
  private def carried[A](name: String)(load: String => A): Either[String, A] = {
    val resource = s"/cuplus/$platform/$name"
    Option(getClass.getResource(resource)).toRight(s"no copy for $platform").flatMap { _ =>
      attempt {
        val file = Native.extractFromResourcePath(resource, getClass.getClassLoader)
        val unpacked = file.getName != name
        try load(file.getAbsolutePath)
        finally if (unpacked) file.delete(): Unit
      }
    }
  }

  /** Goes by what glibc says of a file on such a mount. */
  private def isNoexec(why: String): Boolean = why.contains("failed to map segment")

  private def attempt[A](load: => A): Either[String, A] =
    try Right(load)
    catch {
      case failure @ (_: LinkageError | _: IOException) =>
        Left(String.valueOf(failure.getMessage).linesIterator.take(2).mkString(" "))
    }

  private def fail(problem: String, advice: String): Nothing =
    throw new UnsatisfiedLinkError(s"$problem $advice")
}
