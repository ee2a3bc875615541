//! Checks the arguments of `cuplus_fill_array`.

use super::Plan;
use super::array::{Array, PerAxis, read_list, zeros};
use super::layout::{Extent, Span};
use crate::abi::{cuplus_array, cuplus_distribution, cuplus_fill_options};
use crate::backend::layout::{ARRAYS, Axis, Layout};
use crate::base::element::ElementType;
use crate::base::error::{Result, error, fail};
use crate::distributions::{Distribution, MAX_PARAMETERS, Parameter};

/// # Safety
/// `dst` must be NULL or readable, and so must all that it and the options point to but the elements.
pub unsafe fn check(
    dst: *const cuplus_array,
    given: &cuplus_distribution,
    options: &cuplus_fill_options,
) -> Result<(Extent, Plan)> {
    let distribution = Distribution::of(given.kind)?;
    // SAFETY: the caller's promise.
    let dst = unsafe { Array::read("the destination", dst, ElementType::ALL)? };
    dst.check_distinct_elements()?;
    if options.spare != [0; 4] {
        fail!(INVALID_ARGUMENT, "the options' spare fields must be 0");
    }
    // SAFETY: the caller's promise.
    let shard = unsafe { Shard::read(&dst.shape, options)? };
    let mut arrays = Arrays::of(&dst);
    let about =
        |cause: crate::base::error::Error| cause.about(format_args!("{}", distribution.title));
    // SAFETY: the caller's promise.
    unsafe { arrays.add_parameters(distribution, given, options) }.map_err(about)?;
    if distribution.is_vector {
        arrays.check_vectors(&shard).map_err(about)?;
    }
    let plan = if distribution.is_vector || arrays.types.iter().any(Option::is_some) {
        Plan::varying(distribution, given, arrays.types).map_err(about)?
    } else {
        Plan::of(given)?
    };
    let r#type = plan.values.arguments.r#type;
    if dst.r#type != r#type {
        fail!(
            INVALID_ARGUMENT,
            "the destination's type is {}, and the distribution's is {type}",
            dst.r#type
        );
    }
    Ok((arrays.extent(&shard, distribution.is_vector), plan))
}

/// A whole fill with fixed parameters. The destination's elements are distinct, and of `given`'s type.
pub fn plain(dst: &Array, given: &cuplus_distribution) -> Result<(Extent, Plan)> {
    // SAFETY: these options point to nothing.
    let shard = unsafe { Shard::read(&dst.shape, &cuplus_fill_options::default())? };
    Ok((Arrays::of(dst).extent(&shard, false), Plan::of(given)?))
}

/// Where the destination lies in the whole array that the sequence is laid over.
struct Shard {
    /// The row-major index of its first element, and what a step along each axis adds to that.
    first: u64,
    steps: PerAxis<u64>,
    /// The length of the whole's last axis.
    last_length: i64,
    /// The whole's elements.
    positions: u64,
}

impl Shard {
    /// # Safety
    /// `whole` and `start` must be NULL, or have a number for each axis.
    unsafe fn read(shape: &[usize], options: &cuplus_fill_options) -> Result<Self> {
        let rank = shape.len();
        if options.whole.is_null() && !options.start.is_null() {
            fail!(
                INVALID_ARGUMENT,
                "the options have a start, and no whole for it to lie in"
            );
        }
        let list = |given: *const i64, default: PerAxis<i64>| match given.is_null() {
            true => Ok(default),
            // SAFETY: the caller's promise.
            false => unsafe { read_list("a list", given, rank) },
        };
        let whole = list(
            options.whole,
            shape.iter().map(|&length| length as i64).collect(),
        )?;
        let start = list(options.start, zeros(rank))?;
        let is_inside = |k: usize| {
            start[k] >= 0 && whole[k] >= start[k] && (whole[k] - start[k]) as usize >= shape[k]
        };
        if !(0..rank).all(is_inside) {
            fail!(
                INVALID_ARGUMENT,
                "from the start {start:?}, a destination of the shape {shape:?} does not lie in a whole of {whole:?}"
            );
        }
        let mut shard = Self {
            first: 0,
            steps: zeros(rank),
            last_length: whole.last().copied().unwrap_or(1),
            positions: u64::from(!whole.contains(&0)),
        };
        for k in (0..rank).rev() {
            shard.steps[k] = shard.positions;
            shard.positions = (shard.positions.checked_mul(whole[k] as u64)).ok_or_else(|| {
                error!(
                    INVALID_ARGUMENT,
                    "a whole of {whole:?} would pass the end of the sequence"
                )
            })?;
            // Only an empty shard can start at the end, and its index is not used.
            shard.first = shard.first.wrapping_add(start[k] as u64 * shard.steps[k]);
        }
        Ok(shard)
    }
}

/// The destination and the parameters, broadcast to one shape.
struct Arrays<'a> {
    dst: &'a Array,
    types: [Option<ElementType>; MAX_PARAMETERS],
    addresses: [usize; ARRAYS],
    strides: PerAxis<[isize; ARRAYS]>,
    spans: Vec<Span>,
}

impl<'a> Arrays<'a> {
    fn of(dst: &'a Array) -> Self {
        let mut spans = Vec::with_capacity(ARRAYS);
        spans.push(Span {
            name: None,
            bytes: dst.span.clone(),
        });
        Self {
            dst,
            types: [None; MAX_PARAMETERS],
            addresses: [dst.address, 0, 0, 0, 0],
            strides: dst.strides.iter().map(|&it| [it, 0, 0, 0, 0]).collect(),
            spans,
        }
    }

    /// # Safety
    /// As for `check`.
    unsafe fn add_parameters(
        &mut self,
        distribution: &Distribution,
        given: &cuplus_distribution,
        options: &cuplus_fill_options,
    ) -> Result {
        let fields = [
            ("real", &options.real[..], ElementType::FLOATS),
            ("integer", &options.integer[..], ElementType::INDICES),
        ];
        for (field, pointers, types) in fields {
            let is_integer = types == ElementType::INDICES;
            for (index, &pointer) in pointers.iter().enumerate().filter(|(_, it)| !it.is_null()) {
                let mut parameters = distribution.parameters.iter();
                let Some(parameter) =
                    parameters.find(|it| (it.is_integer, it.index) == (is_integer, index))
                else {
                    fail!(
                        INVALID_ARGUMENT,
                        "the options' {field}[{index}] is not one of its parameters, and must be NULL"
                    );
                };
                if if is_integer {
                    given.integer[index] != 0
                } else {
                    given.real[index] != 0.0
                } {
                    fail!(
                        INVALID_ARGUMENT,
                        "{} is an array, so the distribution's own {field}[{index}] must be 0",
                        parameter.name
                    );
                }
                // SAFETY: the caller's promise.
                let array = unsafe { Array::read(parameter.name, pointer, types)? };
                self.add(parameter, distribution.place_of(parameter), &array)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, parameter: &Parameter, place: usize, array: &Array) -> Result {
        let (dst, name) = (self.dst, parameter.name);
        let strides = array.strides_for(name, &dst.shape)?;
        let is_in_place = (array.address, &strides, array.r#type.bytes())
            == (dst.address, &dst.strides, dst.r#type.bytes());
        if !is_in_place && array.shares_memory(dst) {
            fail!(
                INVALID_ARGUMENT,
                "{name} overlaps the destination, which it may only by being the very same elements"
            );
        }
        (self.types[place], self.addresses[1 + place]) = (Some(array.r#type), array.address);
        for (all, stride) in self.strides.iter_mut().zip(strides) {
            all[1 + place] = stride;
        }
        self.spans.push(Span {
            name: Some(name),
            bytes: array.span.clone(),
        });
        Ok(())
    }

    /// For a distribution whose real parameter varies along the last axis, and whose integer one does not.
    fn check_vectors(&self, shard: &Shard) -> Result {
        const LONGEST: usize = 1 << 30;
        let (Some(&length), Some(strides)) = (self.dst.shape.last(), self.strides.last()) else {
            fail!(
                INVALID_ARGUMENT,
                "its values lie along the last axis, and the destination has none"
            );
        };
        if length > LONGEST || length as i64 != shard.last_length {
            fail!(
                INVALID_ARGUMENT,
                "the last axis has {length} elements, and must be whole vectors of at most 2^30"
            );
        }
        if strides[2] != 0 {
            fail!(
                INVALID_ARGUMENT,
                "an array of trials must have a last axis of 1"
            );
        }
        if self.dst.r#type == ElementType::I32 || self.dst.r#type == ElementType::I64 {
            // Counts wait in the destination while the weights are still being read.
            if self.addresses[1..].contains(&self.dst.address) && !self.dst.span.is_empty() {
                fail!(
                    INVALID_ARGUMENT,
                    "its parameters must not be the destination"
                );
            }
        }
        Ok(())
    }

    fn extent(self, shard: &Shard, is_vector: bool) -> Extent {
        if self.dst.span.is_empty() {
            return Extent::empty(shard.positions);
        }
        let axes = self.strides.iter().enumerate().map(|(k, &strides)| Axis {
            length: self.dst.shape[k],
            step: shard.steps[k],
            strides,
        });
        let layout = match is_vector {
            true => Layout::of_vectors(shard.first, self.addresses, axes),
            false => Layout::new(shard.first, self.addresses, axes, self.dst.r#type.bytes()),
        };
        Extent {
            layout: Some(layout),
            spans: self.spans.into(),
            positions: shard.positions,
        }
    }
}
