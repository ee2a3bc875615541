//! Compiles the distributions for the CPU, embeds the kernels and the headers, and sets link options.
//! It refuses generated code and kernels that are older than their source.

#[path = "tools/compile.rs"]
mod compile;

use compile::{GENERATED, INCLUDES, KERNELS, Module};
use lzma_rust2::{LzmaOptions, LzmaWriter};
use std::env;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const CPU: &str = "src/backend/host/random";
const CHOOSE: &str = "src/backend/host/choose";
const PACKED: &str = "src/backend/cuda/generated";

/// The builds of the CPU's code: a name, the bytes of a vector, and flags. They are in the order of
/// `InstructionSet` in src/backend/host/random/choice.rs, and the code for single values is last.
const X86: &[(&str, u32, &str)] = &[
    ("portable", 0, "-O1 -DCUPLUS_SMALL_BUILD"),
    ("avx2", 32, "-O3 -mavx2 -mfma"),
    (
        "avx512",
        64,
        "-O3 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mtune=icelake-server -mprefer-vector-width=512",
    ),
    ("scalar", 0, "-O2 -mavx2 -mfma"),
];
const ARM: &[(&str, u32, &str)] = &[("portable", 16, "-O3"), ("scalar", 0, "-O2")];

fn main() {
    let sources = [
        "include/cuplus",
        "src/distributions",
        "src/choose",
        CHOOSE,
        "tools/compile.rs",
        KERNELS,
        PACKED,
    ];
    let on_cpu = files_in(Path::new(CPU));
    let on_cpu = (on_cpu.iter().filter_map(|path| path.to_str())).filter(|it| it.ends_with("pp"));
    for source in sources.into_iter().chain(on_cpu) {
        println!("cargo:rerun-if-changed={source}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let distributions = declared_distributions();
    fs::write(out.join("modules.rs"), embed_kernels()).unwrap();
    compile_for_cpu(&distributions);
    fs::write(out.join("headers.lzma"), packed_headers()).unwrap();

    // Programs linked against the original library ask the loader for this name.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-soname,libcuplus.so");
    // Worker threads and the fork handler outlive `dlclose`, so the code must stay mapped.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-z,nodelete");
}

/// Their names. Fails if a declaration has changed since its code was generated.
fn declared_distributions() -> Vec<String> {
    let mut names = Vec::new();
    for path in files_in(Path::new("src/distributions")) {
        if path.extension().is_some_and(|it| it == "toml") {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let checksum = format!("{:08x}", crc32fast::hash(&fs::read(&path).unwrap()));
            let generated = fs::read_to_string(format!("{GENERATED}/{name}.hpp"));
            assert!(
                generated.is_ok_and(|text| text.contains(&checksum)),
                "{path:?} has changed: run `make header`"
            );
            names.push(name.to_owned());
        }
    }
    names
}

fn compile_for_cpu(distributions: &[String]) {
    let is_x86 = env::var("CARGO_CFG_TARGET_ARCH").unwrap() == "x86_64";
    let sets = if is_x86 { X86 } else { ARM };
    let (mut base, mut builds) = (compile::compiler(Path::new("")), Vec::new());
    // Nothing here throws, or calls what may.
    base.flags(["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]);
    let has_gathers = base.is_flag_supported("-mgather").unwrap();
    for (number, &(set, vector_bytes, flags)) in sets.iter().enumerate().rev() {
        let mut compiler = base.clone();
        compiler
            .flags(flags.split_whitespace())
            .define("INSTRUCTION_SET", set)
            .define("INSTRUCTION_SET_NUMBER", &*number.to_string())
            .define("VECTOR_BYTES", &*vector_bytes.to_string());
        if set == "avx512" && has_gathers {
            // From 12.4 on, GCC must be asked for gathers, which make some samplers twice as
            // fast. Where they are slow, `CUPLUS_HOST_SIMD=auto` finds AVX2 faster.
            compiler.flag("-mgather");
        }
        let with = |file: String| compiler.clone().file(file).clone();
        if matches!(set, "portable" | "avx2") {
            builds.push(with(format!("{CPU}/convert.cpp")));
        }
        if set == "scalar" {
            // A wide load of what the caller has just stored in pieces would stall.
            compiler.flags(["-fno-tree-vectorize", "-fno-tree-slp-vectorize"]);
            compiler.define("CUPLUS_SCALAR_BUILD", None);
        } else {
            builds.push(with(format!("{CHOOSE}/choose.cpp")));
        }
        if base.get_compiler().is_like_gnu() {
            // These loops run over whole vectors, so versions with narrower ones would only take room.
            compiler.flag("--param=vect-epilogues-nomask=0");
        }
        compiler.file(format!("{CPU}/loop.cpp"));
        for name in distributions {
            let file = format!("\"{name}.hpp\"");
            builds.push(compiler.clone().define("DISTRIBUTION", &*file).clone());
        }
    }
    base.clone()
        .objects(compile::objects(builds))
        .compile("distributions");
}

/// Gives the Rust that holds each module's code.
///
/// For work on a kernel, `CUPLUS_KERNELS` names a folder that `tools/kernels.py --only` writes. Its
/// files take the place of the checked-in ones, and nothing is refused as stale.
fn embed_kernels() -> String {
    println!("cargo:rerun-if-env-changed=CUPLUS_KERNELS");
    let (modules, trial) = (
        compile::modules(Path::new("")),
        env::var_os("CUPLUS_KERNELS"),
    );
    if trial.is_none() {
        refuse_stale(&modules);
    }
    let (mut packed, mut numbers) = (String::new(), String::new());
    for (number, module) in modules.iter().enumerate() {
        let file = format!("{}.bin", module.name);
        let mut folders = trial.iter().map(Path::new).chain([Path::new(PACKED)]);
        let Some(path) = folders.find_map(|folder| folder.join(&file).canonicalize().ok()) else {
            panic!("there is no {file}: run tools/kernels.py");
        };
        packed += &format!("include_bytes!({path:?}),\n");
        if module.defines.is_empty() {
            numbers += &format!(
                "pub const {}: usize = {number};\n",
                module.name.to_uppercase()
            );
        }
    }
    let count = modules.len();
    format!("{numbers}static PACKED: [&[u8]; {count}] = [{packed}];")
}

/// tools/kernels.py notes the checksum of each module's source when it compiles it.
fn refuse_stale(modules: &[Module]) {
    let noted = fs::read_to_string(format!("{PACKED}/sources.txt")).unwrap_or_default();
    let compiler = compile::compiler(Path::new("")).get_compiler();
    let lines = compile::on_all_cores(modules.iter().collect(), |module| {
        format!("{} {:08x}", module.name, checksum(compiler.path(), module))
    });
    for (line, module) in lines.iter().zip(modules) {
        assert!(
            noted.lines().any(|it| it == line),
            "the kernels of {} are older than their source: run `make kernels`",
            module.name
        );
    }
}

/// Of a module's preprocessed source without its white space, for the oldest and the newest GPU that
/// the source tells apart. tools/kernels.py works out the same.
fn checksum(compiler: &Path, module: &Module) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for architecture in [600, 900] {
        let output = Command::new(compiler)
            .args("-E -P -x c++ -undef -nostdinc -D__CUDACC__ -D__CUDACC_RTC__ -DCUPLUS_LIBRARY_BUILD".split(' '))
            .arg(format!("-D__CUDA_ARCH__={architecture}"))
            .args(INCLUDES.map(|folder| format!("-I{folder}")))
            .args(module.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
            .arg(Path::new(KERNELS).join(&module.source))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        (output.stdout.split(u8::is_ascii_whitespace)).for_each(|word| sum.update(word));
    }
    sum.finalize()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// What src/backend/cuda/nvrtc.rs unpacks.
fn packed_headers() -> Vec<u8> {
    let options = LzmaOptions::with_preset(1);
    let mut packed = LzmaWriter::new_use_header(Vec::new(), &options, None).unwrap();
    let headers = headers_in(Path::new("include/cuplus"));
    packed.write_all(headers.as_bytes()).unwrap();
    packed.finish().unwrap()
}

/// The name and then the text of each file under `folder`, each with a NUL at its end.
fn headers_in(folder: &Path) -> String {
    let paths = files_in(folder);
    let files = paths.iter().map(|path| {
        if path.is_dir() {
            return headers_in(path);
        }
        let name = path.strip_prefix("include").unwrap().display();
        format!("{name}\0{}\0", fs::read_to_string(path).unwrap())
    });
    files.collect()
}
