//! The part of the workload that fills arrays with a parameter for each element.

use super::run::{Result, Run, step};
use super::workload::expect;
use crate::harness::arrays::{array, bytes_of};
use crate::harness::*;
use std::ffi::c_void;

/// `buffer` is device memory of the stream's context. Vectors have kernels of their own.
pub fn fill(run: &mut Run, buffer: *mut c_void, stream: cuplus_stream) -> Result {
    let mut parameters = [3.0, 0.25, 1.0, 2.0, 5.0];
    let (bytes, out) = (bytes_of(&parameters), buffer.wrapping_byte_add(64));
    step!(
        run,
        cuplus_memcpy(buffer, bytes.as_ptr().cast(), bytes.len(), stream)
    );
    for kind in [CUPLUS_DIST_EXPONENTIAL, CUPLUS_DIST_DIRICHLET] {
        let distribution = cuplus_distribution {
            kind,
            r#type: CUPLUS_TYPE_F32,
            ..Default::default()
        };
        let (mut expected, shape) = ([0f32; 15], [3, 5]);
        let [mut on_host, mut on_device] = [rng(3); 2];
        let mut options = cuplus_fill_options::default();

        let dst = array(expected.as_mut_ptr().cast(), CUPLUS_TYPE_F32, &shape);
        let row = array(parameters.as_mut_ptr().cast(), CUPLUS_TYPE_F32, &shape[1..]);
        options.real[0] = &row;
        step!(
            run,
            cuplus_fill_array_host(&dst, &distribution, &options, &mut on_host)
        );

        let dst = array(out, CUPLUS_TYPE_F32, &shape);
        let row = array(buffer, CUPLUS_TYPE_F32, &shape[1..]);
        options.real[0] = &row;
        step!(
            run,
            cuplus_fill_array(&dst, &distribution, &options, &mut on_device, stream)
        );
        assert_eq!(on_device, on_host);
        expect(run, out, &bytes_of(&expected), stream)?;
    }
    Ok(())
}
