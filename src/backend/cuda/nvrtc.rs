//! Compiles CUDA C++ with NVRTC.

use super::toolkit::{Loaded, NEWEST, Toolkit};
use crate::base::error::{Error, Result, fail, status};
use crate::base::{fallible, os};
use lzma_rust2::LzmaReader;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{LazyLock, OnceLock};

static NVRTC: Toolkit = Toolkit {
    title: "NVRTC",
    newest_file: "libnvrtc.so.13",
    older_files: &["libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"],
    sentinel: "nvrtcCompileProgram",
    library: OnceLock::new(),
};

/// `cuplus/random.h` and all that it includes: each file's name in an `#include`, and then its text.
/// Each ends in NUL.
static HEADERS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let packed = &include_bytes!(concat!(env!("OUT_DIR"), "/headers.lzma"))[..];
    let mut headers = Vec::new();
    LzmaReader::new_mem_limit(packed, u32::MAX, None)
        .and_then(|mut reader| reader.read_to_end(&mut headers))
        .expect("build.rs packed them");
    headers
});

/// Their names and their texts, as NVRTC takes them.
fn headers() -> (Vec<*const c_char>, Vec<*const c_char>) {
    let mut strings = (HEADERS.split_inclusive(|&byte| byte == 0)).map(|it| it.as_ptr().cast());
    std::iter::from_fn(|| strings.next().zip(strings.next())).unzip()
}

type Strings = *const *const c_char;

/// CUDA 13 compiles for no card older than this.
const OLDEST_CARD_OF_NEWEST: i32 = 75;

struct Program {
    nvrtc: Loaded,
    raw: *mut c_void,
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the function's signature, and the program is ours alone.
        unsafe {
            if let Ok(destroy) = self
                .nvrtc
                .function::<unsafe extern "C" fn(*mut *mut c_void) -> c_int>("nvrtcDestroyProgram")
            {
                destroy(&mut self.raw);
            }
        }
    }
}

fn check(function: &str, code: c_int) -> Result {
    match code {
        0 => Ok(()),
        1 => fail!(OUT_OF_MEMORY, "{function} ran out of memory"),
        _ => fail!(DRIVER, "{function} failed with nvrtcResult {code}"),
    }
}

impl Program {
    /// What a failure of `nvrtcCompileProgram` means, with the log.
    fn failure(&self, code: c_int) -> Error {
        let log = self.output("ProgramLog").unwrap_or_default();
        // A message is cut far sooner.
        let log = String::from_utf8_lossy(&log[..log.len().min(1 << 16)]);
        let log = log.trim_end_matches(['\0', '\n']);
        let (status, what) = match code {
            1 => (status::OUT_OF_MEMORY, "NVRTC ran out of memory"),
            // An invalid option, and an error in the source.
            5 | 6 => (status::INVALID_IMAGE, "the source did not compile"),
            7 => (
                status::UNSUPPORTED,
                "NVRTC cannot use its library of builtins",
            ),
            _ => (status::DRIVER, "nvrtcCompileProgram failed"),
        };
        Error::new(status, format_args!("{what} (nvrtcResult {code}):\n{log}"))
    }

    /// What `nvrtcGet<what>` gives.
    fn output(&self, what: &str) -> Result<Vec<u8>> {
        let (sizer, getter) = (format!("nvrtcGet{what}Size"), format!("nvrtcGet{what}"));
        // SAFETY: these are the signatures of every such pair, and the buffer has the size given.
        unsafe {
            let mut size = 0;
            check(
                &sizer,
                self.nvrtc
                    .function::<unsafe extern "C" fn(*mut c_void, *mut usize) -> c_int>(&sizer)?(
                    self.raw, &mut size,
                ),
            )?;
            let mut bytes = fallible::with_capacity(size)?;
            bytes.resize(size, 0);
            if size > 0 {
                check(
                    &getter,
                    self.nvrtc
                        .function::<unsafe extern "C" fn(*mut c_void, *mut u8) -> c_int>(&getter)?(
                        self.raw,
                        bytes.as_mut_ptr(),
                    ),
                )?;
            }
            Ok(bytes)
        }
    }
}

fn known_cards(nvrtc: Loaded) -> Result<Vec<c_int>> {
    let get = |name, out: &mut [c_int]| {
        // SAFETY: both functions have this signature, and each is given the room that it needs.
        check(name, unsafe {
            nvrtc.function::<unsafe extern "C" fn(*mut c_int) -> c_int>(name)?(out.as_mut_ptr())
        })
    };
    let mut count = [0];
    get("nvrtcGetNumSupportedArchs", &mut count)?;
    let mut cards = vec![0; count[0] as usize];
    get("nvrtcGetSupportedArchs", &mut cards).map(|()| cards)
}

/// Machine code where it can be had, since a driver older than NVRTC would refuse its PTX. A card
/// that is newer than NVRTC gets PTX.
fn architecture(card: i32, known: &[c_int]) -> Result<String> {
    match known.iter().filter(|&&other| other <= card).max() {
        Some(&same) if same == card => Ok(format!("sm_{card}")),
        Some(older) => Ok(format!("compute_{older}")),
        None => fail!(
            UNSUPPORTED,
            "this NVRTC compiles for {known:?}, and the device is sm_{card}; install an older one"
        ),
    }
}

/// The toolkit's folders of headers, such as `cuda_fp16.h`. Those that were installed with this NVRTC
/// come first, since others may be too new for it.
fn include_folders(nvrtc_file: Option<PathBuf>) -> Vec<PathBuf> {
    let real = nvrtc_file.and_then(|file| file.canonicalize().ok());
    let beside = real
        .as_deref()
        .and_then(Path::parent)
        .into_iter()
        .flat_map(|folder| {
            // NVIDIA's installer and conda; pip's wheels before CUDA 13; Debian.
            ["../include", "../../cuda_runtime/include", "../../include"].map(|it| folder.join(it))
        });
    let roots = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(std::env::var_os);
    let roots = roots
        .chain(["/usr/local/cuda".into()])
        .filter(|root| !root.is_empty());
    let mut folders = beside.chain(roots.map(|root| Path::new(&root).join("include")));
    let Some(main) = folders.find(|folder| folder.join("cuda_fp16.h").exists()) else {
        return Vec::new();
    };
    // Where CUDA 13 and pip keep libcu++ and CUB, and where pip keeps `crt/`.
    let others =
        ["cccl", "../../cuda_cccl/include", "../../cuda_nvcc/include"].map(|it| main.join(it));
    [main]
        .into_iter()
        .chain(others)
        .filter(|it| it.is_dir())
        .collect()
}

pub fn compile(
    source: &CStr,
    options: &[&CStr],
    (major, minor): (i32, i32),
    driver_version: i32,
) -> Result<Vec<u8>> {
    type Create = unsafe extern "C" fn(
        *mut *mut c_void,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int;
    type Compile = unsafe extern "C" fn(*mut c_void, c_int, Strings) -> c_int;
    let card = major * 10 + minor;
    let nvrtc = NVRTC.load(if card < OLDEST_CARD_OF_NEWEST {
        driver_version.min(NEWEST - 1)
    } else {
        driver_version
    })?;
    let names_one = |option: &&CStr| {
        ["--gpu-architecture", "-arch"]
            .iter()
            .any(|flag| option.to_bytes().starts_with(flag.as_bytes()))
    };
    let ours = if options.iter().any(names_one) {
        None
    } else {
        let architecture = architecture(card, &known_cards(nvrtc)?)?;
        Some(format!("--gpu-architecture={architecture}\0"))
    };
    // SAFETY: the function is only looked up.
    let file = os::file_of_code(unsafe { nvrtc.function(NVRTC.sentinel)? });
    let include =
        |folder: PathBuf| [b"--include-path=", folder.as_os_str().as_bytes(), b"\0"].concat();
    let includes = Vec::from_iter(include_folders(file).into_iter().map(include));
    // The caller's own folders are searched first.
    let options: Vec<*const c_char> = (ours.iter().map(|option| option.as_ptr().cast()))
        .chain(options.iter().map(|option| option.as_ptr()))
        .chain(includes.iter().map(|option| option.as_ptr().cast()))
        .collect();
    let (names, texts) = headers();

    // SAFETY: these are the functions' signatures, and every string ends in NUL.
    let (program, code) = unsafe {
        let mut raw = ptr::null_mut();
        let create = nvrtc.function::<Create>("nvrtcCreateProgram")?;
        check(
            "nvrtcCreateProgram",
            create(
                &mut raw,
                source.as_ptr(),
                c"source.cu".as_ptr(),
                names.len() as c_int,
                texts.as_ptr(),
                names.as_ptr(),
            ),
        )?;
        let program = Program { nvrtc, raw };
        (
            program,
            nvrtc.function::<Compile>("nvrtcCompileProgram")?(
                raw,
                options.len() as c_int,
                options.as_ptr(),
            ),
        )
    };
    if code != 0 {
        return Err(program.failure(code));
    }
    let cubin = program.output("CUBIN")?;
    if cubin.is_empty() {
        program.output("PTX")
    } else {
        Ok(cubin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_headers_are_the_files() {
        let (names, texts) = headers();
        // SAFETY: each is a C string in `HEADERS`.
        let string = |start| unsafe { CStr::from_ptr(start) }.to_str().unwrap();
        assert!(names.iter().any(|&name| string(name) == "cuplus/random.h"));
        let include = Path::new(env!("CARGO_MANIFEST_DIR")).join("include");
        for (name, text) in names.into_iter().zip(texts) {
            let file = std::fs::read_to_string(include.join(string(name))).unwrap();
            assert_eq!(string(text), file);
        }
    }

    #[test]
    fn a_card_gets_machine_code_or_the_newest_ptx_that_it_runs() {
        let known = [75, 80, 90];
        assert_eq!(architecture(80, &known).unwrap(), "sm_80");
        assert_eq!(architecture(86, &known).unwrap(), "compute_80");
        assert_eq!(architecture(120, &known).unwrap(), "compute_90");
        let refusal = architecture(70, &known).unwrap_err().to_string();
        assert!(refusal.contains("sm_70"), "{refusal}");
    }
}
