//! Starts the library on its first call: reads the settings and picks the back end.

use crate::backend::{Backend, cuda::Cuda, host::Host};
use crate::base::config::{BackendChoice, Config, Log};
use crate::base::error::{Result, fail, status};
use crate::base::sync::lock;
use crate::base::workers::Workers;
use crate::base::{fork, os};
use std::panic::PanicHookInfo;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Runtime {
    pub config: Config,
    pub backend: Box<dyn Backend>,
    pub workers: Arc<Workers>,
}

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
/// The fork depth of the process that first tried to start the library.
static STARTED_AT: AtomicU32 = AtomicU32::new(NOT_STARTED);
const NOT_STARTED: u32 = u32::MAX;

/// A failure to start is not remembered, so the next call tries again.
#[inline]
pub fn get() -> Result<&'static Runtime> {
    running().map_or_else(start, Ok)
}

/// What `get` would give without starting anything.
#[inline]
pub fn running() -> Option<&'static Runtime> {
    RUNTIME
        .get()
        .filter(|_| !fork::may_be_child() || !is_forked())
}

pub fn is_running() -> bool {
    running().is_some()
}

/// Whether this process is a fork of one that had started the library.
#[inline(never)]
pub fn is_forked() -> bool {
    ![NOT_STARTED, fork::depth()].contains(&STARTED_AT.load(Relaxed))
}

/// Works before the start too, so that a failure to start can be logged.
pub fn log_level() -> Log {
    RUNTIME.get().map_or_else(
        || Log::from_environment().unwrap_or(Log::Notice),
        |runtime| runtime.config.log,
    )
}

#[cold]
fn start() -> Result<&'static Runtime> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _uncancellable = os::Uncancellable::new();
    fork::watch();
    let _ = STARTED_AT.compare_exchange(NOT_STARTED, fork::depth(), Relaxed, Relaxed);
    // The driver and the workers do not survive a fork, and any lock may have been held across it.
    if is_forked() {
        fail!(
            FORKED,
            "this process is a fork of one that had used the library; fork before the first call, or exec"
        );
    }
    let _starting = lock(&STARTING);
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    silence_panics();
    let config = Config::from_environment()?;
    let workers = Workers::shared(config.threads)?;
    let host =
        || Host::start(config.simd, workers.clone()).map(|host| Box::new(host) as Box<dyn Backend>);
    let (backend, no_gpu) = match config.backend {
        BackendChoice::Host => (host()?, None),
        choice => match Cuda::start() {
            Ok(cuda) => (Box::new(cuda) as _, None),
            Err(why)
                if choice == BackendChoice::Auto
                    && matches!(why.status(), status::NO_DRIVER | status::NO_DEVICE) =>
            {
                (host()?, Some(why))
            }
            Err(error) => return Err(error),
        },
    };
    let count = backend.device_count();
    if let Some(device) = config
        .devices
        .iter()
        .flatten()
        .find(|&&device| device >= count)
    {
        fail!(
            INVALID_SETTING,
            "CUPLUS_DEVICES names device {device}, and it takes ordinals under {count} here"
        );
    }
    if let Some(why) = no_gpu
        && config.log >= Log::Notice
    {
        os::log(format_args!("running on the host back end, the CPU: {why}"));
    }
    Ok(RUNTIME.get_or_init(|| Runtime {
        config,
        backend,
        workers,
    }))
}

/// The standard library in the shared object is its own, and so is this hook. Unit tests share
/// theirs with the harness.
pub fn silence_panics() {
    if !cfg!(test) {
        std::panic::set_hook(Box::new(log_panic));
    }
}

/// The call reports a panic through its status, so stderr gets the place only if failures are logged.
fn log_panic(panic: &PanicHookInfo) {
    if let Some(place) = panic.location()
        && log_level() >= Log::Error
    {
        os::log(format_args!("internal error at {place}"));
    }
}

impl Runtime {
    /// The device pool's members.
    pub fn devices(&self) -> Vec<usize> {
        self.config
            .devices
            .clone()
            .unwrap_or_else(|| (0..self.backend.device_count()).collect())
    }

    pub fn default_device(&self) -> usize {
        self.config.devices.as_ref().map_or(0, |devices| devices[0])
    }
}
