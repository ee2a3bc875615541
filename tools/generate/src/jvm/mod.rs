//! All that is regular in the JVM binding, but for the distributions' constructors.

mod calls;
mod draws;
mod families;
mod methods;
mod structs;

use crate::abi::{Abi, NOTICE};

/// Each file's path and text.
pub fn files(abi: &Abi) -> impl Iterator<Item = (String, String)> {
    let files = [
        ("c/api.h", calls::c(abi)),
        ("cuplus/Api.java", calls::java(abi)),
        ("cuplus/Status.java", status(abi)),
        ("cuplus/Backend.java", backend(abi)),
        ("cuplus/Struct.scala", structs::layouts(abi)),
        ("cuplus/Readings.scala", structs::readings(abi)),
        ("cuplus/Calls.scala", methods::classes(abi)),
        ("cuplus/Elements.scala", families::elements()),
        ("cuplus/StandardFills.scala", draws::standard_fills()),
        ("cuplus/RangeDraws.scala", draws::ranges()),
        ("cuplus/Samplings.scala", draws::samplings(abi)),
        ("cuplus/Kernels.scala", families::kernels()),
        ("cuplus/RandomDelegate.scala", families::random_delegate()),
    ];
    files.into_iter().map(|(name, text)| {
        let path = format!("bindings/scala/src/main/generated/{name}");
        (path, format!("// {NOTICE}\n{text}"))
    })
}

fn status(abi: &Abi) -> String {
    let constants = constants(abi, "public ", status_name);
    format!(
        r#"package cuplus;

/** The values of {{@link CuplusException#status}}. A later library may add to them. */
public final class Status {{
    private Status() {{}}

{constants}
    /** The name in C, such as "CUPLUS_ERROR_OUT_OF_MEMORY". */
    public static String name(int status) {{
        return Api.cuplus_status_name(status);
    }}
}}
"#
    )
}

fn backend(abi: &Abi) -> String {
    let values: String = documented(abi, "CUPLUS_BACKEND_")
        .map(|(name, doc)| format!("    /**{doc} */\n    {name},\n"))
        .collect();
    format!("package cuplus;\n\n/** What runs the work. */\npublic enum Backend {{\n{values}}}\n")
}

/// The constants with that prefix, by the rest of their names, and their comments.
fn documented<'a>(abi: &'a Abi, prefix: &'a str) -> impl Iterator<Item = (&'a str, String)> {
    abi.0.constants.iter().filter_map(move |constant| {
        let name = constant.path.name().strip_prefix(prefix)?;
        Some((name, constant.documentation.doc_comment.concat()))
    })
}

fn status_name(constant: &str) -> Option<&str> {
    let error = constant.strip_prefix("CUPLUS_ERROR_");
    error.or((constant == "CUPLUS_OK").then_some("OK"))
}

/// Declares in Java the constants to which `rename` gives a name.
fn constants(abi: &Abi, access: &str, rename: fn(&str) -> Option<&str>) -> String {
    let lines = abi.constants().filter_map(|(name, value)| {
        let (ty, suffix) = i32::try_from(value).map_or(("long", "L"), |_| ("int", ""));
        let name = rename(name)?;
        Some(format!(
            "    {access}static final {ty} {name} = {value}{suffix};\n"
        ))
    });
    lines.collect()
}
