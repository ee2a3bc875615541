//! The part of the workload that chooses indices.

use super::run::{Result, Run, step};
use super::workload::expect;
use crate::harness::arrays::{array, bytes_of, method};
use crate::harness::*;
use std::ffi::c_void;

/// `buffer` is device memory of the stream's context. Both methods take scratch memory.
pub fn choose(run: &mut Run, buffer: *mut c_void, stream: cuplus_stream) -> Result {
    let mut weights = [3.0, 0.0, 1.0, 2.0, 5.0];
    let (bytes, out) = (bytes_of(&weights), buffer.wrapping_byte_add(64));
    step!(
        run,
        cuplus_memcpy(buffer, bytes.as_ptr().cast(), bytes.len(), stream)
    );
    for (how, k) in [(CUPLUS_CHOOSE_INDEPENDENT, 17), (CUPLUS_CHOOSE_DISTINCT, 3)] {
        let (mut expected, shapes, options) = (vec![0i32; k], [[k as i64], [5]], method(how));
        let [mut on_host, mut on_device] = [rng(3); 2];
        let dst = array(expected.as_mut_ptr().cast(), CUPLUS_TYPE_I32, &shapes[0]);
        let from = array(weights.as_mut_ptr().cast(), CUPLUS_TYPE_F32, &shapes[1]);
        step!(run, cuplus_choose_host(&dst, &from, &options, &mut on_host));
        let (dst, from) = (
            cuplus_array { data: out, ..dst },
            cuplus_array {
                data: buffer,
                ..from
            },
        );
        step!(
            run,
            cuplus_choose(&dst, &from, &options, &mut on_device, stream)
        );
        assert_eq!(on_device, on_host);
        let expected = Vec::from_iter(expected.into_iter().flat_map(i32::to_ne_bytes));
        expect(run, out, &expected, stream)?;
    }
    Ok(())
}
