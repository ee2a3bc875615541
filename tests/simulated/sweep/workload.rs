//! A program that uses every export on two devices, and checks each result.

use super::run::{Result, Run, get, later, original, stack, step};
use crate::harness::*;
use crate::reference;
use std::ffi::{CStr, CString, c_void};
use std::io::Write;
use std::ptr::null;

const STAGED: usize = 2 * MIB;
const BYTES: usize = 64;

/// What every run would otherwise make anew.
pub struct Data {
    noise: Vec<u8>,
    file: tempfile::NamedTempFile,
}

impl Data {
    pub fn new() -> Self {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "{PTX}// from a file").unwrap();
        let noise = noise(STAGED, 1);
        Self { noise, file }
    }
}

/// Runs the program to its end, again if it gave up, and checks that nothing is left.
pub fn complete(run: &mut Run, data: &Data) {
    // Outlives its registration, also when the program gives up.
    let mut own_memory = vec![0; 2 * BYTES];
    let mut attempt = |run: &mut Run| {
        while stack()[0] > 0 {
            cuda::pop_context();
        }
        run.stack = None;
        let outcome = program(run, data, &mut own_memory);
        run.release_all();
        // A program that has released everything has only the trim left to repeat.
        let trimmed = trim(run);
        run.lift();
        assert!(trimmed.or_else(|_| trim(run)).is_ok());
        sim::drain();
        assert_eq!(sim::count("misuses"), 0, "the driver was misused");
        outcome.is_ok()
    };
    assert!(attempt(run) || attempt(run));
    assert_nothing_left(run);
}

fn trim(run: &mut Run) -> Result {
    for device in 0..2 {
        // Makes what the library keeps for good, so that the count of what is left is the same.
        get!(run, cuplus_device_stream(device));
        step!(run, cuplus_memory_trim(device));
    }
    Ok(())
}

fn assert_nothing_left(run: &Run) {
    let mut staging = Vec::new();
    for device in 0..2 {
        let mut stats = cuplus_memory_counters::default();
        ok!(cuplus_memory_stats(&mut stats, device));
        assert_eq!((stats.live_bytes, stats.reserved_bytes), (0, 0));
        assert_eq!(
            (stats.allocations, stats.driver_allocations),
            (stats.frees, stats.driver_frees)
        );
        staging.push(stats.staging_bytes as usize);
        fails!(CUPLUS_ERROR_INVALID_ARGUMENT, cuplus_device_release(device));
    }
    let rings = staging.iter().sum::<usize>() / (31 * MIB);
    // What the library keeps for good.
    for (what, expected) in [
        ("device bytes", 1), // marks the program's own context
        ("pinned bytes", staging.iter().sum::<usize>() + 4 * KIB), // and a page for marks
        ("events", 8 * rings),
        ("streams", 3),  // each device's own, and the one that uploads tables
        ("modules", 13), // the library's own kernels
        ("graphs", 0),
        ("programs", 0),
        ("contexts", 3),
    ] {
        assert_eq!(sim::count(what), expected, "{what}");
    }
    assert_eq!(Some(stack()), run.stack);
}

fn program(run: &mut Run, data: &Data, own_memory: &mut [u8]) -> Result {
    about_the_library(run)?;
    devices(run)?;
    let streams = [create_stream(run, 0)?, create_stream(run, 1)?];
    let near = allocate(run, STAGED, streams[0])?;
    let far = allocate(run, KIB, streams[1])?;
    let small = original!(run, cuda_malloc(KIB as i32));
    run.own("cuda_free", move || {
        call!(cuda_free(small));
        call!(cuda_last_error())
    });
    fills(run, small)?;
    original_calls(run, small, &data.noise[..BYTES])?;
    pinned_copies(run, near, streams[0], own_memory, &data.noise)?;
    device_copies(run, [near, far], streams, &data.noise)?;
    rows_and_patterns(run, [near, far], streams[0], &data.noise)?;
    kernels(run, data, far, streams)?;
    let replayed = super::graphs::replay(run, near, streams[0])?;
    expect(run, near, &replayed, streams[0])?;
    super::arrays::fill(run, near, streams[0])?;
    super::choose::choose(run, near, streams[0])?;
    staged_copies(run, near, streams[0], &data.noise)?;
    own_context(run, far)?;
    reuse(run, streams[0])
}

fn create_stream(run: &mut Run, device: i32) -> Result<cuplus_stream> {
    let stream = get!(run, cuplus_stream_create(device));
    later!(run, cuplus_stream_destroy(stream));
    Ok(stream)
}

fn allocate(run: &mut Run, bytes: usize, stream: cuplus_stream) -> Result<*mut c_void> {
    let pointer = get!(run, cuplus_malloc(bytes, stream));
    later!(run, cuplus_free(pointer));
    Ok(pointer)
}

#[track_caller]
pub fn expect(
    run: &mut Run,
    source: *mut c_void,
    expected: &[u8],
    stream: cuplus_stream,
) -> Result {
    let mut actual = vec![0u8; expected.len()];
    step!(
        run,
        cuplus_memcpy(actual.as_mut_ptr().cast(), source, actual.len(), stream)
    );
    assert_same_bytes(&actual, expected, "a result");
    Ok(())
}

fn about_the_library(run: &mut Run) -> Result {
    assert_eq!(get!(run, cuplus_backend()), CUPLUS_BACKEND_CUDA);
    assert_eq!(get!(run, cuplus_driver_version()), 13000);
    assert_eq!(original!(run, cuplus_version()), CUPLUS_VERSION);
    assert!(!original!(run, cuplus_status_name(0)).is_null());
    assert_eq!(original!(run, cuda_last_error()), 0);
    original!(run, cuplus_error_message(null_mut(), 0));
    original!(run, cuda_info());
    Ok(())
}

fn devices(run: &mut Run) -> Result {
    assert_eq!(get!(run, cuplus_device_count()), 2);
    assert_eq!(get!(run, cuplus_device_properties(1)).multiprocessors, 132);
    assert_eq!(get!(run, cuplus_device_can_access_peer(0, 1)), 1);
    let mut leased = 0;
    for _ in 0..2 {
        let device = get!(run, cuplus_device_acquire(0));
        later!(run, cuplus_device_release(device));
        leased |= 1 << device;
    }
    assert_eq!(leased, 0b11);
    assert!(get!(run, cuplus_device_free_bytes(1)) > 7 << 30);
    step!(run, cuplus_device_enable_peers());
    Ok(())
}

fn fills(run: &mut Run, buffer: *mut c_void) -> Result {
    let (mut generator, mut expected) = (rng(3), Vec::new());
    let mut index = 0;
    // Each fill writes 16 bytes after those of the one before.
    macro_rules! fill {
        ($how:ident, $name:ident($count:expr $(, $rest:expr)*), $kind:expr, $halve:expr) => {
            let at = expected.len();
            $how!(run, $name(buffer.wrapping_byte_add(at).cast(), $count $(, $rest)*));
            expected.resize(at + 16, 0);
            reference::fill(&mut expected[at..], $kind, 3, 0, index, $halve);
            index += if matches!($kind, 2 | 4) { 2 } else { 4 };
        };
    }
    fill!(step, cuplus_rand_u32(4, &mut generator, 0), 0, false);
    fill!(step, cuplus_rand_f32(4, &mut generator, 0), 1, false);
    fill!(step, cuplus_rand_f64(2, &mut generator, 0), 2, false);
    fill!(step, cuplus_rand_c32(2, &mut generator, 0), 1, false);
    fill!(step, cuplus_rand_c64(1, &mut generator, 0), 2, false);
    fill!(step, cuplus_randn_f32(4, &mut generator, 0), 3, false);
    fill!(step, cuplus_randn_f64(2, &mut generator, 0), 4, false);
    fill!(step, cuplus_randn_c32(2, &mut generator, 0), 3, true);
    fill!(step, cuplus_randn_c64(1, &mut generator, 0), 4, true);
    let normal = cuplus_distribution {
        kind: CUPLUS_DIST_NORMAL,
        r#type: CUPLUS_TYPE_F32,
        real: [0.0, 1.0, 0.0, 0.0],
        ..Default::default()
    };
    fill!(step, cuplus_fill(4, &normal, &mut generator, 0), 3, false);
    fill!(
        step,
        cuplus_fill_2d(8, 2, 2, 2, &normal, &mut generator, 0),
        3,
        false
    );
    assert_eq!(generator.position, std::mem::take(&mut index));
    let weights = get!(run, cuplus_weights_create([0.0, 1.0].as_ptr(), 2));
    let always_1 = cuplus_distribution {
        kind: CUPLUS_DIST_CATEGORICAL,
        r#type: CUPLUS_TYPE_I32,
        weights,
        ..Default::default()
    };
    let mut draw = || -> Result {
        let dst = buffer.wrapping_byte_add(expected.len());
        step!(run, cuplus_fill(dst, 4, &always_1, &mut generator, 0));
        Ok(())
    };
    let drawn = draw();
    step!(run, cuplus_weights_destroy(weights));
    drawn?;
    expected.extend([1i32; 4].map(i32::to_ne_bytes).concat());
    get!(run, cuplus_rng_child_of(&generator, 1));
    let mut host = [0f32; 4];
    step!(
        run,
        cuplus_fill_host(host.as_mut_ptr().cast(), 4, &normal, &mut generator)
    );
    step!(
        run,
        cuplus_fill_host_2d(
            host.as_mut_ptr().cast(),
            8,
            2,
            2,
            2,
            &normal,
            &mut generator
        )
    );
    step!(run, cuplus_seed(3));
    fill!(original, cudaSrand(4), 1, false);
    fill!(original, cudaDrand(2), 2, false);
    fill!(original, cudaCrand(2), 1, false);
    fill!(original, cudaZrand(1), 2, false);
    fill!(original, cudaSrandn(4), 3, false);
    fill!(original, cudaDrandn(2), 4, false);
    fill!(original, cudaCrandn(2), 3, false);
    fill!(original, cudaZrandn(1), 4, false);
    assert_eq!(index, 24);
    expect(run, buffer, &expected, 0)
}

fn original_calls(run: &mut Run, buffer: *mut c_void, data: &[u8]) -> Result {
    let (second, mut back) = (buffer.wrapping_byte_add(BYTES), [0u8; BYTES]);
    original!(
        run,
        cuda_memcpy_h2d(buffer, data.as_ptr().cast(), BYTES as i32)
    );
    original!(run, cuda_memcpy_d2d(second, buffer, BYTES as i32));
    original!(
        run,
        cuda_memcpy_d2h(back.as_mut_ptr().cast(), second, BYTES as i32)
    );
    assert_eq!(back, data);
    let plans = [
        original!(run, cuda_cufftPlan1d(8, 41, 1)),
        original!(run, cuda_cufftPlan2d(9, 2, 41)),
        original!(run, cuda_cufftPlan3d(7, 2, 2, 41)),
        original!(
            run,
            cuda_cufftPlanMany(1, &mut 8, null_mut(), 1, 8, null_mut(), 1, 8, 41, 1)
        ),
    ];
    assert_eq!(plans, [8, 9, 7, 1]);
    assert_eq!(original!(run, cuda_cufftGetVersion()), 12000);
    Ok(())
}

fn pinned_copies(
    run: &mut Run,
    buffer: *mut c_void,
    stream: cuplus_stream,
    own_memory: &mut [u8],
    data: &[u8],
) -> Result {
    let pinned = get!(run, cuplus_pinned_malloc(BYTES, stream));
    later!(run, cuplus_pinned_free(pinned));
    own_memory.copy_from_slice(&data[..2 * BYTES]);
    let half_pinned = own_memory.as_mut_ptr().cast();
    step!(run, cuplus_pinned_register(half_pinned, BYTES, stream));
    later!(run, cuplus_pinned_unregister(half_pinned));
    step!(run, cuplus_memcpy(buffer, half_pinned, 2 * BYTES, stream));
    step!(
        run,
        cuplus_memcpy_async(pinned, buffer.wrapping_byte_add(8), BYTES, stream)
    );
    expect(run, pinned, &data[8..][..BYTES], stream)
}

fn device_copies(
    run: &mut Run,
    [near, far]: [*mut c_void; 2],
    streams: [cuplus_stream; 2],
    data: &[u8],
) -> Result {
    let mut events = [0; 2];
    for event in &mut events {
        let created = get!(run, cuplus_event_create());
        later!(run, cuplus_event_destroy(created));
        *event = created;
    }
    // Both ends repeat one word, so the shift gives the same result when a part of it ran before.
    let pattern = data[..8].repeat(9);
    step!(run, cuplus_event_record(events[1], streams[1]));
    step!(run, cuplus_event_record(events[0], streams[0]));
    step!(
        run,
        cuplus_memcpy_async(near, pattern.as_ptr().cast(), BYTES, streams[0])
    );
    step!(
        run,
        cuplus_memcpy_async(near.wrapping_byte_add(8), near, BYTES, streams[0])
    );
    step!(run, cuplus_event_record(events[1], streams[0]));
    step!(run, cuplus_stream_wait_event(streams[1], events[1]));
    step!(run, cuplus_memcpy_async(far, near, BYTES + 8, streams[1]));
    step!(run, cuplus_memset(far, 7, 8, streams[1]));
    expect(run, far, &[&[7; 8], &pattern[8..]].concat(), streams[1])?;
    step!(run, cuplus_event_synchronize(events[1]));
    assert_eq!(get!(run, cuplus_event_query(events[0])), 1);
    assert!(get!(run, cuplus_event_elapsed_ms(events[0], events[1])) >= 0.0);
    assert_eq!(get!(run, cuplus_stream_query(streams[1])), 1);

    step!(run, cuplus_memcpy(near, far, 8, 0));
    let raw = get!(run, cuplus_stream_native(streams[0]));
    let wrapped = get!(run, cuplus_stream_wrap(raw));
    later!(run, cuplus_stream_destroy(wrapped));
    assert_eq!(get!(run, cuplus_stream_device(wrapped)), 0);
    step!(run, cuplus_memory_record_use(near, wrapped));
    step!(run, cuplus_stream_synchronize(wrapped));
    expect(run, near, &[7; 8], wrapped)
}

fn rows_and_patterns(
    run: &mut Run,
    [near, far]: [*mut c_void; 2],
    stream: cuplus_stream,
    data: &[u8],
) -> Result {
    let (start, mut back) = (data.as_ptr().cast(), [0u8; 16]);
    step!(run, cuplus_memcpy_2d(near, 32, start, 8, 8, 2, stream));
    step!(run, cuplus_memcpy_2d_async(far, 16, near, 32, 8, 2, stream));
    step!(run, cuplus_stream_synchronize(stream));
    step!(
        run,
        cuplus_memcpy_2d(back.as_mut_ptr().cast(), 8, far, 16, 8, 2, 0)
    );
    assert_eq!(back, data[..16]);
    // Each length takes another of the driver's memsets, and the last one the kernel.
    for bytes in [1, 2, 4, 8] {
        let second = near.wrapping_byte_add(8);
        step!(
            run,
            cuplus_memset_pattern_2d(near, 16, start, bytes, 8 / bytes, 2, stream)
        );
        step!(
            run,
            cuplus_memset_pattern(second, start, bytes, 8 / bytes, stream)
        );
        expect(run, near, &data[..bytes].repeat(24 / bytes), stream)?;
    }
    Ok(())
}

fn kernels(run: &mut Run, data: &Data, out: *mut c_void, streams: [cuplus_stream; 2]) -> Result {
    let stream = streams[0];
    let path = CString::new(data.file.path().to_str().unwrap()).unwrap();
    let source = CString::new(PTX).unwrap();
    let from_file = get!(run, cuplus_module_load_file(path.as_ptr(), stream));
    later!(run, cuplus_module_release(from_file));
    let compiled = get!(
        run,
        cuplus_module_compile(source.as_ptr(), null(), 0, stream)
    );
    later!(run, cuplus_module_release(compiled));
    let module = get!(
        run,
        cuplus_module_load(PTX.as_ptr().cast(), PTX.len(), stream)
    );
    later!(run, cuplus_module_release(module));
    let table = get!(
        run,
        cuplus_module_variable(null_mut(), module, c"table".as_ptr())
    );
    // The module must outlive the work on its variable, also when the program gives up.
    later!(run, cuplus_stream_synchronize(stream));
    step!(run, cuplus_memset(table, 5, BYTES, stream));
    expect(run, table, &[5; BYTES], stream)?;
    look_for_missing(run, module, c"absent")?;
    let kernel = get!(run, cuplus_kernel_find(module, c"echo".as_ptr()));
    later!(run, cuplus_kernel_release(kernel));

    let shapes = [
        shape([2; 3], [3; 3], 96 * KIB),
        shape([2, 1, 1], [768, 1, 1], 0),
    ];
    let arguments = [0, ECHO_BYTES].map(|offset| arg::pointer(out, offset));
    step!(
        run,
        cuplus_kernel_launch(kernel, &shapes[0], &arguments[0], 1, stream)
    );
    step!(
        run,
        cuplus_kernel_launch_n(kernel, 1000, 0, &arguments[1], 1, stream)
    );
    step!(run, cuplus_device_synchronize(0));
    let mut records = [[0u8; ECHO_BYTES]; 2];
    step!(
        run,
        cuplus_memcpy(records.as_mut_ptr().cast(), out, 2 * ECHO_BYTES, streams[1])
    );
    assert_eq!(records.map(|record| echoed_shape(&record)), shapes);
    Ok(())
}

/// Reaches the driver functions that only a message needs.
fn look_for_missing(run: &mut Run, module: cuplus_module, name: &CStr) -> Result {
    run.step("cuplus_kernel_find", || {
        match call!(cuplus_kernel_find(&mut 0, module, name.as_ptr())) {
            CUPLUS_ERROR_NOT_FOUND => CUPLUS_OK,
            CUPLUS_OK => panic!("{name:?} was found"),
            status => status,
        }
    })
}

fn staged_copies(run: &mut Run, buffer: *mut c_void, stream: cuplus_stream, data: &[u8]) -> Result {
    step!(
        run,
        cuplus_memcpy(buffer, data.as_ptr().cast(), STAGED, stream)
    );
    expect(run, buffer, data, stream)?;
    // Too large for the pinned buffer, and too small to stage.
    expect(run, buffer, &data[..MIB / 2], 0)
}

/// Works under a context that the program made, on top of one that it selected.
fn own_context(run: &mut Run, far: *mut c_void) -> Result {
    run.select(1)?;
    run.lift();
    match run.own_context {
        Some(context) => cuda::driver!(cuCtxPushCurrent_v2(context)),
        None => run.own_context = Some(cuda::create_context(0)),
    }
    run.stack = Some(stack());
    assert_eq!(get!(run, cuplus_device_current()), 0);
    let own = allocate(run, 8, 0)?;
    step!(run, cuplus_memset(far, 9, 8, 0));
    original!(run, cuda_memcpy_d2d(own, far, 8));
    expect(run, own, &[9; 8], 0)
}

/// Allocates while a busy stream holds a freed block, and uses a recycled block on a second stream.
fn reuse(run: &mut Run, stream: cuplus_stream) -> Result {
    let other = create_stream(run, 0)?;
    let first = allocate(run, MIB, stream)?;
    step!(run, cuplus_memset(first, 1, BYTES, stream));
    run.release_newest()?;
    let recycled = allocate(run, MIB, stream)?;
    step!(run, cuplus_memset(recycled, 2, BYTES, other));
    step!(run, cuplus_stream_synchronize(stream));
    expect(run, recycled, &[2; BYTES], other)?;
    step!(run, cuplus_memset(recycled, 3, BYTES, stream));
    run.release_newest()?;
    allocate(run, 16 * MIB, other)?;
    assert!(get!(run, cuplus_memory_stats(0)).live_bytes > 16 << 20);
    Ok(())
}
