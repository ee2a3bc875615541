//! Checks the arguments of `cuplus_choose`, and describes the call for the back ends.

use crate::abi::*;
use crate::backend::choose::{Axis, Choice};
use crate::base::element::ElementType;
use crate::base::error::{Result, fail};
use crate::base::float_mode;
use crate::random::array::{Array, PerAxis, zeros};
use crate::random::{Extent, Plan, array_fill};

const LONGEST_ROW: usize = 1 << 31;
const LARGEST_POPULATION: i64 = 1 << 62;

/// Arrays and options that suit each other. Nothing is known yet about the arrays' memory.
pub struct Request {
    pub dst: Array,
    pub weights: Option<Array>,
    /// `None` if there are no indices to choose.
    pub choice: Option<Choice>,
}

impl Request {
    pub fn new(dst: Array, weights: Option<Array>, options: cuplus_choose_options) -> Result<Self> {
        // The temperature is compared and divided, which the caller's mode must not affect.
        let choice = float_mode::with_default(|| {
            check_options(&options, weights.is_some())?;
            describe(&dst, weights.as_ref(), &options)
        })?;
        Ok(Self {
            dst,
            weights,
            choice,
        })
    }

    /// The fill that gives these indices, if they are independent ones from equal weights.
    pub fn as_fill(&self) -> Result<Option<(Extent, Plan)>> {
        let is_fill = |it: &Choice| it.weights == 0 && it.method == CUPLUS_CHOOSE_INDEPENDENT;
        let integers = |choice: Choice| cuplus_distribution {
            kind: CUPLUS_DIST_INTEGER,
            r#type: self.dst.r#type as cuplus_type,
            integer: [choice.first, choice.first + (choice.n as i64 - 1)],
            ..Default::default()
        };
        (self.choice.filter(is_fill))
            .map(|choice| array_fill::plain(&self.dst, &integers(choice)))
            .transpose()
    }

    /// Each array, with its name in messages.
    pub fn arrays(&self) -> impl Iterator<Item = (&'static str, &Array)> {
        let weights = self.weights.as_ref().map(|it| ("the weights", it));
        [("the destination", &self.dst)].into_iter().chain(weights)
    }
}

fn check_options(options: &cuplus_choose_options, has_weights: bool) -> Result {
    let &cuplus_choose_options {
        method,
        logits,
        temperature,
        population,
        first,
        spare,
    } = options;
    if !(CUPLUS_CHOOSE_INDEPENDENT..=CUPLUS_CHOOSE_STRATIFIED).contains(&method) {
        fail!(
            INVALID_ARGUMENT,
            "the method is {method}, and must be a CUPLUS_CHOOSE_ number"
        );
    }
    if spare != [0; 3] {
        fail!(INVALID_ARGUMENT, "the options' spare fields must be 0");
    }
    match logits {
        0 if temperature != 0.0 => fail!(
            INVALID_ARGUMENT,
            "the temperature is {temperature:?}, and must be 0 unless logits is 1"
        ),
        1 if !has_weights => fail!(INVALID_ARGUMENT, "logits is 1, and the weights are NULL"),
        1 if !(temperature > 0.0 && temperature.is_finite()) => fail!(
            INVALID_ARGUMENT,
            "the temperature is {temperature:?}, and with logits must be finite and above 0; 1 leaves them as they are"
        ),
        0 | 1 => {}
        _ => fail!(INVALID_ARGUMENT, "logits is {logits}, and must be 0 or 1"),
    }
    if has_weights && population != 0 {
        fail!(
            INVALID_ARGUMENT,
            "the population is {population}, and must be 0 where there are weights"
        );
    }
    if !(0..=LARGEST_POPULATION).contains(&population) {
        fail!(
            INVALID_ARGUMENT,
            "the population is {population}, and must be from 1 to 2^62"
        );
    }
    // An index of -1 would look like a mark.
    if first < 0 {
        fail!(
            INVALID_ARGUMENT,
            "first is {first}, and must not be negative"
        );
    }
    Ok(())
}

fn describe(
    dst: &Array,
    weights: Option<&Array>,
    options: &cuplus_choose_options,
) -> Result<Option<Choice>> {
    let Some((&k, leading)) = dst.shape.split_last() else {
        fail!(
            INVALID_ARGUMENT,
            "the destination has the rank 0, and needs a last axis for a row's indices"
        );
    };
    dst.check_distinct_elements()?;
    let (n, strides) = match weights {
        Some(weights) => broadcast(weights, leading, dst)?,
        None => (options.population as usize, zeros(dst.shape.len())),
    };
    if dst.elements() == 0 {
        return Ok(None);
    }
    if n == 0 {
        let cause = weights.map_or(
            "the weights are NULL and the population is 0",
            |_| "the rows of weights are empty",
        );
        fail!(INVALID_ARGUMENT, "there is nothing to choose from: {cause}");
    }
    let (first, bits) = (options.first, 8 * dst.r#type.bytes());
    if first as u64 + (n as u64 - 1) >= 1 << (bits - 1) {
        fail!(
            INVALID_ARGUMENT,
            "{n} indices that count from {first} do not fit in I{bits}"
        );
    }
    if options.method == CUPLUS_CHOOSE_DISTINCT && k > n {
        fail!(
            INVALID_ARGUMENT,
            "{k} distinct indices cannot be chosen from {n}"
        );
    }

    let (mut repeats, mut rows) = leading_axes(dst, &strides);
    let [repeat_count, row_count] =
        [&repeats, &rows].map(|axes| axes.iter().map(|axis| axis.length).product());
    let [outer_repeat, outer_row] = [repeats.pop(), rows.pop()].map(Option::unwrap_or_default);
    let mut inner = repeats.iter().chain(&rows).copied();
    let r#type = weights.map_or(ElementType::F32, |weights| weights.r#type);
    Ok(Some(Choice {
        stratum: (u128::MAX / k as u128).wrapping_add(1),
        weights: weights.map_or(0, |weights| weights.address),
        dst: dst.address,
        n,
        k,
        first,
        weights_step: strides[leading.len()],
        dst_step: dst.strides[leading.len()],
        rows: row_count,
        repeats: repeat_count,
        readable_start: weights.map_or(0, |weights| weights.span.start),
        readable_end: weights.map_or(0, |weights| weights.span.end),
        // At this limit no score overflows. Adding 0 turns -0 into +0.
        temperature: options.temperature.min(2f64.powi(900)) + 0.0,
        log2_factor: log2_factor(options, r#type),
        rng: cuplus_rng::default(),
        method: options.method,
        r#type,
        index_bytes: dst.r#type.bytes() as u32,
        repeat_rank: repeats.len() as u32,
        rank: (repeats.len() + rows.len()) as u32,
        outer_repeat,
        outer_row,
        inner: std::array::from_fn(|_| inner.next().unwrap_or_default()),
    }))
}

/// The length of a row of weights, and their strides along the destination's axes.
fn broadcast(weights: &Array, leading: &[usize], dst: &Array) -> Result<(usize, PerAxis<isize>)> {
    let Some(&n) = weights.shape.last() else {
        fail!(
            INVALID_ARGUMENT,
            "the weights have the rank 0, and need a last axis to choose along"
        );
    };
    if n > LONGEST_ROW {
        fail!(
            INVALID_ARGUMENT,
            "a row has {n} weights, and may have at most 2^31"
        );
    }
    let shape: PerAxis<_> = leading.iter().copied().chain([n]).collect();
    let strides = weights.strides_for("the array of weights", &shape)?;
    if dst.shares_memory(weights) {
        fail!(INVALID_ARGUMENT, "the destination overlaps the weights");
    }
    Ok((n, strides))
}

/// The axes along which the weights repeat, and those along which they change. Each list has its
/// innermost first, and neighbours that act as one axis are joined, which saves divisions.
fn leading_axes(dst: &Array, weights_strides: &[isize]) -> (PerAxis<Axis>, PerAxis<Axis>) {
    let (mut repeats, mut rows) = (PerAxis::<Axis>::new(), PerAxis::new());
    let last = dst.shape.len() - 1;
    let mut positions = dst.shape[last] as u64;
    for index in (0..last).rev().filter(|&index| dst.shape[index] > 1) {
        let axis = Axis {
            length: dst.shape[index],
            weights: weights_strides[index],
            dst: dst.strides[index],
            positions,
        };
        positions *= axis.length as u64;
        let list = if axis.weights == 0 {
            &mut repeats
        } else {
            &mut rows
        };
        match list.last_mut() {
            Some(inner) if continues(inner, &axis) => inner.length *= axis.length,
            _ => list.push(axis),
        }
    }
    (repeats, rows)
}

fn continues(inner: &Axis, outer: &Axis) -> bool {
    let length = inner.length as isize;
    inner.weights.checked_mul(length) == Some(outer.weights)
        && inner.dst.checked_mul(length) == Some(outer.dst)
        && inner.positions * length as u64 == outer.positions
}

/// Kept positive and finite in the type of the arithmetic, so that no product with it is NaN.
fn log2_factor(options: &cuplus_choose_options, r#type: ElementType) -> f64 {
    let factor = std::f64::consts::LOG2_E / options.temperature;
    match r#type {
        _ if options.logits == 0 => 0.0,
        ElementType::F64 => factor.min(f64::MAX),
        _ => (factor as f32).clamp(f32::from_bits(1), f32::MAX).into(),
    }
}
