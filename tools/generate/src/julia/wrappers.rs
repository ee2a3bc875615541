//! The regular parts of the Julia module `CuPlus`: the types that own a handle, the functions that
//! make one call of the library, and the tables of constants. Their docstrings are the header's comments.

use super::{KEYWORDS, spell};
use crate::abi::{Abi, NOTICE, avoiding, parameters};
use cbindgen::ir::{Documentation, ItemContainer, Type};

/// A handle's name in C, its type in Julia, the export that frees it, and whether it remembers a stream.
const HANDLES: [(&str, &str, &str, bool); 4] = [
    ("event", "Event", "event_destroy", false),
    ("module", "DeviceModule", "module_release", true),
    ("kernel", "Kernel", "kernel_release", true),
    ("graph", "Graph", "graph_destroy", true),
];

/// An export, its name in Julia, the default of its last parameter, and the type of its result.
#[rustfmt::skip]
const CALLS: [(&str, &str, &str, &str); 18] = [
    ("device_free_bytes", "free_bytes", "", "Int"),
    ("device_can_access_peer", "can_access_peer", "", "Bool"),
    ("device_enable_peers", "enable_peers", "", "Nothing"),
    ("device_stream", "default_stream", "", "Stream"),
    ("device_synchronize", "synchronize", "", "Nothing"),
    ("stream_create", "Stream", "device()", "Stream"),
    ("stream_native", "native", "", "Ptr{Cvoid}"),
    ("stream_query", "isdone", "", "Bool"),
    ("stream_synchronize", "synchronize", "default_stream()", "Nothing"),
    ("stream_wait_event", "wait_event", "", "Nothing"),
    ("event_create", "Event", "", "Event"),
    ("event_record", "record!", "default_stream()", "Event"),
    ("event_query", "isdone", "", "Bool"),
    ("event_synchronize", "synchronize", "", "Nothing"),
    ("event_elapsed_ms", "elapsed", "", "Float64"),
    ("memory_record_use", "record_use", "", "Nothing"),
    ("memory_stats", "memory_stats", "device()", "NamedTuple"),
    ("memory_trim", "trim", "device()", "Nothing"),
];

/// A sentence with one of these is about something that only C has.
const ONLY_IN_C: [&str; 4] = ["0 is never", "Stream 0", "CUPLUS_CURRENT", "caller owns"];

/// The header's words, and Julia's for the same.
#[rustfmt::skip]
const TERMS: [(&str, &str); 9] = [
    ("Gives 1", "Gives `true`"),
    ("else 0", "else `false`"),
    ("NULL", "`C_NULL`"),
    ("stream 0", "the legacy default stream"),
    ("as long as the handle", "within `GC.@preserve stream`"),
    ("holds `ptr`", "holds `ptr`, an array or a pointer,"),
    ("Gives the time", "Gives the seconds"),
    ("`CUPLUS_ERROR_NOT_READY`", "the status `:not_ready`"),
    ("gives `CUPLUS_ERROR_INVALID_ARGUMENT`", "throws a [`CuPlusError`](@ref)"),
];

pub fn wrappers(abi: &Abi) -> String {
    let mut text = format!("# {NOTICE}\n");
    text.extend(HANDLES.map(|it| handle(abi, it)));
    text.extend(CALLS.map(|it| call(abi, it)));

    text += "\n# A number as a kernel's argument.\n";
    for (name, _) in abi.constants() {
        let (types, bits) = match name.strip_prefix("CUPLUS_ARG_").map(|it| it.split_at(1)) {
            Some(("I", bits)) => (format!("Union{{Int{bits},UInt{bits}}}"), bits),
            Some(("F", bits)) => (format!("Float{bits}"), bits),
            _ => continue,
        };
        let value = format!("reinterpret(UInt{bits}, x)");
        text += &format!("describe(x::{types}) = C.cuplus_arg(C.{name}, {value}, 0)\n");
    }

    text += "\nconst CHOOSE_METHODS = (\n";
    for (name, _) in abi.constants() {
        if let Some(method) = name.strip_prefix("CUPLUS_CHOOSE_") {
            text += &format!("    {}=C.{name},\n", method.to_lowercase());
        }
    }
    text + ")\n"
}

fn handle(abi: &Abi, (c, name, release, has_stream): (&str, &str, &str, bool)) -> String {
    let ItemContainer::Typedef(alias) = abi.item(&format!("cuplus_{c}")) else {
        panic!("cuplus_{c} is not a handle");
    };
    let stream = "\n    const stream::Stream".repeat(has_stream.into());
    let docstring = docstring(name, &prose(&alias.documentation));
    format!(
        "{docstring}mutable struct {name} <: Handle
    const handle::C.cuplus_{c}{stream}
    @atomic live::Bool
end

release(owner::{name}) = C.cuplus_{release}(owner.handle)
"
    )
}

fn call(abi: &Abi, (export, name, default, result): (&str, &str, &str, &str)) -> String {
    let export = format!("cuplus_{export}");
    let mut functions = abi.0.functions.iter();
    let function = functions.find(|it| it.path.name() == export).unwrap();
    let mut about = prose(&function.documentation);
    let (mut out, mut names, mut declared) = (None, Vec::new(), Vec::new());
    for (parameter, ty) in parameters(function) {
        let julia = match ty {
            _ if parameter == "ptr" => "Union{OnDevice,Ptr}",
            Type::Ptr { ty, .. } => {
                out = Some(spell(ty));
                continue;
            }
            _ if spell(ty) == "cuplus_stream" => "Stream",
            _ if spell(ty) == "cuplus_event" => "Event",
            _ if ["device", "peer"].contains(&parameter) => "Device",
            _ => panic!("{export} has the parameter {parameter}, which Julia has no type for"),
        };
        let parameter = avoiding(KEYWORDS, parameter);
        declared.push(format!("{parameter}::{julia}"));
        names.push(parameter);
    }
    let default = format!("={default}").repeat((!default.is_empty()).into());
    let declared = declared.join(", ") + &default;
    let listed: String = names.iter().map(|it| format!(", {it}")).collect();
    let checked = format!("check(C.{export}({}))", names.join(", "));
    let given = out.as_ref().map(|out| {
        let module = "C.".repeat(out.starts_with("cuplus_").into());
        format!("result({module}{out}, C.{export}{listed})")
    });
    let body = match (given, result) {
        (None, "Nothing") => format!("return {checked}"),
        (None, _) => format!("{checked}\n    return {}", names[0]),
        (Some(given), "Event") => format!("return own(Event({given}, true))"),
        (Some(given), "Stream") if name == result => {
            format!("return own(Stream({given}, true, true))")
        }
        (Some(given), "Stream") => format!("return Stream({given}, false, true)"),
        (Some(given), "NamedTuple") => {
            let (_, fields) = abi
                .structs()
                .find(|it| Some(it.0) == out.as_deref())
                .unwrap();
            let mut values = String::new();
            about += "\n";
            for field in fields.iter().filter(|it| it.name != "spare") {
                let name = &field.name;
                about += &format!("\n- `{name}`: {}", prose(&field.documentation));
                values += &format!("        {name}=Int(it.{name}),\n");
            }
            format!("it = {given}\n    return (\n{values}    )")
        }
        (Some(given), _) if export.ends_with("_ms") => format!("return {given} / 1000"),
        (Some(given), _) => format!("return {given}"),
    };
    let docstring = docstring(&format!("{name}({declared}) -> {result}"), &about);
    format!("{docstring}function {name}({declared})::{result}\n    {body}\nend\n")
}

fn docstring(signature: &str, about: &str) -> String {
    format!("\n\"\"\"\n    CuPlus.{signature}\n\n{about}\n\"\"\"\n")
}

/// A comment of the header in Julia's terms, with a sentence on each line.
fn prose(documentation: &Documentation) -> String {
    let mut text = documentation.doc_comment.concat();
    for (c, julia) in TERMS {
        text = text.replace(c, julia);
    }
    let holds = |sentence: &&str| !ONLY_IN_C.iter().any(|words| sentence.contains(words));
    let sentences = text.split_inclusive(". ").filter(holds).map(str::trim);
    sentences.collect::<Vec<_>>().join("\n")
}
