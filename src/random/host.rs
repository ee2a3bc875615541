//! Fills of host memory, which work whether or not the library has started.

use super::generator::Generator;
use super::layout::Extent;
use super::{Plan, marks};
use crate::abi::{cuplus_distribution, cuplus_rng};
use crate::backend::Mark;
use crate::backend::fill::Fill;
use crate::backend::host::random::Cpu;
use crate::base::config::Config;
use crate::base::error::Result;
use crate::base::fork::PerProcess;
use crate::base::os;
use crate::base::workers::Workers;
use crate::device::runtime;
use crate::memory;

/// Up to here, drawing the values one by one is quicker than setting a fill up.
const FEW: usize = 10;

static CPU: PerProcess<(Cpu, u64)> = PerProcess::new();

/// With the seed of the process-wide generator.
#[inline]
pub fn cpu() -> Result<&'static (Cpu, u64)> {
    CPU.get(|| {
        let _uncancellable = os::Uncancellable::new();
        runtime::silence_panics();
        let config = Config::from_environment()?;
        let workers = Workers::shared(config.threads)?;
        Ok((Cpu::new(config.simd, workers)?, config.seed))
    })
}

/// Fills on this thread and the workers. A marked element makes the inner result an error, and leaves
/// the fill complete and the generator advanced.
///
/// # Safety
/// The destination's elements must be writable, and those of the parameters readable.
pub unsafe fn fill(extent: Extent, plan: Plan, rng: Option<&mut cuplus_rng>) -> Result<Result> {
    let (cpu, seed) = cpu()?;
    let generator = Generator::new(rng, *seed, extent.positions)?;
    let Some(layout) = extent.layout else {
        return generator.draw(|_| Ok(())).map(Ok);
    };
    for span in &extent.spans {
        let name = span.name.unwrap_or("the destination");
        memory::check_for_cpu(name, span.bytes.start, span.bytes.len())?;
    }
    let mut mark: Option<Mark> = None;
    generator.draw(|rng| {
        plan.unit
            .map_or(Ok(()), |unit| unit.check_layout(rng.position, &layout))?;
        let mut fill = Fill::new(plan.values, layout, extent.positions);
        fill.rng = rng;
        fill.data = plan.table.as_ref().map_or(0, |table| table.on_host());
        // SAFETY: the caller's promise, and the plan keeps its table.
        mark = unsafe { cpu.fill(&fill) };
        Ok(())
    })?;
    Ok(mark.map_or(Ok(()), |mark| Err(marks::error(mark))))
}

/// Draws up to `FEW` values as the header would. It is false, and changes nothing, for a distribution
/// that has no draws and for any call that is in doubt. `fill` then serves it, or says what is wrong.
/// This neither panics nor waits, so it needs none of the usual guards of an export.
///
/// # Safety
/// Each pointer must be NULL or valid. No other call may be using `rng`.
#[inline]
pub unsafe fn draw_few(
    dst: usize,
    count: usize,
    given: *const cuplus_distribution,
    rng: *mut cuplus_rng,
) -> bool {
    if !(1..=FEW).contains(&count) || given.is_null() {
        return false;
    }
    // SAFETY: the caller's promise, and the struct starts with these two.
    let [kind, r#type] = unsafe { given.cast::<[i32; 2]>().read_unaligned() };
    let draw = CPU.existing().and_then(|it| it.0.draw_few(kind, r#type));
    memory::are_plainly_host([dst, rng as usize])
        // SAFETY: the caller's promise. Both lie in host memory, and the type is one of the family's.
        && draw.is_some_and(|draw| unsafe { draw(dst, count, given, rng) })
}
