//! Fills of arrays with a parameter for each element, in device and host memory.

use crate::harness::arrays::{array, bytes_of};
use crate::harness::*;
use crate::misuse::Action;
use crate::misuse::choose::perhaps_spoil;
use crate::misuse::contents::{any_generator, target};
use crate::misuse::judge::attempt;
use crate::misuse::model::{Kind, World};

pub const ACTIONS: &[Action] = &[(1, on_device), (1, on_host)];

/// Exponentials in rows that share one array of scales, but for where the arrays lie.
struct Call {
    scales: Vec<f32>,
    shape: [i64; 2],
    distribution: cuplus_distribution,
    rng: cuplus_rng,
    /// The values' bytes and the generator after them, if the generator is valid.
    expected: Option<(Vec<u8>, cuplus_rng)>,
}

impl Call {
    fn new(world: &mut World) -> Self {
        let (rows, columns) = (world.rng.usize(1..4), world.rng.usize(2..5));
        let scales = Vec::from_iter((0..columns).map(|_| world.rng.f32() + 0.01));
        let distribution = cuplus_distribution {
            kind: CUPLUS_DIST_EXPONENTIAL,
            r#type: CUPLUS_TYPE_F32,
            ..Default::default()
        };
        let rng = any_generator(world);
        let end = rng.position.checked_add((rows * columns) as u64);
        let expected = (rng.reserved == 0 && end.is_some()).then(|| {
            let (mut values, mut after) = (vec![0f32; rows * columns], rng);
            for (value, &scale) in values.iter_mut().zip(scales.iter().cycle()) {
                let mut single = distribution;
                single.real[0] = scale.into();
                ok!(cuplus_fill_host(
                    (&raw mut *value).cast(),
                    1,
                    &single,
                    &mut after
                ));
            }
            (bytes_of(&values), after)
        });
        Self {
            scales,
            shape: [rows as i64, columns as i64],
            distribution,
            rng,
            expected,
        }
    }

    /// The destination and the scales, and whether both are well described.
    fn arrays(&self, world: &mut World, dst: usize, scales: usize) -> ([cuplus_array; 2], bool) {
        let mut arrays = [
            array(dst as _, CUPLUS_TYPE_F32, &self.shape),
            array(scales as _, CUPLUS_TYPE_F32, &self.shape[1..]),
        ];
        let are_described = arrays.iter_mut().all(|it| perhaps_spoil(world, it));
        // Here a rank of 0 would be valid, and a spoiled shape has only one length.
        for it in arrays.iter_mut().filter(|_| !are_described) {
            it.rank = match it.rank {
                0 => -2,
                2 if it.shape != self.shape.as_ptr() => 1,
                rank => rank,
            };
        }
        (arrays, are_described && (dst | scales).is_multiple_of(4))
    }
}

/// Options that name the scales, and whether they were left unspoiled.
fn options_or_spoiled(world: &mut World, scales: &cuplus_array) -> (cuplus_fill_options, bool) {
    let mut it = cuplus_fill_options::default();
    it.real[0] = scales;
    let choice = world.rng.usize(..24);
    match choice {
        0 => it.real[world.rng.usize(1..4)] = scales,
        1 => it.integer[world.rng.usize(..2)] = scales,
        2 => it.start = [0, 0].as_ptr(),
        3 => it.whole = world.one_of(&[&[1, 1], &[-1, 9], &[i64::MAX; 2]]).as_ptr(),
        4 => it.spare[world.rng.usize(..4)] = 1,
        _ => {}
    }
    (it, choice > 4)
}

fn on_host(world: &mut World) {
    let (call, mut values) = (Call::new(world), [-7f32; 12]);
    let addresses = (values.as_mut_ptr() as usize, call.scales.as_ptr() as usize);
    let ([dst, scales], is_described) = call.arrays(world, addresses.0, addresses.1);
    let (options, is_unspoiled) = options_or_spoiled(world, &scales);
    let expected = call.expected.filter(|_| is_described && is_unspoiled);
    let mut rng = call.rng;
    attempt!(
        world,
        expected.is_some(),
        cuplus_fill_array_host(&dst, &call.distribution, &options, &mut rng)
    );
    let written = Vec::from_iter(values.into_iter().filter(|&value| value != -7.0));
    assert_eq!(
        (bytes_of(&written), rng),
        expected.unwrap_or((vec![], call.rng))
    );
}

fn on_device(world: &mut World) {
    let (call, stream, dst) = (Call::new(world), world.stream(), world.pointer());
    let bytes = bytes_of(&call.scales);
    let dst_bytes = bytes.len() * call.shape[0] as usize;
    // Mostly the same buffer, which is on the same device, and sometimes overlapping bytes.
    let source = match world.rng.usize(..8) {
        0 => world.within(|kind| !matches!(kind, Kind::Device(_))),
        1 => dst.wrapping_add(4 * world.rng.usize(1..12)),
        _ => dst.wrapping_add(48),
    };
    let (arrays, is_described) = call.arrays(world, dst, source);
    let (options, is_unspoiled) = options_or_spoiled(world, &arrays[1]);
    let spots =
        target(world, dst, dst_bytes, stream).zip(target(world, source, bytes.len(), stream));
    // Past the end of one buffer may lie another, perhaps on another device.
    if spots.is_some_and(|(to, from)| to.start != from.start) {
        return;
    }
    let spots = spots.filter(|_| is_described && is_unspoiled && source >= dst + dst_bytes);
    let (expected, mut rng) = (spots.zip(call.expected.clone()), call.rng);
    if let Some(((to, from), (values, _))) = &expected {
        world.order(&[*to, *from], stream);
        ok!(cuplus_memcpy(
            source as _,
            bytes.as_ptr().cast(),
            bytes.len(),
            stream
        ));
        world.bytes(*from, bytes.len()).copy_from_slice(&bytes);
        world.bytes(*to, dst_bytes).copy_from_slice(values);
    }
    attempt!(
        world,
        expected.is_some(),
        cuplus_fill_array(&arrays[0], &call.distribution, &options, &mut rng, stream)
    );
    assert_eq!(rng, expected.map_or(call.rng, |(_, (_, after))| after));
    world.spot_check(dst);
}
