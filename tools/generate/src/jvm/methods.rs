//! The methods that are one call of the library, with its documentation.

use super::calls::{holder, is_named};
use super::structs::{layout_name, reading};
use crate::abi::{Abi, parameters, scalar};
use cbindgen::ir::{Function, Type};
use heck::ToUpperCamelCase;

/// A method's name, and its export without `cuplus_`.
type Method = (&'static str, &'static str);

/// Each class, the parameters that stand for its object, and its methods.
const CLASSES: [(&str, &[&str], &[Method]); 5] = [
    ("Cuplus", &[], &[("driverVersion", "driver_version")]),
    (
        "Device",
        &["device"],
        &[
            ("stream", "device_stream"),
            ("properties", "device_properties"),
            ("freeBytes", "device_free_bytes"),
            ("memoryStats", "memory_stats"),
            ("trim", "memory_trim"),
            ("synchronize", "device_synchronize"),
            ("canAccess", "device_can_access_peer"),
        ],
    ),
    (
        "DeviceCompanion",
        &[],
        &[
            ("count", "device_count"),
            ("current", "device_current"),
            ("enablePeers", "device_enable_peers"),
        ],
    ),
    (
        "Stream",
        &["stream"],
        &[
            ("device", "stream_device"),
            ("isDone", "stream_query"),
            ("synchronize", "stream_synchronize"),
            ("waitFor", "stream_wait_event"),
            ("nativeHandle", "stream_native"),
        ],
    ),
    (
        "Event",
        &["event", "end"],
        &[
            ("record", "event_record"),
            ("isDone", "event_query"),
            ("synchronize", "event_synchronize"),
            ("millisSince", "event_elapsed_ms"),
        ],
    ),
];

pub fn classes(abi: &Abi) -> String {
    let mut text = "package cuplus\n".to_string();
    for (class, receivers, methods) in CLASSES {
        let self_type = match receivers {
            [] => String::new(),
            _ => format!(" this: {class} =>"),
        };
        text += &format!("\nabstract class {class}Calls private[cuplus] () {{{self_type}\n");
        for (name, export) in methods {
            let export = format!("cuplus_{export}");
            let function = abi.0.functions.iter().find(|it| it.path.name() == export);
            text += &method(abi, name, function.unwrap(), receivers);
        }
        text += "}\n";
    }
    text
}

fn method(abi: &Abi, name: &str, function: &Function, receivers: &[&str]) -> String {
    let (mut declared, mut passed, mut result) = (Vec::new(), Vec::new(), None);
    for (parameter, ty) in parameters(function) {
        if let Type::Ptr { ty, .. } = ty {
            result = Some((parameter, &**ty));
            continue;
        }
        // Whatever is no handle is a device's ordinal.
        let (class, field) = holder(ty).map_or(("Device", ".ordinal"), |class| (class, ""));
        if receivers.contains(&parameter) {
            passed.push(format!("this{field}"));
        } else {
            declared.push(format!("{parameter}: {class}"));
            passed.push(format!("{parameter}{field}"));
        }
    }
    let (export, passed) = (function.path.name(), passed.join(", "));
    let call = format!("Api.{export}({passed})");
    let definition = match result {
        None => format!("Unit = {call}"),
        Some(("done" | "can", _)) => format!("Boolean = {call} != 0"),
        Some(("device", _)) => format!("Device = Device({call})"),
        Some((_, ty)) if is_named(ty, "cuplus_stream") => {
            format!("Stream = new Stream(new Handle({call}))")
        }
        Some((_, Type::Path(path))) => {
            let (class, layout) = (reading(path.name()), layout_name(path.name()));
            format!(
                "{class} = {{\n    val struct = Struct.{layout}.allocate()\n    \
                 Api.{export}(struct.array, {passed})\n    new {class}(struct)\n  }}"
            )
        }
        Some((_, ty)) => match abi.resolve(ty) {
            Type::Primitive(number) => {
                let ty = scalar(number.to_repr_rust()).java.to_upper_camel_case();
                format!("{ty} = {call}")
            }
            _ => format!("Long = {call}"),
        },
    };
    let list = match declared.is_empty() && result.is_some() {
        true => String::new(),
        false => format!("({})", declared.join(", ")),
    };
    let doc = (function.documentation.doc_comment.join("\n    *"))
        .replace("Gives 1", "Gives true")
        .replace("else 0", "else false");
    format!("\n  /** `{export}`.\n    *{doc}\n    */\n  final def {name}{list}: {definition}\n")
}
