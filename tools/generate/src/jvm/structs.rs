//! The structs of cuplus.h in Scala.

use crate::abi::{Abi, is, scalar};
use cbindgen::ir::{Documentation, Field, Type};
use heck::{ToLowerCamelCase, ToUpperCamelCase};

/// The structs that the library fills in for a device: the name in C and in Scala, and `toString`.
const READINGS: [(&str, &str, &str); 2] = [
    (
        "cuplus_memory_counters",
        "MemoryStats",
        "MemoryStats($liveBytes bytes live, $cachedBytes cached, $reservedBytes reserved)",
    ),
    (
        "cuplus_device_info",
        "DeviceProperties",
        "$name (compute $computeMajor.$computeMinor, ${totalBytes >> 20} MiB)",
    ),
];

/// The class of a struct among the `READINGS`.
pub fn reading(name: &str) -> &'static str {
    READINGS.iter().find(|it| it.0 == name).unwrap().1
}

/// Each struct is named by the last word of its name in C, and options by their last two.
pub fn layout_name(name: &str) -> String {
    let words = if name.ends_with("_options") {
        name.strip_prefix("cuplus_")
    } else {
        name.rsplit('_').next()
    };
    words.unwrap().to_upper_camel_case()
}

pub fn layouts(abi: &Abi) -> String {
    let mut text = "package cuplus

import java.nio.{ByteBuffer, ByteOrder}

/** The structs of cuplus.h, which are held in arrays of bytes, with the offsets of their fields. */
private[cuplus] object Struct {
  def view(bytes: scala.Array[Byte]): ByteBuffer = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder)
"
    .to_string();
    for (name, fields) in abi.structs() {
        let layout = abi.layout(name);
        let short = layout_name(name);
        text += &format!(
            "\n  /** `{name}` */\n  object {short} {{\n    final val bytes = {}\n    \
             def allocate(count: Int = 1): ByteBuffer = view(new scala.Array(count * bytes))\n\n",
            layout.bytes
        );
        for (field, offset) in fields.iter().zip(layout.offsets) {
            let name = match &*field.name {
                // `bytes` is the size of the whole struct.
                "bytes" => "size".into(),
                "type" => "`type`".into(),
                name => name.to_lower_camel_case(),
            };
            text += &format!("    final val {name} = {offset}\n");
        }
        text += &writer(abi, name, fields).unwrap_or_default();
        text += "  }\n";
    }
    text + "}\n"
}

/// A method that makes the struct from its fields, if they are all numbers or arrays of them.
/// A field that is left out is 0, which is what one that replaces a spare word must accept.
fn writer(abi: &Abi, name: &str, fields: &[Field]) -> Option<String> {
    let (mut parameters, mut puts) = (Vec::new(), String::new());
    let fields = fields.iter().zip(abi.layout(name).offsets);
    for (field, at) in fields.filter(|(it, _)| !matches!(&*it.name, "spare" | "reserved")) {
        let (ty, count) = match abi.resolve(&field.ty) {
            Type::Array(ty, count) => (abi.resolve(ty), Some(count.as_str().parse().unwrap())),
            ty => (ty, None),
        };
        let Type::Primitive(primitive) = ty else {
            return None;
        };
        let number = scalar(primitive.to_repr_rust());
        let ty = (number.bytes > 1).then(|| number.java.to_upper_camel_case())?;
        for index in 0..count.unwrap_or(1_usize) {
            let suffix = count.map(|_| index.to_string()).unwrap_or_default();
            let own = format!("`{}{suffix}`", field.name.to_lower_camel_case());
            puts += &format!("      .put{ty}({}, {own})\n", at + index * number.bytes);
            parameters.push(format!("{own}: {ty} = 0"));
        }
    }
    let parameters = parameters.join(", ");
    Some(format!(
        "\n    def apply({parameters}): scala.Array[Byte] = allocate()\n{puts}      .array\n"
    ))
}

/// Not case classes, so that a later release can add to them.
pub fn readings(abi: &Abi) -> String {
    let mut text = "package cuplus\n\nimport java.nio.ByteBuffer\nimport java.nio.charset.StandardCharsets.UTF_8\n".to_string();
    for (name, class, shown) in READINGS {
        let (_, fields) = abi.structs().find(|it| it.0 == name).unwrap();
        text += &format!(
            "\n/** A reading of a device's `{name}`. */\n\
             final class {class} private[cuplus] (struct: ByteBuffer) {{\n"
        );
        let fields = fields.iter().zip(abi.layout(name).offsets);
        for (field, at) in fields.filter(|(it, _)| it.name != "spare") {
            let definition = match abi.resolve(&field.ty) {
                Type::Primitive(primitive) => {
                    let ty = scalar(primitive.to_repr_rust()).java.to_upper_camel_case();
                    format!("{ty} = struct.get{ty}({at})")
                }
                Type::Array(ty, _) if is(ty, "c_char") => {
                    format!("String = new String(struct.array.drop({at}).takeWhile(_ != 0), UTF_8)")
                }
                // A duplicate is big-endian, as `nvidia-smi` shows it.
                _ if field.name == "uuid" => format!(
                    "java.util.UUID = new java.util.UUID(struct.duplicate.getLong({at}), struct.duplicate.getLong({}))",
                    at + 8
                ),
                ty => panic!("{class} cannot read {ty:?}"),
            };
            let (doc, name) = (
                comment(&field.documentation),
                field.name.to_lower_camel_case(),
            );
            text += &format!("\n  /**{doc} */\n  val {name}: {definition}\n");
        }
        text += &format!("\n  override def toString: String = s\"{shown}\"\n}}\n");
    }
    text
}

fn comment(documentation: &Documentation) -> String {
    let text = documentation.doc_comment.concat();
    text.replace(", with a NUL at its end", "")
}
