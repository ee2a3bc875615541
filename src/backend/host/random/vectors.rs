//! Fills whose values are vectors, one for each row.

use super::buffered;
use super::choice::InstructionSet;
use super::segments::Segments;
use crate::abi::cuplus_rng;
use crate::backend::Mark;
use crate::backend::fill::Fill;
use crate::distributions::compiled::VectorRun;

/// Gives the first vector that was bad, if there is one.
///
/// # Safety
/// As for `super::write`. The elements must be whole rows, and the floating-point mode the default.
pub unsafe fn write(fill: &Fill, set: InstructionSet, start: usize, count: usize) -> Option<Mark> {
    let (values, row) = (&fill.values, fill.layout.row());
    let make = values
        .family
        .compiled(set.scalar_place())
        .make_vector
        .expect("it makes vectors");
    let [real, integer, ..] = values.arrays;
    let types = [Some(values.arguments.r#type), real, integer];
    let mut mark = None;
    if values.family.methods > 0 {
        let elements = Fill {
            layout: fill.layout.joined(values.arguments.r#type.bytes()),
            ..fill.clone()
        };
        // SAFETY: the caller's promises, and these are the same elements.
        mark = unsafe { buffered::write(&elements, set, Segments::new(&elements, start, count)) };
    }
    let mut segments = Segments::new(fill, start, count);
    while let Some(first) = segments.next(row.length) {
        // A row in which a generator in device memory wraps comes as two segments.
        segments.next(row.length - first.count);
        let mut run = VectorRun {
            addresses: std::array::from_fn(|a| first.addresses[a]),
            strides: std::array::from_fn(|a| row.strides[a]),
            types: types.map(|it| it.map_or(0, |it| it as u32)),
            length: row.length as u32,
            arguments: &values.arguments,
            rng: cuplus_rng {
                position: first.position,
                ..fill.rng
            },
            marked: 0,
            rule: 0,
        };
        // SAFETY: these are one row of each of the arrays vouched for, and it tests the parameters.
        unsafe { make(&mut run) };
        mark = mark.or(fill.mark_at(first.position, run.marked, run.rule));
    }
    mark
}
