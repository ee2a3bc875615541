//! Sends a fill to the kernel that suits it.

use super::driver::{Driver, get};
use super::embedded::{ADVANCE, Modules};
use super::grid::{Card, Entry, Grid};
use super::launch::{Start, launch};
use super::rows::Rows;
use super::{general, tuned};
use crate::backend::RawStream;
use crate::backend::fill::{Advance, Fill};
use crate::base::error::Result;
use crate::distributions::Kernels as SamplerKernels;
use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use std::ptr;
use std::sync::OnceLock;

/// The library's own kernels in one context.
pub struct Kernels {
    pub modules: Modules,
    card: OnceLock<Card>,
}

impl Kernels {
    pub fn new() -> Self {
        Self {
            modules: Modules::new(),
            card: OnceLock::new(),
        }
    }

    /// The current context's device.
    pub fn card(&self, driver: &Driver) -> Result<Card> {
        if let Some(&card) = self.card.get() {
            return Ok(card);
        }
        // SAFETY: the call only writes its result.
        let device = unsafe { get!(driver, cuCtxGetDevice())? };
        // SAFETY: so does this one.
        let attribute = |which| unsafe { get!(driver, cuDeviceGetAttribute(which, device)) };
        let card = Card {
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            memory_bus_bits: attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? as usize,
        };
        Ok(*self.card.get_or_init(|| card))
    }

    /// # Safety
    /// As for `Context::fill`, with the context that owns `self` current.
    pub unsafe fn fill(
        &self,
        driver: &Driver,
        fill: &Fill,
        start: Start,
        stream: RawStream,
    ) -> Result {
        let (values, card) = (&fill.values, self.card(driver)?);
        // Tuned kernels are made for rows whose elements lie side by side.
        let is_dense = fill.layout.row().strides[0] == values.arguments.r#type.bytes() as isize;
        if let Some(sampler) = values.sampler
            && let SamplerKernels::Tuned(module) = sampler.kernels
            && (is_dense || values.family.module.is_none())
        {
            let rows = Rows::of(fill, sampler)?;
            let grid = Grid::of(fill, &rows, card);
            let name = || format!("cuplus_fill_{}_{}", sampler.name, grid.entry.name());
            let function = (self.modules).function(driver, module, grid.entry as usize, name)?;
            // SAFETY: the caller's promise, and it is the grid's kernel.
            unsafe {
                tuned::queue(driver, function, fill, &rows, &grid, start, stream)?;
                if let Entry::Indirect = grid.entry {
                    self.advance(driver, Advance::by(fill.device_rng, fill.positions), stream)?;
                }
            }
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { general::queue(driver, &self.modules, fill, card, start, stream) }
    }

    /// # Safety
    /// As for `Context::advance`, with the context that owns `self` current.
    pub unsafe fn advance(&self, driver: &Driver, advance: Advance, stream: RawStream) -> Result {
        let function = self
            .modules
            .function(driver, ADVANCE, 0, || "cuplus_advance".into())?;
        let mut arguments = [ptr::from_ref(&advance).cast()];
        // SAFETY: this is the kernel's parameter, and it writes only the generator and the record.
        unsafe {
            launch(
                driver,
                function,
                [1, 1],
                Start::InTurn,
                &mut arguments,
                stream,
            )
        }
    }
}
