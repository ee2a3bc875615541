//! `cuplus_choose` on streams and in graphs, and the memory that it takes. Its indices are tested in
//! tests/distributions.

use crate::device_generator::at;
use crate::support::arrays::{array, bytes_of, chosen_on_cpu, method};
use crate::support::*;
use cuplus::abi::*;
use std::ptr::null;

const METHODS: [cuplus_choose_method; 4] = [
    CUPLUS_CHOOSE_INDEPENDENT,
    CUPLUS_CHOOSE_DISTINCT,
    CUPLUS_CHOOSE_SYSTEMATIC,
    CUPLUS_CHOOSE_STRATIFIED,
];

fn weights(n: usize, period: usize) -> Vec<f32> {
    (0..n).map(|i| (i % period) as f32).collect()
}

/// Fills `dst` with I32 indices from one row of f32 weights.
fn choose(
    dst: &DeviceBuffer,
    weights: &DeviceBuffer,
    how: cuplus_choose_method,
    rng: *mut cuplus_rng,
    stream: cuplus_stream,
) -> cuplus_status {
    let shapes = [dst, weights].map(|buffer| [buffer.len() as i64 / 4]);
    let dst = array(dst.ptr(), CUPLUS_TYPE_I32, &shapes[0]);
    let weights = array(weights.ptr(), CUPLUS_TYPE_F32, &shapes[1]);
    call!(cuplus_choose(&dst, &weights, &method(how), rng, stream))
}

#[test]
fn each_replay_reads_the_weights_and_the_generator_anew() {
    let (stream, n, k) = (Stream::new(), 5000, 30);
    let (source, device_rng) = (DeviceBuffer::new(4 * n), DeviceRng::new(at(7)));
    let outputs = METHODS.map(|_| DeviceBuffer::filled(4 * k, 0));
    let graph = Graph::capture(&stream, || {
        let refused = choose(&outputs[0], &source, METHODS[0], &mut at(7), stream.0);
        expect_failure("cuplus_choose", refused, CUPLUS_ERROR_UNSUPPORTED);
        for (dst, how) in outputs.iter().zip(METHODS) {
            expect_success(choose(dst, &source, how, device_rng.ptr(), stream.0));
        }
    });
    let mut rng = at(7);
    for period in [3, 700] {
        source.write(0, &bytes_of(&weights(n, period)));
        graph.run(stream.0);
        for (dst, how) in outputs.iter().zip(METHODS) {
            let expected = chosen_on_cpu(&weights(n, period), k, how, &mut rng);
            assert_same_bytes(&dst.read(), &expected, format!("method {how}"));
        }
        assert_eq!(device_rng.get(), rng);
    }

    source.write(400, &f32::NAN.to_ne_bytes());
    ok!(cuplus_graph_launch(graph.0, stream.0));
    let message = fails!(
        CUPLUS_ERROR_INVALID_ARGUMENT,
        cuplus_stream_synchronize(stream.0)
    );
    assert!(
        message.contains("cuplus_choose") && message.contains("NaN"),
        "{message}"
    );
    stream.synchronize();
    assert!(outputs.iter().all(|dst| dst.read() == vec![0xff; 4 * k]));
}

#[test]
fn a_generator_in_device_memory_may_wrap_around() {
    let (source, dst) = (
        DeviceBuffer::holding(&bytes_of(&weights(50, 7))),
        DeviceBuffer::new(4 * 40),
    );
    let device_rng = DeviceRng::new(at(u64::MAX - 19));
    expect_success(choose(&dst, &source, METHODS[0], device_rng.ptr(), 0));
    let after = chosen_on_cpu(&weights(50, 7), 20, METHODS[0], &mut at(0));
    assert_same_bytes(&dst.read()[80..], &after, "after the end");
    assert_eq!(device_rng.get(), at(20));
}

#[test]
fn memory_of_the_wrong_kind_or_size_is_refused() {
    let (source, dst) = (
        DeviceBuffer::holding(&bytes_of(&weights(64, 7))),
        DeviceBuffer::filled(256, 9),
    );
    let (mut on_host, mut rng) = (weights(64, 7), at(1));
    let (fits, too_long, on_host) = ([64], [1 << 20], on_host.as_mut_ptr().cast());
    let indices = |data, shape| array(data, CUPLUS_TYPE_I32, shape);
    let floats = |data, shape| array(data, CUPLUS_TYPE_F32, shape);
    for (dst, weights, culprit) in [
        (
            indices(dst.ptr(), &fits),
            floats(on_host, &fits),
            "the weights",
        ),
        (
            indices(on_host, &fits),
            floats(source.ptr(), &fits),
            "the destination",
        ),
        (
            indices(dst.at(4), &fits),
            floats(source.ptr(), &fits),
            "the destination",
        ),
        (
            indices(dst.ptr(), &fits),
            floats(source.ptr(), &too_long),
            "the weights",
        ),
    ] {
        assert_ne!(
            call!(cuplus_choose(&dst, &weights, null(), &mut rng, 0)),
            CUPLUS_OK
        );
        let message = library().error_message();
        assert!(message.contains(culprit), "{message}");
    }
    let (to, from) = (indices(on_host, &fits), floats(source.ptr(), &fits));
    fails!(
        CUPLUS_ERROR_INVALID_POINTER,
        cuplus_choose_host(&to, &from, null(), &mut rng)
    );
    let refused = choose(&dst, &source, METHODS[0], dst.at(8), 0);
    assert!(
        expect_failure("cuplus_choose", refused, CUPLUS_ERROR_INVALID_ARGUMENT)
            .contains("generator")
    );
    assert_eq!((rng, dst.read()), (at(1), vec![9; 256]));
}

/// The most bytes that `work` has allocated at once, if that is more than ever before.
fn peak_of(work: impl FnOnce()) -> u64 {
    let before = memory_stats().live_bytes;
    work();
    let after = memory_stats();
    assert_eq!(after.live_bytes, before, "scratch memory was kept");
    after.peak_live_bytes - before
}

#[test]
fn scratch_memory_is_in_proportion_to_the_row() {
    for (how, n, bytes_a_weight) in [(METHODS[0], 20_000, 1.5), (METHODS[1], 5000, 40.0)] {
        Child::pooled()
            .env("METHOD", how.to_string())
            .env("CUPLUS_THREADS", "1")
            .run(|| {
                let [small, large] = [n, 10 * n].map(|n| {
                    let source = DeviceBuffer::holding(&bytes_of(&weights(n, 1000)));
                    let dst = DeviceBuffer::new(4 * (n / 3));
                    peak_of(|| expect_success(choose(&dst, &source, how, &mut at(0), 0)))
                });
                // The CPU also has a table of a fixed size.
                assert!(
                    large as f64 <= bytes_a_weight * (10 * n) as f64 + 6e5,
                    "{large}"
                );
                assert!(small > 0 && large <= 15 * small, "{small}, then {large}");
            });
    }
}

#[test]
fn distinct_indices_of_a_huge_population_take_no_scratch_memory() {
    Child::pooled().run(|| {
        let (dst, shape) = (DeviceBuffer::new(8 * 1000), [1000]);
        let options = cuplus_choose_options {
            population: 1 << 62,
            ..method(CUPLUS_CHOOSE_DISTINCT)
        };
        let dst = array(dst.ptr(), CUPLUS_TYPE_I64, &shape);
        assert_eq!(
            peak_of(|| ok!(cuplus_choose(&dst, null(), &options, &mut at(0), 0))),
            0
        );
    });
}
