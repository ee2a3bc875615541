//! Generates the header and the declarations in Rust, Julia, Java and Scala from the exports.
//! `make header` runs it. With `--check` it writes nothing, and fails if a file is stale.

mod abi;
mod julia;
mod jvm;
mod rust;

use abi::{Abi, ROOT};
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let check = match std::env::args().nth(1).as_deref() {
        None => false,
        Some("--check") => true,
        Some(_) => {
            eprintln!("usage: cuplus-generate [--check]");
            return ExitCode::from(2);
        }
    };
    generate(check)
}

#[test]
fn the_generated_files_are_current() {
    assert_eq!(generate(true), ExitCode::SUCCESS);
}

fn generate(check: bool) -> ExitCode {
    let abi = Abi::read();
    let files = [
        ("include/cuplus.h".into(), abi.header()),
        ("src/client/generated.rs".into(), rust::exports(&abi)),
        (
            "bindings/julia/src/C/generated.jl".into(),
            julia::declarations(&abi),
        ),
        (
            "bindings/julia/src/generated.jl".into(),
            julia::wrappers::wrappers(&abi),
        ),
    ];
    for (name, text) in files.into_iter().chain(jvm::files(&abi)) {
        let path = Path::new(ROOT).join(&name);
        if !std::fs::read_to_string(&path).is_ok_and(|found| found == text) {
            if check {
                eprintln!("{name} is stale: run `make header`");
                return ExitCode::FAILURE;
            }
            std::fs::write(path, text).unwrap();
        }
    }
    ExitCode::SUCCESS
}

#[test]
fn the_structs_are_laid_out_as_the_c_compiler_does_it() {
    let abi = Abi::read();
    let mut source = abi.header();
    for (name, fields) in abi.structs() {
        let layout = abi.layout(name);
        let mut facts = vec![format!("sizeof({name}) == {}", layout.bytes)];
        for (field, offset) in fields.iter().zip(layout.offsets) {
            facts.push(format!("offsetof({name}, {}) == {offset}", field.name));
        }
        source.extend(
            facts
                .iter()
                .map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n")),
        );
    }
    let file = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&file, source).unwrap();
    let compiled = std::process::Command::new("cc")
        .arg("-fsyntax-only")
        .arg(file.path())
        .status();
    assert!(compiled.unwrap().success());
}
