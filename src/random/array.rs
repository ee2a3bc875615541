//! Reads and checks a caller's `cuplus_array`.

use crate::abi::cuplus_array;
use crate::base::element::ElementType;
use crate::base::error::{Result, error, fail};
use arrayvec::ArrayVec;
use std::ops::Range;

pub const MAX_RANK: usize = 8;

/// One value for each axis, the outermost first. A fill's layout may add an axis to its array's.
pub type PerAxis<T> = ArrayVec<T, { MAX_RANK + 1 }>;

#[inline]
pub fn zeros<T: Copy + Default>(rank: usize) -> PerAxis<T> {
    let mut zeros = PerAxis::from([T::default(); MAX_RANK + 1]);
    zeros.truncate(rank);
    zeros
}

/// An array whose size and addresses do not overflow, and whose elements are aligned. Nothing is
/// known yet about the memory behind it.
#[derive(Clone, Debug)]
pub struct Array {
    /// Of the element whose indices are all 0.
    pub address: usize,
    pub r#type: ElementType,
    pub shape: PerAxis<usize>,
    /// In bytes. 0 for an axis of length 1, and for all axes of an empty array.
    pub strides: PerAxis<isize>,
    /// From the lowest byte to past the highest. Empty if there are no elements.
    pub span: Range<usize>,
}

/// Copies the `rank` numbers at `list`, which may be NULL only if there are none.
///
/// # Safety
/// `list` must be NULL, or have that many readable numbers.
#[inline]
pub unsafe fn read_list(what: &str, list: *const i64, rank: usize) -> Result<PerAxis<i64>> {
    if list.is_null() && rank > 0 {
        fail!(INVALID_ARGUMENT, "{what} is NULL, and the rank is {rank}");
    }
    // SAFETY: the caller's promise.
    let number = |axis| unsafe { list.add(axis).read_unaligned() };
    Ok((0..rank).map(number).collect())
}

impl Array {
    /// `what` names the array in messages, and `types` are those that it may have.
    ///
    /// # Safety
    /// `array` must be NULL or readable, and so must its shape and strides.
    pub unsafe fn read(
        what: &str,
        array: *const cuplus_array,
        types: &[ElementType],
    ) -> Result<Self> {
        if array.is_null() {
            fail!(INVALID_ARGUMENT, "{what} is NULL");
        }
        // SAFETY: the caller's promise, and it is not NULL.
        unsafe { Self::from_fields(array.read_unaligned(), types) }
            .map_err(|cause| cause.about(format_args!("{what}")))
    }

    /// # Safety
    /// The shape and the strides must be NULL or readable.
    unsafe fn from_fields(array: cuplus_array, types: &[ElementType]) -> Result<Self> {
        let (r#type, rank) = (
            ElementType::among(array.r#type, types)?,
            array.rank as usize,
        );
        if rank > MAX_RANK {
            let rank = array.rank;
            fail!(
                INVALID_ARGUMENT,
                "the rank is {rank}, and must be from 0 to {MAX_RANK}"
            );
        }
        // SAFETY: the caller's promise.
        let shape = unsafe { read_list("the shape", array.shape, rank)? };
        if shape.iter().any(|&length| length < 0) {
            fail!(
                INVALID_ARGUMENT,
                "the shape {shape:?} has a negative length"
            );
        }
        let given = (!array.strides.is_null())
            // SAFETY: the caller's promise.
            .then(|| unsafe { read_list("the strides", array.strides, rank) })
            .transpose()?;
        let address = array.data as usize;
        let mut checked = Self {
            address,
            r#type,
            shape: shape.iter().map(|&length| length as usize).collect(),
            strides: zeros(rank),
            span: address..address,
        };
        if shape.contains(&0) {
            return Ok(checked);
        }
        if address == 0 {
            fail!(INVALID_ARGUMENT, "its data is NULL");
        }
        if !address.is_multiple_of(r#type.bytes()) {
            fail!(
                INVALID_ARGUMENT,
                "{address:#x} is not aligned to the {} bytes of its elements",
                r#type.bytes()
            );
        }
        checked.lay_out(given.as_deref()).ok_or_else(|| {
            error!(
                INVALID_ARGUMENT,
                "with the shape {shape:?}, its size or its addresses overflow"
            )
        })?;
        Ok(checked)
    }

    /// Sets the strides and the span of an array that is not empty. `None` on an overflow.
    fn lay_out(&mut self, strides: Option<&[i64]>) -> Option<()> {
        let bytes = self.r#type.bytes();
        let (mut low, mut high) = (self.address, self.address.checked_add(bytes)?);
        let mut elements = 1isize;
        for (axis, &length) in self.shape.iter().enumerate().rev() {
            if length > 1 {
                let stride = strides.map_or(elements, |given| given[axis] as isize);
                self.strides[axis] = stride.checked_mul(bytes as isize)?;
                let reach = self.strides[axis].checked_mul(length as isize - 1)?;
                low = low.checked_add_signed(reach.min(0))?;
                high = high.checked_add_signed(reach.max(0))?;
            }
            elements = elements.checked_mul(length as isize)?;
        }
        self.span = low..high;
        isize::try_from(high).ok().map(drop)
    }

    pub fn elements(&self) -> usize {
        if self.span.is_empty() {
            0
        } else {
            self.shape.iter().product()
        }
    }

    /// The size of the stride and the last index of each axis that is longer than 1.
    fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        let axes = self.strides.iter().zip(&self.shape);
        axes.filter(|&(_, &length)| length > 1)
            .map(|(stride, length)| (stride.unsigned_abs(), length - 1))
    }

    /// For a destination. Fails unless each stride passes all that the smaller ones span, as it
    /// does in any slice or transpose of an ordinary array.
    pub fn check_distinct_elements(&self) -> Result {
        let mut steps: PerAxis<_> = self.steps().collect();
        steps.sort_unstable();
        let mut spanned = self.r#type.bytes();
        for (stride, last) in steps {
            if stride < spanned && !self.span.is_empty() {
                fail!(
                    INVALID_ARGUMENT,
                    "with its strides, the destination's elements overlap or its axes interleave"
                );
            }
            spanned += stride * last;
        }
        Ok(())
    }

    /// Its strides in bytes when it is broadcast to `shape`, by NumPy's rule: the last axes are
    /// matched, and one that is missing or has the length 1 is repeated.
    #[inline]
    pub fn strides_for(&self, what: &str, shape: &[usize]) -> Result<PerAxis<isize>> {
        let mut pairs = self.shape.iter().rev().zip(shape.iter().rev());
        if self.shape.len() > shape.len() || pairs.any(|(&own, &to)| own != 1 && own != to) {
            fail!(
                INVALID_ARGUMENT,
                "{what} has the shape {:?}, which does not broadcast to {shape:?}",
                self.shape
            );
        }
        let mut strides = zeros(shape.len() - self.shape.len());
        strides.extend(self.strides.iter().copied());
        Ok(strides)
    }

    /// Whether a byte lies in an element of both. Two columns of one matrix share none. Where the
    /// strides make that very hard to tell, the answer is yes.
    pub fn shares_memory(&self, other: &Self) -> bool {
        if self.span.start.max(other.span.start) >= self.span.end.min(other.span.end) {
            return false;
        }
        // Going up from this one's lowest byte and down from the other's highest, can they meet?
        let within_elements = (1, self.r#type.bytes() + other.r#type.bytes() - 2);
        let mut steps: Vec<_> = self.steps().chain(other.steps()).collect();
        steps.retain(|&(stride, _)| stride > 0);
        steps.push(within_elements);
        steps.sort_unstable();
        // A stride that a smaller one reaches without a gap adds only to that one's range.
        steps.dedup_by(|&mut (stride, last), (smaller, its_last)| {
            let joins = stride % *smaller == 0 && stride / *smaller <= *its_last + 1;
            *its_last += if joins { stride / *smaller * last } else { 0 };
            joins
        });
        let mut patience = 10_000;
        is_sum(other.span.end - 1 - self.span.start, &steps, &mut patience)
    }
}

/// Whether `total` is a sum of the strides, each taken at most its number of times. They are in
/// rising order. Also true once `patience` calls have not told.
fn is_sum(total: usize, steps: &[(usize, usize)], patience: &mut u32) -> bool {
    let Some((&(stride, last), smaller)) = steps.split_last() else {
        return total == 0;
    };
    *patience = patience.saturating_sub(1);
    let rest: usize = smaller.iter().map(|(stride, last)| stride * last).sum();
    let mut counts = total.saturating_sub(rest).div_ceil(stride)..=last.min(total / stride);
    *patience == 0 || counts.any(|count| is_sum(total - count * stride, smaller, patience))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn random_array(rng: &mut fastrand::Rng) -> Array {
        let r#type = *rng.choice(ElementType::ALL).unwrap();
        let shape: Vec<_> = (0..rng.usize(..4)).map(|_| rng.i64(1..5)).collect();
        let strides: Vec<_> = shape.iter().map(|_| rng.i64(-9..10)).collect();
        let array = cuplus_array {
            data: (4096 + rng.usize(..16) * r#type.bytes()) as _,
            r#type: r#type as _,
            rank: shape.len() as _,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
        };
        // SAFETY: both lists are alive, and as long as the rank.
        unsafe { Array::read("it", &array, ElementType::ALL) }.unwrap()
    }

    fn bytes_of(array: &Array) -> BTreeSet<isize> {
        let first = array.address as isize;
        let mut bytes: BTreeSet<_> = (first..first + array.r#type.bytes() as isize).collect();
        for (&length, &stride) in array.shape.iter().zip(&array.strides) {
            let along = |&byte: &isize| (0..length as isize).map(move |i| byte + i * stride);
            bytes = bytes.iter().flat_map(along).collect();
        }
        bytes
    }

    #[test]
    fn spans_and_overlaps_are_those_of_the_elements_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (a, b) = (random_array(&mut rng), random_array(&mut rng));
            let (in_a, in_b) = (bytes_of(&a), bytes_of(&b));
            assert_eq!(a.span.start as isize, *in_a.first().unwrap());
            assert_eq!(a.span.end as isize, in_a.last().unwrap() + 1);
            assert_eq!(a.shares_memory(&b), !in_a.is_disjoint(&in_b), "{a:?} {b:?}");
            if a.check_distinct_elements().is_ok() {
                assert_eq!(in_a.len(), a.elements() * a.r#type.bytes(), "{a:?}");
            }
        }
    }
}
