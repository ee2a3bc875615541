//! The constants, types and functions of the Julia module `CuPlus.C`.

pub mod wrappers;

use crate::abi::{Abi, NOTICE, avoiding, is, parameters, scalar};
use cbindgen::ir::{ItemContainer, Type};

const KEYWORDS: &str = "baremodule begin break catch const continue do else elseif end export false
    finally for function global if import let local macro module quote return struct true try using
    while";

pub fn declarations(abi: &Abi) -> String {
    let mut text = format!("# {NOTICE}\n\n");
    for (name, value) in abi.constants() {
        text += &format!("const {name} = {value}\n");
    }
    for item in &abi.0.items {
        let name = item.deref().path().name();
        text += &match item {
            ItemContainer::Typedef(it) => format!("\nconst {name} = {}\n", spell(&it.aliased)),
            ItemContainer::Union(_) => format!(
                "\n# A union in C. On a little-endian machine, each member is the low bits of this word.\n\
                 const {name} = UInt{}\n",
                8 * abi.layout(name).bytes
            ),
            ItemContainer::Struct(it) => {
                let fields = it.fields.iter();
                let lines = fields.map(|it| format!("    {}\n", typed(&it.name, &it.ty)));
                format!("\nstruct {name}\n{}end\n", lines.collect::<String>())
            }
            _ => panic!("{name} is not an alias, a struct or a union"),
        };
    }
    text += "\n";
    for function in &abi.0.functions {
        let list: Vec<_> = parameters(function)
            .map(|(name, ty)| typed(name, ty))
            .collect();
        let (name, result) = (function.path.name(), spell(&function.ret));
        let names: Vec<_> = parameters(function)
            .map(|(name, _)| avoiding(KEYWORDS, name))
            .collect();
        let (names, list) = (names.join(", "), list.join(", "));
        text += &format!("@inline {name}({names}) = @libcall {name}({list})::{result}\n");
    }
    text
}

fn typed(name: &str, ty: &Type) -> String {
    format!("{}::{}", avoiding(KEYWORDS, name), spell(ty))
}

fn spell(ty: &Type) -> String {
    match ty {
        Type::Primitive(primitive) => scalar(primitive.to_repr_rust()).julia.into(),
        Type::Path(path) => path.name().into(),
        Type::Ptr { ty, is_const, .. } if *is_const && is(ty, "c_char") => "Cstring".into(),
        Type::Ptr { ty, .. } => format!("Ptr{{{}}}", spell(ty)),
        Type::FuncPtr { .. } => "Ptr{Cvoid}".into(),
        Type::Array(ty, count) => format!("NTuple{{{},{}}}", count.as_str(), spell(ty)),
    }
}
