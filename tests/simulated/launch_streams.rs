//! Where a launch runs, and how its fault is reported.

use crate::harness::*;

#[test]
fn a_launch_is_queued_in_the_order_of_its_stream() {
    simulate(|| {
        let (kernel, stream) = (Kernel::named("copy_bytes", 0), Stream::new());
        let [source, target] = [1, 2].map(|value| DeviceBuffer::filled(KIB, value));
        let hold = hold(&stream);
        set(&source, 3, stream.0);
        kernel.launch(ONE_THREAD, &arg::copy(&target, &source), stream.0);
        set(&source, 4, stream.0);
        sim::drain();
        assert_all(&cuda::read(target.ptr(), KIB, 0), 2);
        drop(hold);
        assert_all(&download(&target, stream.0), 3);
    });
}

#[test]
fn stream_0_is_that_of_the_kernels_context_on_any_thread() {
    four_devices(|| {
        let stream = Stream::on_device(2);
        let (kernel, out) = (
            Kernel::named("echo", stream.0),
            DeviceBuffer::on_stream(KIB, stream.0),
        );
        let shapes = [3, 4].map(|blocks| shape([blocks; 3], [1; 3], 0));
        at_once(1, |_| kernel.launch(shapes[0], &[arg::buffer(&out)], 0));
        assert_eq!(echoed_shape(&out.read()), shapes[0]);

        let theirs = cuda::use_primary(3);
        kernel.launch(shapes[1], &[arg::buffer(&out)], 0);
        assert_eq!(echoed_shape(&out.read()), shapes[1]);
        assert_eq!(
            (cuda::current_context(), active_devices(4)),
            (theirs, vec![2, 3])
        );
    });
}

#[test]
fn a_stream_or_memory_of_another_context_is_refused() {
    four_devices(|| {
        let [home, away] = [2, 3].map(Stream::on_device);
        let (kernel, ours) = (
            Kernel::named("echo", home.0),
            DeviceBuffer::on_stream(KIB, home.0),
        );
        cuda::create_context(2);
        let (same_device, theirs) = (Stream::new(), DeviceBuffer::new(KIB));
        for (out, stream) in [(&ours, &away), (&ours, &same_device), (&theirs, &home)] {
            kernel.refused(
                CUPLUS_ERROR_INVALID_ARGUMENT,
                ONE_THREAD,
                &[arg::buffer(out)],
                stream.0,
            );
        }
    });
}

#[test]
fn a_write_through_null_is_reported_at_the_next_wait_and_spares_frees_and_other_devices() {
    let output = four_devices(|| {
        let stream = Stream::on_device(2);
        let (kernel, buffer) = (
            Kernel::named("write_null", stream.0),
            DeviceBuffer::on_stream(KIB, stream.0),
        );
        let leaked = (
            Kernel::named("idle", stream.0),
            DeviceBuffer::on_stream(KIB, stream.0),
        );
        kernel.launch(ONE_THREAD, &[], stream.0);
        let message = fails!(CUPLUS_ERROR_DEVICE_FAULT, cuplus_device_synchronize(2));
        assert_mentions(&message, &["ILLEGAL_ADDRESS"]);
        fails!(
            CUPLUS_ERROR_DEVICE_FAULT,
            cuplus_stream_synchronize(stream.0)
        );
        assert_eq!(
            kernel.try_launch(ONE_THREAD, &[], 0),
            CUPLUS_ERROR_DEVICE_FAULT
        );
        drop((kernel, buffer, stream));
        std::mem::forget(leaked);
        Kernel::named("echo", 0).assert_runs(ONE_THREAD, 0);
    });
    if let Some(output) = output {
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn a_fault_that_the_last_release_meets_is_left_for_the_next_wait() {
    simulate(|| {
        Kernel::named("write_null", 0).launch(ONE_THREAD, &[], 0);
        fails!(CUPLUS_ERROR_DEVICE_FAULT, cuplus_stream_synchronize(0));
    });
}

/// The simulated driver counts an early start of the PTX, which has no wait, as a misuse.
#[test]
fn a_fill_that_is_compiled_from_ptx_starts_in_its_turn() {
    with_driver().env("CUDA_FORCE_PTX_JIT", "1").simulate(|| {
        let buffer = DeviceBuffer::new(KIB);
        ok!(cuplus_rand_u32(buffer.ptr(), 256, &mut rng(3), 0));
        assert_eq!(buffer.read(), words(KIB, 3));
    });
}

/// The simulated driver then refuses to record an early start.
#[test]
fn a_graph_of_fills_needs_no_newer_driver_than_12_0() {
    with_driver()
        .env("CUPLUS_SIM_VERSION", "12000")
        .simulate(|| {
            let (buffer, stream, rng) = (
                DeviceBuffer::new(KIB),
                Stream::new(),
                DeviceRng::new(rng(3)),
            );
            let fill = || ok!(cuplus_rand_u32(buffer.ptr(), 256, rng.ptr(), stream.0));
            Graph::capture(&stream, fill).run(stream.0);
            assert_eq!(buffer.read(), words(KIB, 3));
        });
}
