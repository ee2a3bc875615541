//! `cuplus_fill_host`, and what fills on the CPU owe their caller. tests/distributions has the values.

use crate::fill::*;
use crate::support::*;
use cuplus::abi::*;
use std::arch::asm;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const NORMAL: cuplus_distribution = cuplus_distribution {
    kind: CUPLUS_DIST_NORMAL,
    r#type: CUPLUS_TYPE_F32,
    real: [0.0, 1.0, 0.0, 0.0],
    integer: [0; 2],
    weights: 0,
    spare: [0; 4],
};
/// Enough to be shared with the workers.
const LONG: usize = 200_000;

fn normals(count: usize, rng: *mut cuplus_rng) -> Vec<u8> {
    let mut values = vec![0f32; count];
    ok!(cuplus_fill_host(
        values.as_mut_ptr().cast(),
        count,
        &NORMAL,
        rng
    ));
    values.into_iter().flat_map(f32::to_ne_bytes).collect()
}

fn assert_right_normals() {
    let expected = RANDN_F32.expected(LONG, rng(4, 0, 1));
    assert_same_bytes(&normals(LONG, &mut rng(4, 0, 1)), &expected, "normals");
}

#[test]
fn a_host_fill_starts_no_back_end() {
    // The CUDA back end would fail to start here, or else load the driver.
    Child::new().env("CUPLUS_BACKEND", "cuda").run(|| {
        ok!(cuplus_seed(4));
        assert_eq!(normals(5, null_mut()), RANDN_F32.expected(5, rng(4, 0, 0)));
        assert_right_normals();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("libcuda"));
    });
}

#[test]
fn a_forked_child_fills_while_its_parent_does() {
    Child::new().env("CUPLUS_THREADS", "3").run(|| {
        RANDN_F32.draw(1, &mut rng(0, 0, 0));
        assert_right_normals();
        let stop = std::sync::atomic::AtomicBool::new(false);
        let statuses: Vec<_> = std::thread::scope(|scope| {
            // This thread often holds the process-wide generator's lock.
            scope.spawn(|| {
                while !stop.load(std::sync::atomic::Ordering::Relaxed) {
                    normals(1, null_mut());
                }
            });
            let fill_in_child = |n| {
                finishes_in_fork(|| {
                    normals(1, null_mut());
                    if n == 0 {
                        assert_right_normals();
                    }
                })
            };
            let statuses = (0..if shrunk() { 1 } else { 30 })
                .map(fill_in_child)
                .collect();
            stop.store(true, std::sync::atomic::Ordering::Relaxed);
            statuses
        });
        assert!(statuses.iter().all(|&finished| finished));
    });
}

/// Rounds up, and flushes subnormal operands and results.
#[cfg(target_arch = "x86_64")]
const ODD_MODE: u32 = 0xdfc0;
/// The same, with the default NaN and Arm's other format for halves.
#[cfg(target_arch = "aarch64")]
const ODD_MODE: u64 = 0x0740_0000;

/// Sets the thread's floating-point mode, and gives the one before.
#[cfg(target_arch = "x86_64")]
fn swap_mode(mode: u32) -> u32 {
    const STATUS_FLAGS: u32 = 0x3f;
    let mut old = 0u32;
    // SAFETY: between two swaps this thread only calls the library, which must cope.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode) };
    old & !STATUS_FLAGS
}

#[cfg(target_arch = "aarch64")]
fn swap_mode(mode: u64) -> u64 {
    let old;
    // SAFETY: between two swaps this thread only calls the library, which must cope.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) mode) };
    old
}

#[test]
fn the_callers_floating_point_mode_changes_no_bit_and_is_kept() {
    Child::on_host().env("CUPLUS_THREADS", "4").run(|| {
        let expected = RANDN_F32.expected(LONG, rng(4, 0, 1));
        let tiny = cuplus_distribution {
            real: [0.0, 1e-40, 0.0, 0.0],
            ..NORMAL
        };
        let subnormals = || {
            let mut bits = [0u32; 64];
            ok!(cuplus_fill_host(
                bits.as_mut_ptr().cast(),
                64,
                &tiny,
                &mut rng(1, 0, 0)
            ));
            bits
        };
        // The workers start under the odd mode, and so inherit it.
        let usual = swap_mode(ODD_MODE);
        let found = (RANDN_F32.draw(LONG, &mut rng(4, 0, 1)), subnormals());
        assert_eq!(swap_mode(usual), ODD_MODE);
        assert_same_bytes(&found.0, &expected, "under the odd mode");
        assert_eq!(found.1, subnormals());
        assert_right_normals();
    });
}

#[test]
fn a_long_fill_from_the_process_wide_generator_holds_up_no_other() {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    static PAGE: AtomicUsize = AtomicUsize::new(0);
    static IS_STUCK: AtomicBool = AtomicBool::new(false);
    /// Keeps the fill at its first store, until the page has been made writable.
    extern "C" fn wait_for_the_page(_: libc::c_int) {
        IS_STUCK.store(true, SeqCst);
        while PAGE.load(SeqCst) != 0 {
            std::hint::spin_loop();
        }
    }
    Child::on_host().run(|| {
        ok!(cuplus_seed(8));
        // SAFETY: the page is a new mapping of this process, which runs no other test.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let page = libc::mmap(null_mut(), 4096, libc::PROT_READ, flags, -1, 0) as usize;
            PAGE.store(page, SeqCst);
            libc::signal(libc::SIGSEGV, wait_for_the_page as *const () as usize);
            libc::alarm(60);
            let stuck = std::thread::spawn(move || {
                ok!(cuplus_fill_host(page as _, 1024, &NORMAL, null_mut()))
            });
            while !IS_STUCK.load(SeqCst) {
                std::thread::yield_now();
            }
            assert_eq!(
                normals(3, null_mut()),
                RANDN_F32.expected(3, rng(8, 0, 1024))
            );
            libc::mprotect(page as _, 4096, libc::PROT_READ | libc::PROT_WRITE);
            PAGE.store(0, SeqCst);
            stuck.join().unwrap();
            let written = std::slice::from_raw_parts(page as *const u8, 4096);
            assert_eq!(written, RANDN_F32.expected(1024, rng(8, 0, 0)));
        }
    });
}

#[test]
fn each_call_takes_its_own_kind_of_memory() {
    let (pinned, mut generator) = (PinnedBuffer::new(40), rng(2, 0, 0));
    ok!(cuplus_fill_host(pinned.ptr(), 10, &NORMAL, &mut generator));
    assert_eq!(pinned[..], RANDN_F32.expected(10, rng(2, 0, 0)));

    let mut host = [0f32; 10];
    let host: *mut c_void = host.as_mut_ptr().cast();
    fails!(
        CUPLUS_ERROR_INVALID_POINTER,
        cuplus_fill(host, 10, &NORMAL, &mut generator, 0)
    );
    fails!(
        CUPLUS_ERROR_INVALID_ARGUMENT,
        cuplus_fill_host(null_mut(), 10, &NORMAL, &mut generator)
    );
    fails!(
        CUPLUS_ERROR_INVALID_ARGUMENT,
        cuplus_fill_host(host, 10, null(), &mut generator)
    );
    assert_eq!(generator.position, 10);

    Child::pooled().run(|| {
        let device = DeviceBuffer::new(40);
        let message = fails!(
            CUPLUS_ERROR_INVALID_POINTER,
            cuplus_fill_host(device.ptr(), 10, &NORMAL, null_mut())
        );
        assert!(message.contains("device memory"), "{message}");
    });
}

/// A few values take a path of their own, which leaves every refusal to the general one.
#[test]
fn a_fill_of_one_value_is_refused_as_a_long_one_is() {
    let spoilt = |spoil: fn(&mut cuplus_distribution)| {
        let mut distribution = NORMAL;
        spoil(&mut distribution);
        distribution
    };
    let (start, mut room) = (rng(2, 0, 7), [0u64; 100]);
    let (dst, mut refusals) = (room.as_mut_ptr().cast::<c_void>(), Vec::new());
    for distribution in [
        spoilt(|it| it.kind = 0),
        spoilt(|it| it.kind = -1),
        spoilt(|it| it.r#type = CUPLUS_TYPE_I32),
        spoilt(|it| it.r#type = 8),
        spoilt(|it| it.real[1] = -1.0),
        spoilt(|it| it.real[2] = 1.0),
        spoilt(|it| it.integer[1] = 1),
        spoilt(|it| it.weights = 1),
        spoilt(|it| it.spare[3] = 1),
    ] {
        refusals.push((dst, distribution, start));
    }
    refusals.push((dst.wrapping_byte_add(2), NORMAL, start));
    refusals.push((
        dst,
        NORMAL,
        cuplus_rng {
            reserved: 1,
            ..start
        },
    ));
    // The first call of a process always takes the general path.
    normals(1, &mut { start });
    for (dst, distribution, start) in refusals {
        let mut generator = start;
        let [one, many] = [1, 100].map(|count| {
            fails!(
                CUPLUS_ERROR_INVALID_ARGUMENT,
                cuplus_fill_host(dst, count, &distribution, &mut generator)
            )
        });
        assert_eq!((one, generator), (many, start));
    }
    let mut last = cuplus_rng {
        position: u64::MAX,
        ..start
    };
    fails!(
        CUPLUS_ERROR_INVALID_ARGUMENT,
        cuplus_fill_host(dst, 1, &NORMAL, &mut last)
    );
    assert_eq!(room, [0; 100]);

    Child::pooled().run(|| {
        let (device, mut own) = (DeviceBuffer::new(40), start);
        normals(1, &mut own);
        for (dst, generator) in [(device.ptr(), &raw mut own), (dst, device.ptr())] {
            let message = fails!(
                CUPLUS_ERROR_INVALID_POINTER,
                cuplus_fill_host(dst, 1, &NORMAL, generator)
            );
            assert!(message.contains("device memory"), "{message}");
        }
    });
}

#[test]
fn a_matrix_made_in_shards_equals_one_fill() {
    // Large enough that each of 4 shards takes a GPU's bulk kernel, and each of 8 its small one.
    let (rows, columns) = (1000, 1048 + 8);
    let whole = normals(rows * columns, &mut rng(6, 1, 3));
    for shards in [4, 8] {
        for (height, width) in [(rows / shards, columns), (rows, columns / shards)] {
            let (device, mut host) = (DeviceBuffer::new(whole.len()), vec![0f32; rows * columns]);
            for shard in 0..shards {
                let first = shard
                    * if width == columns {
                        height * columns
                    } else {
                        width
                    };
                let start = rng(6, 1, 3 + first as u64);
                let (mut one, mut other, pitch, stride) =
                    (start, start, 4 * columns, columns as u64);
                ok!(cuplus_fill_2d(
                    device.at(4 * first),
                    pitch,
                    width,
                    height,
                    stride,
                    &NORMAL,
                    &mut one,
                    0
                ));
                let dst = host[first..].as_mut_ptr().cast();
                ok!(cuplus_fill_host_2d(
                    dst, pitch, width, height, stride, &NORMAL, &mut other
                ));
                assert_eq!(
                    [one.position, other.position],
                    [start.position + (height * columns) as u64; 2]
                );
            }
            let host: Vec<_> = host.into_iter().flat_map(f32::to_ne_bytes).collect();
            assert_same_bytes(
                &device.read(),
                &whole,
                format!("{height} by {width} on the device"),
            );
            assert_same_bytes(&host, &whole, format!("{height} by {width} on the host"));
        }
    }
}

#[test]
fn fork_handlers_that_are_older_than_the_librarys_may_seed_and_fill() {
    extern "C" fn seed_and_fill() {
        // SAFETY: the call takes no pointer. It turns a hang into a failure.
        unsafe { libc::alarm(20) };
        ok!(cuplus_seed(7));
        assert_eq!(normals(4, null_mut()), normals(4, &mut rng(7, 0, 0)));
        // This one needs the workers, of which a child must get its own.
        assert_right_normals();
    }
    extern "C" fn in_child() {
        seed_and_fill();
        fails!(CUPLUS_ERROR_FORKED, cuplus_stream_synchronize(0));
    }
    Child::new().env("CUPLUS_THREADS", "3").run(|| {
        // SAFETY: the handlers are plain functions.
        unsafe { libc::pthread_atfork(Some(seed_and_fill), Some(seed_and_fill), Some(in_child)) };
        ok!(cuplus_stream_synchronize(0));
        seed_and_fill();
        assert!(finishes_in_fork(|| ok!(cuplus_seed(1))));
        ok!(cuplus_stream_synchronize(0));
    });
}
