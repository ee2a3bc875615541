//! From sm_90 on, a fill's kernel may start early. It must still write after all earlier work.

use crate::device_code::*;
use crate::fill::*;
use crate::support::*;
use cuplus::abi::cuplus_stream;

const BYTES: usize = 64 << 20;

/// Has `earlier` queue a write of a buffer's last word, and fills the end of the buffer after it.
fn assert_the_fill_is_last(earlier: impl Fn(&DeviceBuffer, cuplus_stream)) {
    let (buffer, own, start) = (DeviceBuffer::new(BYTES), Stream::new(), rng(5, 0, 0));
    for (count, position) in [(64, 0), (1 << 18, 0), (1 << 18, 1)] {
        let (first, start) = (
            BYTES - 4 * count,
            cuplus::abi::cuplus_rng { position, ..start },
        );
        let expected = RANDN_F32.expected(count, start);
        for stream in [0, own.0] {
            // This loads the kernel, which could otherwise hide a race by waiting for the device.
            RANDN_F32.run(buffer.at(first), count, &mut { start }, stream);
            earlier(&buffer, stream);
            RANDN_F32.run(buffer.at(first), count, &mut { start }, stream);
            ok!(cuplus_stream_synchronize(stream));
            let mut actual = vec![0; 4 * count];
            buffer.read_into(first, &mut actual);
            assert_same_bytes(&actual, &expected, format!("{count} on {stream:#x}"));
        }
    }
}

#[test]
fn a_fill_follows_a_queued_copy_and_a_set() {
    let zeros = PinnedBuffer::new(BYTES);
    assert_the_fill_is_last(|buffer, stream| {
        ok!(cuplus_memcpy_async(
            buffer.ptr(),
            zeros.ptr(),
            BYTES,
            stream
        ))
    });
    assert_the_fill_is_last(|buffer, stream| ok!(cuplus_memset(buffer.ptr(), 0, BYTES, stream)));
}

#[test]
fn a_fill_follows_a_kernel_that_lets_it_start_early() {
    if skipped_without_gpu() {
        return;
    }
    if properties().compute_major < 9 {
        return skip("early starts need sm_90");
    }
    let module = Module::load(include_str!("code/late_store.ptx"), 0);
    let kernel = module.kernel("late_store");
    let store = |buffer: &DeviceBuffer, stream| {
        kernel.launch(ONE_THREAD, &[arg::pointer(buffer.ptr(), BYTES - 4)], stream)
    };
    assert_the_fill_is_last(store);

    let (other, event) = (Stream::new(), Event::new());
    assert_the_fill_is_last(|buffer, stream| {
        store(buffer, other.0);
        ok!(cuplus_event_record(event.0, other.0));
        ok!(cuplus_stream_wait_event(stream, event.0));
    });
}

/// Each fill reads the generator that the one before it moves, and the first overwrites a late store.
#[test]
fn recorded_fills_follow_a_kernel_and_each_other() {
    if skipped_without_gpu() {
        return;
    }
    if properties().compute_major < 9 {
        return skip("early starts need sm_90");
    }
    Child::new().run(|| {
        let module = Module::load(include_str!("code/late_store.ptx"), 0);
        let (kernel, stream) = (module.kernel("late_store"), Stream::new());
        // One block, several, and the indirect kernel.
        let counts = [64, 64, 1 << 14, 1 << 14, 1 << 20, 64].repeat(8);
        let total: usize = counts.iter().sum();
        let (buffer, start) = (DeviceBuffer::new(4 * total), rng(5, 0, 0));
        let on_device = DeviceRng::new(start);
        let graph = Graph::capture(&stream, || {
            kernel.launch(ONE_THREAD, &[arg::pointer(buffer.ptr(), 0)], stream.0);
            let mut first = 0;
            for &count in &counts {
                ok!(cuplus_randn_f32(
                    buffer.at(4 * first),
                    count,
                    on_device.ptr(),
                    stream.0
                ));
                first += count;
            }
        });
        for replay in 0..3 {
            let position = (replay * total) as u64;
            let expected = RANDN_F32.expected(total, cuplus::abi::cuplus_rng { position, ..start });
            graph.run(stream.0);
            assert_same_bytes(&buffer.read(), &expected, replay);
        }
    });
}
