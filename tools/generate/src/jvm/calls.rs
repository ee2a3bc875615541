//! Each export as a Java method, and the JNI function behind it.

use super::{constants, status_name};
use crate::abi::{Abi, avoiding, is, parameters, scalar};
use cbindgen::ir::{Function, Type};
use heck::{ToLowerCamelCase, ToUpperCamelCase};

/// Java's, and the names that the JNI functions have for themselves.
const KEYWORDS: &str = "abstract assert boolean break byte case catch char class const continue
    default do double else enum extends final finally float for goto if implements import instanceof
    int interface long native new package private protected public return short static super switch
    synchronized this throw throws transient try void volatile while env owner ready result outcome";

/// Each type of handle, and the class that holds one.
const HOLDERS: [(&str, &str); 5] = [
    ("cuplus_stream", "Stream"),
    ("cuplus_event", "Event"),
    ("cuplus_graph", "Graph"),
    ("cuplus_module", "KernelModule"),
    ("cuplus_kernel", "Kernel"),
];

/// How an argument gets from Java to C.
#[derive(Clone, Copy)]
enum Passing {
    Value(&'static str),
    /// An object of this class, whose handle is retained for the call.
    Handle(&'static str),
    /// A `Region`, which is retained for the call. If it is in a JVM array, that is held in place.
    Region {
        is_const: bool,
    },
    /// Memory outside the JVM's heap, as a `long`.
    Address,
    /// A small array that is copied for the call, and back unless it is constant.
    Array(&'static str, bool),
    /// A `String`, which reaches the native method as UTF-8 with a NUL at its end.
    Text,
    /// The words that shim.c's `open_rng` reads.
    Generator {
        is_const: bool,
    },
    /// A pointer to what the Java method returns.
    Result(&'static str),
}

impl Passing {
    /// Its type in the native method, if it is a parameter there.
    fn native_type(self) -> Option<String> {
        Some(match self {
            Self::Value(ty) => ty.into(),
            Self::Handle(_) | Self::Region { .. } | Self::Address => "long".into(),
            Self::Array(element, _) => format!("{element}[]"),
            Self::Text => "byte[]".into(),
            Self::Generator { .. } => "long[]".into(),
            Self::Result(_) => return None,
        })
    }
}

struct Call<'a> {
    name: &'a str,
    arguments: Vec<(String, Passing)>,
    returns_status: bool,
    /// In Java.
    result: &'static str,
}

fn exports(abi: &Abi) -> impl Iterator<Item = &Function> {
    let functions = abi.0.functions.iter();
    functions.filter(|it| it.path.name().starts_with("cuplus_"))
}

/// Leaves out the functions on `cuplus_array`s, which shim.c calls itself.
fn calls(abi: &Abi) -> impl Iterator<Item = Call<'_>> {
    let is_array = |ty: &Type| matches!(ty, Type::Ptr { ty, .. } if is_named(ty, "cuplus_array"));
    exports(abi)
        .filter(move |it| !parameters(it).any(|(_, ty)| is_array(ty)))
        .map(|it| Call::of(abi, it))
}

/// The class that holds a handle of this type, if it is one.
pub fn holder(ty: &Type) -> Option<&'static str> {
    let found = HOLDERS.iter().find(|it| is_named(ty, it.0));
    found.map(|it| it.1)
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.name() == name)
}

fn value(abi: &Abi, ty: &Type) -> &'static str {
    match abi.resolve(ty) {
        Type::Primitive(primitive) => scalar(primitive.to_repr_rust()).java,
        Type::Ptr { .. } | Type::FuncPtr { .. } => "long",
        ty => panic!("the JVM cannot pass {ty:?} by value"),
    }
}

fn passing(abi: &Abi, function: &str, name: &str, ty: &Type, is_first: bool) -> Passing {
    // A handle is ended by its number, since its object may be gone by then.
    let ends = function.ends_with("_destroy") || function.ends_with("_release");
    if let Some(class) = holder(ty).filter(|_| !ends) {
        return Passing::Handle(class);
    }
    let Type::Ptr { ty, is_const, .. } = abi.resolve(ty) else {
        return Passing::Value(value(abi, ty));
    };
    let is_const = *is_const;
    let bytes = Passing::Array("byte", is_const);
    match abi.resolve(ty) {
        _ if matches!(name, "image" | "pattern") => bytes,
        _ if matches!(name, "dst" | "src") => Passing::Region { is_const },
        ty if is(ty, "c_void") => Passing::Address,
        ty if is(ty, "c_char") && is_const => Passing::Text,
        ty if is(ty, "c_char") => bytes,
        ty if is_named(ty, "cuplus_rng") => Passing::Generator { is_const },
        Type::Path(_) => bytes,
        Type::Ptr { .. } if is_const => Passing::Address,
        ty if is_first && !is_const => Passing::Result(value(abi, ty)),
        ty => Passing::Array(value(abi, ty), is_const),
    }
}

impl<'a> Call<'a> {
    fn of(abi: &Abi, function: &'a Function) -> Self {
        let arguments: Vec<_> = (parameters(function).enumerate())
            .map(|(place, (name, ty))| {
                let own = avoiding(KEYWORDS, &name.to_lower_camel_case());
                (
                    own,
                    passing(abi, function.path.name(), name, ty, place == 0),
                )
            })
            .collect();
        let returns_status = is_named(&function.ret, "cuplus_status");
        let result = match (arguments.first(), &function.ret) {
            (Some((_, Passing::Result(ty))), _) => ty,
            _ if returns_status => "void",
            (_, Type::Ptr { ty, .. }) if is(ty, "c_char") => "String",
            (_, ty) => value(abi, ty),
        };
        Self {
            name: function.path.name(),
            arguments,
            returns_status,
            result,
        }
    }

    /// It has no underscore, which JNI would escape.
    fn native_name(&self) -> String {
        self.name.to_lower_camel_case()
    }

    /// The native method's parameters, with their types in Java.
    fn native_parameters(&self) -> Vec<(String, String)> {
        let mut list = Vec::new();
        for (name, passing) in &self.arguments {
            if matches!(passing, Passing::Region { .. }) {
                list.push(("Object".into(), format!("{name}Array")));
            }
            list.extend(passing.native_type().map(|ty| (ty, name.clone())));
        }
        list
    }

    fn in_java(&self) -> String {
        let (mut outer, mut passed, mut retained) = (Vec::new(), Vec::new(), Vec::new());
        for (name, passing) in &self.arguments {
            let Some(native) = passing.native_type() else {
                continue;
            };
            let (ty, argument) = match *passing {
                Passing::Handle(class) => (class, format!("{name}.handle().id()")),
                Passing::Region { .. } => {
                    ("Region<?>", format!("{name}.array(), {name}.address()"))
                }
                Passing::Text => ("String", format!("Shim.cString({name})")),
                _ => (&*native, name.clone()),
            };
            if matches!(passing, Passing::Handle(_) | Passing::Region { .. }) {
                retained.push(name);
            }
            outer.push(format!("{ty} {name}"));
            passed.push(argument);
        }
        let inner = self.native_parameters().into_iter();
        let inner = inner.map(|(ty, name)| format!("{ty} {name}")).collect();
        let [outer, passed, inner] = [outer, passed, inner].map(|list| list.join(", "));
        let (name, native, result) = (self.name, self.native_name(), self.result);
        let verb = if result == "void" { "" } else { "return " };
        let mut body = format!("{verb}{native}({passed});");
        for name in retained.iter().rev() {
            body = format!(
                "{name}.handle().retain();\ntry {{\n    {}\n}} finally {{\n    {name}.handle().release();\n}}",
                body.replace('\n', "\n    ")
            );
        }
        let body = body.replace('\n', "\n        ");
        format!(
            "
    static {result} {name}({outer}) {{
        Loader.ensureLinked();
        {body}
    }}

    private static native {result} {native}({inner});
"
        )
    }

    fn in_c(&self) -> String {
        let (mut before, mut passed, mut after) = (String::new(), Vec::new(), String::new());
        // JNI allows no other call while an array is held, so these stand next to the library's.
        let mut holds = String::new();
        for (name, passing) in &self.arguments {
            let (element, is_const) = match *passing {
                Passing::Array(element, is_const) => (element, is_const),
                Passing::Text => ("byte", true),
                Passing::Value(_) | Passing::Handle(_) => {
                    passed.push(name.clone());
                    continue;
                }
                Passing::Region { is_const } => {
                    holds += &format!("    void *{name}_start = hold(env, {name}Array, &ready);\n");
                    passed.push(format!("past({name}_start, {name})"));
                    let is_written = u8::from(!is_const);
                    after = format!(
                        "    let_go(env, {name}Array, {name}_start, {is_written});\n{after}"
                    );
                    continue;
                }
                Passing::Address => {
                    passed.push(format!("(void *){name}"));
                    continue;
                }
                Passing::Result(_) => {
                    passed.push("(void *)&result".into());
                    continue;
                }
                Passing::Generator { is_const } => {
                    before += &format!(
                        "    generator {name}_copy;\n    \
                         cuplus_rng *{name}_pointer = open_rng(env, {name}, &{name}_copy);\n"
                    );
                    passed.push(format!("{name}_pointer"));
                    if !is_const {
                        after += &format!("    if (ready) close_rng(env, {name}, &{name}_copy);\n");
                    }
                    continue;
                }
            };
            let kind = element.to_upper_camel_case();
            let mode = if is_const { "JNI_ABORT" } else { "0" };
            before += &format!(
                "    void *{name}_copy = ready && {name} ? (*env)->Get{kind}ArrayElements(env, {name}, NULL) : NULL;\n    \
                 ready &= !{name} || {name}_copy;\n"
            );
            passed.push(format!("{name}_copy"));
            after += &format!(
                "    if ({name}_copy) (*env)->Release{kind}ArrayElements(env, {name}, {name}_copy, {mode});\n"
            );
        }
        let call = format!("library.{}({})", self.name, passed.join(", "));
        let run = match self.result {
            _ if self.returns_status => {
                after += "    report(env, outcome);\n";
                format!("cuplus_status outcome = ready ? {call} : CUPLUS_OK")
            }
            "String" => format!("if (ready) result = (*env)->NewStringUTF(env, {call})"),
            _ => format!("if (ready) result = {call}"),
        };
        let result = jni(self.result);
        if result != "void" {
            before += &format!("    {result} result = 0;\n");
            after += "    return result;\n";
        }
        let list: String = (self.native_parameters().iter())
            .map(|(ty, name)| format!(", {} {name}", jni(ty)))
            .collect();
        format!(
            "\nJNIEXPORT {result} JNICALL Java_cuplus_Api_{}(JNIEnv *env, jclass owner{list}) {{\n    \
             (void)env, (void)owner;\n    int ready = 1;\n{before}{holds}    {run};\n{after}}}\n",
            self.native_name()
        )
    }
}

fn jni(java: &str) -> String {
    match java {
        "void" => java.into(),
        _ => format!("j{}", java.to_lowercase().replace("[]", "Array")),
    }
}

pub fn java(abi: &Abi) -> String {
    let constants = constants(abi, "", |name| match status_name(name) {
        Some(_) => None,
        None => name.strip_prefix("CUPLUS_"),
    });
    let names: String = exports(abi)
        .map(|it| format!("        \"{}\",\n", it.path.name()))
        .collect();
    let methods: String = calls(abi).map(|call| call.in_java()).collect();
    format!(
        "package cuplus;

/**
 * The checked API of cuplus.h. A method returns what its function stores through its first parameter,
 * and throws a {{@link CuplusException}} in place of a status. Structs are arrays of bytes. The memory and
 * the handles that it is given stay open until it returns, and it throws if one is closed already.
 */
final class Api {{
    private Api() {{}}

{constants}
    /** In the order of the shim's table. */
    static final String[] FUNCTIONS = {{
{names}    }};
{methods}}}
"
    )
}

pub fn c(abi: &Abi) -> String {
    let fields: String = exports(abi)
        .map(|it| format!("    __typeof__({0}) *{0};\n", it.path.name()))
        .collect();
    let functions: String = calls(abi).map(|call| call.in_c()).collect();
    format!(
        "// The native methods of Api.java, which shim.c includes. Where an array cannot be copied, `ready`\n\
         // becomes 0, and the JVM throws on return.\n\n\
         static struct {{\n{fields}}} library;\n{functions}"
    )
}
