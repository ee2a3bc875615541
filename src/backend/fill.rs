//! A random fill, as a back end is given it.

use super::Mark;
use super::layout::Layout;
use crate::abi::cuplus_rng;
use crate::base::element::ElementType;
use crate::distributions::compiled::Arguments;
use crate::distributions::{Family, MAX_PARAMETERS, Parameters, Sampler};

/// What a fill draws.
#[derive(Clone)]
pub struct Values {
    pub family: &'static Family,
    /// A parameter that is an array is 0 here.
    pub arguments: Arguments,
    /// The type of each parameter that is an array. The real ones come first.
    pub arrays: [Option<ElementType>; MAX_PARAMETERS],
    /// `None` if there are arrays, and for vectors.
    pub sampler: Option<&'static Sampler>,
    /// What the sampler prepared.
    pub parameters: Parameters,
    /// As in the sampler's `Needs`.
    pub fold: usize,
}

/// A fill that is checked and not empty.
#[derive(Clone)]
pub struct Fill {
    pub values: Values,
    pub layout: Layout,
    /// The address of the sampler's table, for whoever runs the fill, or 0.
    pub data: usize,
    /// As it was before the call.
    pub rng: cuplus_rng,
    /// If not 0, the address of a generator in device memory. The fill reads it in place of `rng`,
    /// which is all 0, and adds `positions` to its position.
    pub device_rng: usize,
    /// All that the call takes, which for a shard is more than its elements.
    pub positions: u64,
    /// With arrays of parameters: the address of the `Mark` that reports a bad element.
    pub mark: usize,
    pub recording: Recording,
}

/// Whose capture, if any, records a fill. Only one from a generator in device memory can be recorded.
#[derive(Clone, Copy)]
pub enum Recording {
    None,
    /// One that `cuplus_graph_begin` began.
    Ours,
    Callers,
}

/// A move of a generator in device memory.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Advance {
    pub mark: Mark,
    /// The generator's address.
    pub rng: usize,
    /// If this is 0, the position grows by `count`. Otherwise it goes to where `count` values, at
    /// least 1, are to start: up to a multiple of this, or to 0 if the sequence would end among them.
    pub multiple: u64,
    pub count: u64,
    /// If not 0, the address at which `mark` is written if the new position is 0.
    pub record: usize,
}

impl Advance {
    pub fn by(rng: usize, count: u64) -> Self {
        Self {
            rng,
            count,
            ..Default::default()
        }
    }
}

impl Fill {
    /// With no generator, table or mark yet.
    #[inline(always)]
    pub fn new(values: Values, layout: Layout, positions: u64) -> Self {
        Self {
            values,
            layout,
            data: 0,
            rng: cuplus_rng::default(),
            device_rng: 0,
            positions,
            mark: 0,
            recording: Recording::None,
        }
    }

    /// For the element `after` places past a position, unless the rule that it breaks is 0.
    pub fn mark_at(&self, position: u64, after: u32, rule: u32) -> Option<Mark> {
        let (kind, r#type) = (
            self.values.family.distribution.kind,
            self.values.arguments.r#type,
        );
        (rule != 0).then(|| Mark {
            index: position.wrapping_sub(self.rng.position) + u64::from(after),
            source: kind as u32 | (r#type as u32) << 16,
            rule,
        })
    }
}

/// The key of each of Philox's ten rounds, laid out as `cuplus_keys`.
pub fn round_keys(seed: u64) -> [[u32; 2]; 10] {
    let key = |half: u64, step: u32, round: usize| {
        (half as u32).wrapping_add(step.wrapping_mul(round as u32))
    };
    std::array::from_fn(|round| {
        [
            key(seed, 0x9E37_79B9, round),
            key(seed >> 32, 0xBB67_AE85, round),
        ]
    })
}
