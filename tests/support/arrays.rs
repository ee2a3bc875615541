//! Describes arrays for `cuplus_choose` and `cuplus_fill_array`.

use cuplus::abi::*;
use std::ffi::c_void;
use std::ptr::null;

/// An array without gaps. It points to `shape`, which must outlive its use.
pub fn array(data: *mut c_void, r#type: cuplus_type, shape: &[i64]) -> cuplus_array {
    cuplus_array {
        data,
        r#type,
        rank: shape.len() as i32,
        shape: shape.as_ptr(),
        strides: null(),
    }
}

pub fn method(method: cuplus_choose_method) -> cuplus_choose_options {
    cuplus_choose_options {
        method,
        ..Default::default()
    }
}

pub fn bytes_of(weights: &[f32]) -> Vec<u8> {
    weights
        .iter()
        .flat_map(|weight| weight.to_ne_bytes())
        .collect()
}

/// The bytes of `k` I32 indices from one row of weights, chosen on the CPU.
pub fn chosen_on_cpu(
    weights: &[f32],
    k: usize,
    how: cuplus_choose_method,
    rng: &mut cuplus_rng,
) -> Vec<u8> {
    let (mut indices, shapes) = (vec![0i32; k], [[k as i64], [weights.len() as i64]]);
    let dst = array(indices.as_mut_ptr().cast(), CUPLUS_TYPE_I32, &shapes[0]);
    let weights = array(
        weights.as_ptr().cast_mut().cast(),
        CUPLUS_TYPE_F32,
        &shapes[1],
    );
    super::ok!(cuplus_choose_host(&dst, &weights, &method(how), rng));
    indices.into_iter().flat_map(i32::to_ne_bytes).collect()
}
