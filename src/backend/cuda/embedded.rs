//! The library's own kernels, which tools/kernels.py compiles into `generated/`.

use super::driver::{Driver, get};
use super::jit;
use crate::backend::loader::RawModule;
use crate::base::error::{Result, error};
use crate::base::sync::lock;
use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_NUM_REGS, CU_FUNC_ATTRIBUTE_PTX_VERSION,
};
use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use lzma_rust2::LzmaReader;
use std::io::{self, Read};
use std::sync::{Mutex, OnceLock};

// `PACKED`, with each module's code by its number, and the number of each that stands alone, as a
// constant named after its .cu file. build.rs writes these from distributions/generated/modules.txt.
include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// The most kernels in one module.
const KERNELS: usize = 16;

#[derive(Clone, Copy)]
pub struct Function {
    /// The `CUfunction`.
    pub raw: usize,
    /// What its source was compiled for, such as 60 for the PTX, whichever card runs it.
    pub architecture: i32,
    /// Of a thread. At least 1.
    pub registers: usize,
}

#[derive(Default)]
struct Module {
    raw: Mutex<Option<RawModule>>,
    functions: [OnceLock<Function>; KERNELS],
}

/// The modules in one context. Each is loaded on first use, and lives as long as the context.
pub struct Modules([OnceLock<Box<Module>>; PACKED.len()]);

impl Modules {
    pub fn new() -> Self {
        Self([const { OnceLock::new() }; PACKED.len()])
    }

    /// A kernel of a module. `index` is any number under 16 that the caller always gives with this
    /// name. The context must be current.
    #[inline]
    pub fn function(
        &self,
        driver: &Driver,
        module: usize,
        index: usize,
        name: impl FnOnce() -> String,
    ) -> Result<Function> {
        let own = self.0[module].get_or_init(Box::default);
        match own.functions[index].get() {
            Some(&function) => Ok(function),
            None => own.find(driver, PACKED[module], index, name()),
        }
    }
}

impl Module {
    #[cold]
    fn find(&self, driver: &Driver, packed: &[u8], index: usize, name: String) -> Result<Function> {
        let mut module = lock(&self.raw);
        let loaded = module.map_or_else(|| load(driver, packed), Ok)?.0;
        *module = Some(RawModule(loaded));
        let name = name + "\0";
        // SAFETY: the name ends in NUL, and the module is never unloaded.
        let function = unsafe {
            let raw = get!(
                driver,
                cuModuleGetFunction(loaded as _, name.as_ptr().cast())
            )?;
            Function {
                raw: raw as usize,
                registers: get!(driver, cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_NUM_REGS, raw))?.max(1)
                    as usize,
                architecture: get!(
                    driver,
                    cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_PTX_VERSION, raw)
                )?,
            }
        };
        Ok(*self.functions[index].get_or_init(|| function))
    }
}

/// Loads the machine code for the current context's device, or else the PTX.
#[cold]
fn load(driver: &Driver, packed: &[u8]) -> Result<RawModule> {
    // SAFETY: these calls only write their results.
    let (major, minor) = unsafe {
        let device = get!(driver, cuCtxGetDevice())?;
        let ask = |attribute| get!(driver, cuDeviceGetAttribute(attribute, device));
        (
            ask(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            ask(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        )
    };
    let mut result = Err(error!(INTERNAL, "there is no code"));
    let unpacking = |cause| error!(INTERNAL, "the library's kernels did not unpack: {cause}");
    let mut images = images_in(packed).map_err(unpacking)?;
    let mut is_last = false;
    while !is_last {
        let (built, fatbin) =
            next_suitable(&mut images, (major * 10 + minor) as u32).map_err(unpacking)?;
        is_last = built == PTX;
        // SAFETY: the image is a whole fatbin, as NVIDIA's tools wrote it.
        result = unsafe { jit::load(driver, &fatbin) };
        // The driver refuses machine code under CUDA_FORCE_PTX_JIT, and on some Jetson modules.
        let no_binary = CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU as u32;
        if !result
            .as_ref()
            .is_err_and(|error| error.cuda_code() == no_binary)
        {
            break;
        }
    }
    result.map_err(|cause| {
        cause.about(format_args!(
            "the library's kernels did not load on sm_{major}{minor}; they need sm_60 or later, \
             and the driver's PTX compiler where they have no machine code"
        ))
    })
}

/// The architecture of the last image in a module, which any card can run.
const PTX: u32 = 0;

/// Reads a module's file, whose format tools/kernels.py describes.
fn images_in(file: &[u8]) -> io::Result<impl Read> {
    let (length, rest) = file.split_first_chunk().expect("it is not empty");
    let (plain, packed) = rest.split_at(u32::from_le_bytes(*length) as usize);
    Ok(plain.chain(LzmaReader::new_mem_limit(packed, u32::MAX, None)?))
}

/// Unpacks up to the next fatbin that can run on `sm`: machine code for an equal or earlier minor
/// version, or else the PTX. Gives its architecture too.
fn next_suitable(images: &mut impl Read, sm: u32) -> io::Result<(u32, Vec<u8>)> {
    loop {
        let mut header = [[0; 4]; 2];
        images.read_exact(header.as_flattened_mut())?;
        let [built, length] = header.map(u32::from_le_bytes);
        let mut fatbin = vec![0; length as usize];
        images.read_exact(&mut fatbin)?;
        if built == PTX || (built / 10 == sm / 10 && built <= sm) {
            return Ok((built, fatbin));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn current_cards_get_machine_code_and_all_get_the_ptx() {
        let packed = &include_bytes!("generated/normal_f32.bin")[..];
        let current = [
            (75, 75),
            (80, 80),
            (89, 80),
            (90, 90),
            (103, 100),
            (121, 120),
        ];
        for (sm, built) in current.into_iter().chain([(61, PTX), (110, PTX)]) {
            let mut images = images_in(packed).unwrap();
            let mut next = || next_suitable(&mut images, sm).unwrap().0;
            assert_eq!(next(), built, "sm_{sm}");
            assert!(built == PTX || next() == PTX, "sm_{sm}");
        }
    }
}
