//! Starting the driver, and what it says about its devices.

use crate::code::*;
use crate::driver::{Driver, Out, call, entry, mark_started, put, put_string};
use crate::function::MAX_SHARED_BYTES;
use std::ffi::c_char;

pub struct Device {
    /// The ordinal before `CUDA_VISIBLE_DEVICES` renumbered it.
    physical: usize,
    pub memory: usize,
    pub primary_retains: u64,
    pub unreachable: Vec<i32>,
    /// Refuses new contexts, as one that another process holds exclusively does.
    pub unavailable: bool,
}

impl Driver {
    pub fn device(&mut self, ordinal: i32) -> Result<&mut Device> {
        let index = usize::try_from(ordinal).map_err(|_| INVALID_DEVICE)?;
        self.devices.get_mut(index).ok_or(INVALID_DEVICE)
    }

    /// Fails unless the device can take a new context.
    pub fn check_available(&mut self, ordinal: i32) -> Result {
        let available = !self.device(ordinal)?.unavailable;
        available.then_some(()).ok_or(DEVICE_UNAVAILABLE)
    }

    pub fn can_access_peer(&mut self, device: i32, peer: i32) -> Result<bool> {
        self.device(peer)?;
        Ok(!self.device(device)?.unreachable.contains(&peer) && device != peer)
    }
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// As in the real driver, the list ends at the first entry that names no device.
fn visible(installed: usize) -> Vec<usize> {
    let Ok(list) = std::env::var("CUDA_VISIBLE_DEVICES") else {
        return (0..installed).collect();
    };
    list.split(',')
        .map_while(|item| item.trim().parse().ok().filter(|&n| n < installed))
        .collect()
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Code {
    entry("cuInit", |driver| {
        if flags != 0 {
            return Err(INVALID_VALUE);
        }
        if driver.devices.is_empty() {
            driver.devices = visible(setting("CUPLUS_SIM_DEVICES", 1))
                .into_iter()
                .map(|physical| Device {
                    physical,
                    memory: setting("CUPLUS_SIM_MEMORY_MIB", 8192) << 20,
                    primary_retains: 0,
                    unreachable: Vec::new(),
                    unavailable: false,
                })
                .collect();
            if driver.devices.is_empty() {
                return Err(NO_DEVICE);
            }
            mark_started();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: Out<i32>) -> Code {
    entry("cuDriverGetVersion", |_| put(out, version()))
}

pub fn version() -> i32 {
    setting("CUPLUS_SIM_VERSION", 13000) as i32
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(out: Out<i32>) -> Code {
    call("cuDeviceGetCount", |driver| {
        put(out, driver.devices.len() as i32)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(out: Out<i32>, ordinal: i32) -> Code {
    call("cuDeviceGet", |driver| {
        driver.device(ordinal)?;
        put(out, ordinal)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(out: *mut c_char, capacity: i32, device: i32) -> Code {
    call("cuDeviceGetName", |driver| {
        let name = format!("Simulated GPU {}", driver.device(device)?.physical);
        // SAFETY: the driver call has the same contract.
        unsafe { put_string(out, capacity, &name) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetUuid_v2(out: Out<[u8; 16]>, device: i32) -> Code {
    call("cuDeviceGetUuid_v2", |driver| {
        let first = 16 * driver.device(device)?.physical;
        put(out, std::array::from_fn(|at| (first + at) as u8))
    })
}

/// The real driver also writes the hexadecimal digits in upper case.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetPCIBusId(out: *mut c_char, capacity: i32, device: i32) -> Code {
    call("cuDeviceGetPCIBusId", |driver| {
        let address = format!("0000:{:02X}:00.0", 0x3a + driver.device(device)?.physical);
        // SAFETY: the driver call has the same contract.
        unsafe { put_string(out, capacity, &address) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(out: Out<i32>, attribute: u32, device: i32) -> Code {
    call("cuDeviceGetAttribute", |driver| {
        driver.device(device)?;
        let value = match attribute {
            1..=3 => 1024,                 // threads a block, and along x and y
            4 => 64,                       // threads along z
            5 => i32::MAX,                 // blocks along x
            6 | 7 => 65535,                // blocks along y and z
            8 => 48 << 10,                 // shared memory a block
            10 => 32,                      // warp size
            16 => 132,                     // multiprocessors
            37 => 5120,                    // the memory bus, in bits
            39 => 2048,                    // threads a multiprocessor
            41 => 1,                       // unified addressing
            75 => 9,                       // compute capability, major
            76 => 0,                       // compute capability, minor
            81 => 228 << 10,               // shared memory a multiprocessor
            97 => MAX_SHARED_BYTES as i32, // shared memory a block, on request
            _ => return Err(INVALID_VALUE),
        };
        put(out, value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(out: Out<usize>, device: i32) -> Code {
    call("cuDeviceTotalMem_v2", |driver| {
        put(out, driver.device(device)?.memory)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceCanAccessPeer(out: Out<i32>, device: i32, peer: i32) -> Code {
    call("cuDeviceCanAccessPeer", |driver| {
        put(out, driver.can_access_peer(device, peer)?.into())
    })
}
