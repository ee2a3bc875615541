//! Scala definitions that differ only in a type or in a number of parameters.

/// Each primitive, and its constants among `CUPLUS_TYPE_` and `CUPLUS_ARG_`. A `Short` has no type of
/// its own, since it holds either kind of 16-bit float.
const ELEMENTS: [(&str, &str, &str); 6] = [
    ("Byte", "Api.TYPE_U8", "I8"),
    ("Short", "0", "I16"),
    ("Int", "Api.TYPE_I32", "I32"),
    ("Long", "Api.TYPE_I64", "I64"),
    ("Float", "Api.TYPE_F32", "F32"),
    ("Double", "Api.TYPE_F64", "F64"),
];

const MOST_KERNEL_PARAMETERS: u8 = 12;

pub fn elements() -> String {
    let [
        mut instances,
        mut params,
        mut classes,
        mut arrays,
        mut buffers,
    ] = [const { String::new() }; 5];
    for (ty, fill, argument) in ELEMENTS {
        let name = format!("{}s", ty.to_lowercase());
        let suffix = if ty == "Byte" { "" } else { ty };
        let value = match ty {
            "Float" => "java.lang.Float.intBitsToFloat(bits.toInt)".into(),
            "Double" => "java.lang.Double.longBitsToDouble(bits)".into(),
            _ => format!("bits.to{ty}"),
        };
        instances += &format!(
            "  implicit val {name}: Element[{ty}] = new Element[{ty}](java.lang.{boxed}.BYTES, {fill}, Api.ARG_{argument}) {{
    private[cuplus] def fromBits(bits: Long): {ty} = {value}
    private[cuplus] def read(from: Long, to: Region[_]): Unit =
      new Pointer(from).read(0, to.array.asInstanceOf[Array[{ty}]], to.first.toInt, to.length.toInt)
    private[cuplus] def write(from: Region[_], to: Long): Unit =
      new Pointer(to).write(0, from.array.asInstanceOf[Array[{ty}]], from.first.toInt, from.length.toInt)
    private[cuplus] def append(to: nio.ByteBuffer, value: {ty}): Unit = to.put{suffix}(value): Unit
    private[cuplus] def get(from: nio.Buffer, values: Array[{ty}]): Unit = from.asInstanceOf[nio.{ty}Buffer].get(from.position(), values): Unit
    private[cuplus] def put(to: nio.Buffer, values: Array[{ty}]): Unit = to.asInstanceOf[nio.{ty}Buffer].put(to.position(), values): Unit
    private[cuplus] def order(buffer: nio.Buffer): nio.ByteOrder = buffer.asInstanceOf[nio.{ty}Buffer].order
  }}

",
            boxed = if ty == "Int" { "Integer" } else { ty },
        );
        classes += &format!("    case it if it == classOf[{ty}] => {name}\n");
        arrays += &format!("    case _: Array[{ty}] => {name}\n");
        buffers += &format!("    case _: nio.{ty}Buffer => {name}\n");
        params += &format!("  implicit val {name}: Param[{ty}] = number(Element.{name})\n");
    }
    format!(
        "package cuplus

import com.sun.jna.Pointer
import java.nio

/** The instances in the companion of [[Element]]. */
abstract class Elements private[cuplus] () {{
{instances}  private[cuplus] final def of[A](primitive: Class[A]): Element[A] = ((primitive: Class[_]) match {{
{classes}    case _ => throw new IllegalArgumentException(s\"$primitive is not a primitive number type\")
  }}).asInstanceOf[Element[A]]

  /** Java sees `Array[A]` as Object, so this may be given anything. */
  private[cuplus] final def ofArray[A](array: Any): Element[A] = (array match {{
{arrays}    case _ =>
      val what = if (array == null) \"null\" else array.getClass.getSimpleName
      throw new IllegalArgumentException(s\"$what is not an array of primitive numbers, such as float[]\")
  }}).asInstanceOf[Element[A]]

  private[cuplus] final def ofNio[A](buffer: nio.Buffer): Element[A] = (buffer match {{
{buffers}    case _ => throw new IllegalArgumentException(\"a CharBuffer holds no numbers\")
  }}).asInstanceOf[Element[A]]
}}

/** The numbers in the companion of [[Param]]. */
abstract class NumberParams private[cuplus] () {{
  private[cuplus] def number[A](element: Element[A]): Param[A]

{params}}}
"
    )
}

pub fn kernels() -> String {
    let (mut classes, mut lookups) = (String::new(), String::new());
    for count in 1..=MOST_KERNEL_PARAMETERS {
        let list = |item: fn(char, char) -> String| {
            let letters = (b'A'..b'A' + count).map(char::from);
            let items = letters.map(|ty| item(ty, ty.to_ascii_lowercase()));
            items.collect::<Vec<_>>().join(", ")
        };
        let (types, names) = (list(|ty, _| ty.into()), list(|_, name| name.into()));
        let values = list(|ty, name| format!("{name}: {ty}"));
        let params = list(|ty, name| format!("{name}: Param[{ty}]"));
        classes += &format!(
            "
final class Kernel{count}[{types}] private[cuplus] (kernel: Handle, types: Param[_]*) extends Kernel(kernel, types.toVector) {{
  def launch(shape: Launch, {values}): Unit = run(shape, {names})
}}
"
        );
        lookups += &format!(
            "
  final def getKernel[{types}](name: String)(implicit {params}): Kernel{count}[{types}] =
    new Kernel{count}(find(name), {names})
"
        );
    }
    format!(
        "package cuplus

// One class for each number of parameters, since Scala 2 and Java have no variadic generics.

final class Kernel0 private[cuplus] (kernel: Handle) extends Kernel(kernel, Vector()) {{
  def launch(shape: Launch): Unit = run(shape)
}}
{classes}
/** `getKernel[A, B, ...](name)` finds a kernel whose parameters have those types. Java passes a
  * [[Param]] for each after the name. The library checks their number and sizes at each launch.
  */
abstract class KernelLookup private[cuplus] () {{
  private[cuplus] def find(name: String): Handle
{lookups}}}
"
    )
}

/// `java.util.Random` has methods of its own for most draws, so each must be overridden.
pub fn random_delegate() -> String {
    let mut methods = String::new();
    let mut forward = |name: &str, result: &str, parameters: &[(&str, &str)]| {
        let (names, declared): (Vec<_>, Vec<_>) = (parameters.iter())
            .map(|(name, ty)| (*name, format!("{name}: {ty}")))
            .unzip();
        let (names, declared) = (names.join(", "), declared.join(", "));
        methods +=
            &format!("  override def {name}({declared}): {result} = target.{name}({names})\n");
    };
    forward("nextBoolean", "Boolean", &[]);
    forward("nextBytes", "Unit", &[("bytes", "Array[Byte]")]);
    forward("nextExponential", "Double", &[]);
    forward("nextGaussian", "Double", &[]);
    let moments = [("mean", "Double"), ("stddev", "Double")];
    forward("nextGaussian", "Double", &moments);
    for ty in ["Int", "Long", "Float", "Double"] {
        let all = [("streamSize", "Long"), ("origin", ty), ("bound", ty)];
        for parameters in [&all[..0], &all[2..], &all[1..]] {
            forward(&format!("next{ty}"), ty, parameters);
        }
        if ty != "Float" {
            let stream = format!("java.util.stream.{ty}Stream");
            for parameters in [&all[..0], &all[..1], &all[1..], &all] {
                forward(&format!("{}s", ty.to_lowercase()), &stream, parameters);
            }
        }
    }
    format!(
        "package cuplus

/** A `java.util.Random` that passes each draw on. */
@SerialVersionUID(1L)
private[cuplus] abstract class RandomDelegate extends java.util.Random(0) {{
  protected def target: Generator

{methods}}}
"
    )
}
