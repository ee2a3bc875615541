//! Choices of indices, in device and host memory.

use crate::harness::arrays::{array, bytes_of, chosen_on_cpu, method};
use crate::harness::*;
use crate::misuse::Action;
use crate::misuse::contents::{any_generator, target};
use crate::misuse::judge::attempt;
use crate::misuse::model::{Kind, World};

pub const ACTIONS: &[Action] = &[(1, on_device), (1, on_host)];

/// Options for weights, and whether they were left unspoiled.
fn options_or_spoiled(world: &mut World) -> (cuplus_choose_options, bool) {
    let mut it = method(world.rng.i32(0..4));
    let choice = world.rng.usize(..24);
    match choice {
        0 => it.method = world.one_of(&[-1, 4, i32::MAX]),
        1 => it.logits = world.one_of(&[-1, 1, 2]),
        2 => it.temperature = world.one_of(&[1.0, -1.0, f64::NAN]),
        3 => it.population = world.one_of(&[1, -1, i64::MAX]),
        4 => it.spare[world.rng.usize(..3)] = 1,
        5 => it.first = world.one_of(&[-1, i64::MIN, 1 << 31, i64::MAX]),
        _ => {}
    }
    (it, choice > 5)
}

/// Whether the description was left unspoiled.
pub fn perhaps_spoil(world: &mut World, it: &mut cuplus_array) -> bool {
    let choice = world.rng.usize(..32);
    match choice {
        0 => it.r#type = world.one_of(&[0, CUPLUS_TYPE_U8, 1000]),
        1 => it.rank = world.one_of(&[-1, 0, 9, i32::MAX]),
        2 => it.shape = std::ptr::null(),
        3 => it.shape = world.one_of(&[&-1, &i64::MIN, &i64::MAX]),
        _ => {}
    }
    choice > 3
}

/// One call's arguments, but for where its arrays lie.
struct Call {
    weights: Vec<f32>,
    shapes: [[i64; 1]; 2],
    options: cuplus_choose_options,
    rng: cuplus_rng,
    /// The indices' bytes and the generator after them, if the options and the generator are valid.
    expected: Option<(Vec<u8>, cuplus_rng)>,
}

impl Call {
    fn new(world: &mut World) -> Self {
        let (n, k) = (world.rng.usize(1..40), world.rng.usize(1..12));
        let weights = Vec::from_iter((0..n).map(|_| world.rng.f32() + 0.01));
        let ((options, is_described), rng) = (options_or_spoiled(world), any_generator(world));
        let is_sound = is_described
            && rng.reserved == 0
            && rng.position.checked_add(k as u64).is_some()
            && (k <= n || options.method != CUPLUS_CHOOSE_DISTINCT);
        let mut after = rng;
        let indices = is_sound.then(|| chosen_on_cpu(&weights, k, options.method, &mut after));
        Self {
            weights,
            shapes: [[k as i64], [n as i64]],
            options,
            rng,
            expected: indices.map(|indices| (indices, after)),
        }
    }

    /// The destination and the weights, and whether both are well described.
    fn arrays(&self, world: &mut World, dst: usize, weights: usize) -> ([cuplus_array; 2], bool) {
        let mut arrays = [
            array(dst as _, CUPLUS_TYPE_I32, &self.shapes[0]),
            array(weights as _, CUPLUS_TYPE_F32, &self.shapes[1]),
        ];
        let are_described = arrays.iter_mut().all(|it| perhaps_spoil(world, it));
        (arrays, are_described && (dst | weights).is_multiple_of(4))
    }
}

fn on_host(world: &mut World) {
    let (call, mut indices) = (Call::new(world), [-7i32; 12]);
    let ([dst, weights], is_described) = call.arrays(
        world,
        indices.as_mut_ptr() as usize,
        call.weights.as_ptr() as usize,
    );
    let (expected, mut rng) = (call.expected.clone().filter(|_| is_described), call.rng);
    attempt!(
        world,
        expected.is_some(),
        cuplus_choose_host(&dst, &weights, &call.options, &mut rng)
    );
    let written = indices
        .into_iter()
        .filter(|&index| index != -7)
        .flat_map(i32::to_ne_bytes);
    assert_eq!(
        (Vec::from_iter(written), rng),
        expected.unwrap_or((vec![], call.rng))
    );
}

fn on_device(world: &mut World) {
    let (call, stream, dst) = (Call::new(world), world.stream(), world.pointer());
    let (bytes, dst_bytes) = (bytes_of(&call.weights), 4 * call.shapes[0][0] as usize);
    // Mostly the same buffer, which is on the same device, and sometimes the same bytes.
    let source = match world.rng.usize(..8) {
        0 => world.within(|kind| !matches!(kind, Kind::Device(_))),
        1 => dst.wrapping_add(4 * world.rng.usize(..12)),
        _ => dst.wrapping_add(48),
    };
    let (arrays, is_described) = call.arrays(world, dst, source);
    let spots =
        target(world, dst, dst_bytes, stream).zip(target(world, source, bytes.len(), stream));
    // Past the end of one buffer may lie another, perhaps on another device.
    if spots.is_some_and(|(to, from)| to.start != from.start) {
        return;
    }
    let spots = spots.filter(|_| is_described && source >= dst + dst_bytes);
    let (expected, mut rng) = (spots.zip(call.expected.clone()), call.rng);
    if let Some(((to, from), (indices, _))) = &expected {
        world.order(&[*to, *from], stream);
        ok!(cuplus_memcpy(
            source as _,
            bytes.as_ptr().cast(),
            bytes.len(),
            stream
        ));
        world.bytes(*from, bytes.len()).copy_from_slice(&bytes);
        world.bytes(*to, dst_bytes).copy_from_slice(indices);
    }
    attempt!(
        world,
        expected.is_some(),
        cuplus_choose(&arrays[0], &arrays[1], &call.options, &mut rng, stream)
    );
    assert_eq!(rng, expected.map_or(call.rng, |(_, (_, after))| after));
    world.spot_check(dst);
}
