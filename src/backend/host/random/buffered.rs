//! Fills that go through buffers: those with arrays of parameters, with gaps between their elements, or
//! of a narrower type than their values are made in.

use super::choice::InstructionSet;
use super::convert::{Strided, convert};
use super::segments::{Segment, Segments};
use crate::abi::cuplus_rng;
use crate::backend::Mark;
use crate::backend::fill::Fill;
use crate::base::element::ElementType;
use crate::distributions::MAX_PARAMETERS;
use crate::distributions::compiled::{CHUNK, VaryingRun};
use smallvec::SmallVec;

/// Room for a chunk of elements of any type.
#[repr(C, align(64))]
struct Buffer([u64; CHUNK]);

impl Buffer {
    /// Its elements from number `first` on.
    fn from(&mut self, first: usize, r#type: ElementType) -> Strided {
        Strided {
            address: self.0.as_mut_ptr() as usize + first * r#type.bytes(),
            stride: r#type.bytes() as isize,
            r#type,
        }
    }
}

/// Gives the first element whose parameters were bad, if there is one.
///
/// # Safety
/// As for `super::write`, and the floating-point mode must be the default.
pub unsafe fn write(fill: &Fill, set: InstructionSet, mut segments: Segments) -> Option<Mark> {
    let (values, strides) = (&fill.values, fill.layout.row().strides);
    let (family, arguments) = (values.family.compiled(set.place()), &values.arguments);
    let scalar = values.family.compiled(set.scalar_place());
    let array = |a: usize, r#type, part: &Segment| Strided {
        address: part.addresses[a],
        stride: strides[a],
        r#type,
    };

    // A buffer for each parameter, the real ones first. Those that are fixed are written once.
    let declared = values.family.distribution.parameters;
    let reals = declared.iter().filter(|it| !it.is_integer).count();
    let own_type = |k| {
        if k < reals {
            family.real_type
        } else {
            ElementType::I64
        }
    };
    let mut parameters = [const { Buffer([0; CHUNK]) }; MAX_PARAMETERS];
    for k in (0..declared.len()).filter(|&k| values.sampler.is_none() && values.arrays[k].is_none())
    {
        let (address, r#type) = match k.checked_sub(reals) {
            None => (&raw const arguments.real[k] as usize, ElementType::F64),
            Some(index) => (
                &raw const arguments.integer[index] as usize,
                ElementType::I64,
            ),
        };
        let fixed = Strided {
            address,
            stride: 0,
            r#type,
        };
        // SAFETY: the buffer holds a chunk, and the argument is repeated.
        unsafe { convert(set, parameters[k].from(0, own_type(k)), fixed, CHUNK) };
    }

    let made_type = values
        .sampler
        .map_or(family.value_type, |it| it.compiled(0).writes);
    let (mut made, mut mark) = (Buffer([0; CHUNK]), None);
    let mut parts = SmallVec::<[(usize, Segment); 8]>::new();
    loop {
        // A chunk is as many segments as follow each other in the sequence.
        let (position, mut count) = (segments.position(), 0);
        while position.checked_add(count as u64) == Some(segments.position())
            && let Some(part) = segments.next(CHUNK - count)
        {
            for (k, r#type) in values
                .arrays
                .iter()
                .enumerate()
                .filter_map(|(k, it)| Some((k, (*it)?)))
            {
                let to = parameters[k].from(count, own_type(k));
                // SAFETY: the segment lies in the array, and fits the rest of the buffer.
                unsafe { convert(set, to, array(1 + k, r#type, &part), part.count) };
            }
            parts.push((count, part));
            count += part.count;
        }
        if count == 0 {
            return mark;
        }

        let dst = made.from(0, made_type).address;
        if let Some(sampler) = values.sampler {
            // SAFETY: the caller's promises, and the buffer has the room.
            unsafe { super::generate(fill, sampler, set, dst, position, count) };
        } else {
            let mut run = VaryingRun {
                dst,
                parameters: parameters.each_ref().map(|it| it.0.as_ptr() as usize),
                count: count as u32,
                r#type: arguments.r#type,
                rng: cuplus_rng {
                    position,
                    ..fill.rng
                },
                philox: set.philox(),
                finish: scalar.finish.expect("it takes arrays"),
                marked: 0,
                rule: 0,
            };
            // SAFETY: all buffers hold a chunk of the family's own types, and it tests the parameters.
            unsafe { family.vary.expect("it takes arrays")(&mut run) };
            mark = mark.or(fill.mark_at(position, run.marked, run.rule));
        }
        for (first, part) in parts.drain(..) {
            let to = array(0, arguments.r#type, &part);
            // SAFETY: the segment lies in the destination, and the buffer has its values.
            unsafe { convert(set, to, made.from(first, made_type), part.count) };
        }
    }
}
