//! What pageable copies cost in CPU time, and how fast they are when the CPUs are busy.

use super::copy::{PEER, Transfer, WAYS};
use crate::Result;
use crate::child::skip;
use crate::memory::{MIB, Span, size_name};
use crate::nvidia::{Direction, Runtime};
use crate::previous;
use crate::race::{Race, seconds};
use crate::report::Goal::{Compare, SpeedAtLeast, TimeAtMost};
use crate::report::Role::{Peer, Previous};
use crate::session::Session;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The busy copies keep all their workers, and share this many CPUs with as many spinning threads.
const BUSY_CPUS: usize = 2;
/// One sample on busy CPUs spans many of the scheduler's time slices.
const BUSY_SAMPLE: Duration = Duration::from_millis(100);

pub fn run(session: &Session) -> Result {
    let Some(runtime) = session.runtime()? else {
        return skip(
            "staging's CPU time, and copies on busy CPUs",
            "there is no cudaMemcpy to compare with",
        );
    };
    let device = session.ours.random_device_memory(session.large())?;
    let pageable = session.ours.download(device)?;
    large(session, &runtime, device, pageable.span())?;
    on_busy_cpus(|| {
        let sizes = [MIB, 8 * MIB, 128 * MIB].into_iter();
        for bytes in sizes.filter(|&bytes| bytes <= device.bytes()) {
            for (direction, way) in WAYS {
                let transfer = Transfer::new(direction, device, pageable.span(), bytes);
                let mut race = Race::new(|| mean_seconds(|| transfer.checked(&session.ours)));
                race.add(Peer, PEER, || mean_seconds(|| transfer.peer_done(&runtime)));
                race.run(session.rounds(3))?
                    .rate(
                        format!("pageable {way} on busy CPUs, {}", size_name(bytes)),
                        bytes,
                    )
                    .goal(SpeedAtLeast(Peer, 0.8))
                    .send()?;
            }
        }
        Ok(())
    })
}

fn large(session: &Session, runtime: &Runtime, device: Span, pageable: Span) -> Result {
    let (bytes, previous) = (device.bytes(), session.previous(device.bytes())?);
    for (direction, way) in WAYS {
        let transfer = Transfer::new(direction, device, pageable, bytes);
        let ours = || transfer.checked(&session.ours);
        let theirs = (previous.as_ref())
            .map(|previous| move || previous.copy(pageable, direction == Direction::HostToDevice));
        let name = format!("pageable {way}, {}", size_name(bytes));

        let mut race = Race::new(|| cpu_seconds(ours));
        race.add(Peer, PEER, || cpu_seconds(|| transfer.peer_done(runtime)));
        if let Some(theirs) = theirs {
            race.add(Previous, previous::NAME, move || cpu_seconds(theirs));
        }
        race.run(session.rounds(3))?
            .milliseconds(format!("CPU time of a {name}"))
            .goal(Compare(Peer))
            .goal_if_measured(TimeAtMost(Previous, 1.05))
            .send()?;

        if let Some(theirs) = theirs {
            let mut race = Race::new(|| seconds(ours));
            race.add(Previous, previous::NAME, move || seconds(theirs));
            race.run(session.rounds(7))?
                .rate(format!("speed of that {name}"), bytes)
                .goal(SpeedAtLeast(Previous, 0.95))
                .send()?;
        }
    }
    Ok(())
}

/// The CPU time that all threads spend on `work`, and on going back to sleep after it.
fn cpu_seconds(work: impl FnOnce() -> Result) -> Result<f64> {
    let now = || {
        let mut time = libc::timespec::default();
        // SAFETY: the result goes to a live local.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64
    };
    let start = now();
    work()?;
    std::thread::sleep(Duration::from_millis(2));
    Ok(now() - start)
}

/// The mean, since a median of single copies would hide the few that lose a time slice.
fn mean_seconds(mut copy: impl FnMut() -> Result) -> Result<f64> {
    let (start, mut count) = (Instant::now(), 0);
    while count == 0 || start.elapsed() < BUSY_SAMPLE {
        copy()?;
        count += 1;
    }
    Ok(start.elapsed().as_secs_f64() / f64::from(count))
}

/// Confines every thread to a few CPUs for good, and keeps each of those busy during `work`. Left to
/// the scheduler, the spinners could share one CPU, and a lucky contender have the other to itself.
fn on_busy_cpus(work: impl FnOnce() -> Result) -> Result {
    let broken = |error| format!("cannot confine the threads to {BUSY_CPUS} CPUs: {error}");
    let cpus = confine_threads().map_err(broken)?;
    let done = AtomicBool::new(false);
    let spin_on = |cpu| {
        confine(0, &[cpu]).map(|()| {
            while !done.load(Relaxed) {
                std::hint::spin_loop()
            }
        })
    };
    std::thread::scope(|scope| {
        let spinners = Vec::from_iter(cpus.iter().map(|&cpu| scope.spawn(move || spin_on(cpu))));
        let result = work();
        done.store(true, Relaxed);
        for spinner in spinners {
            let spun = spinner.join().expect("a spinner cannot panic");
            spun.map_err(broken)?;
        }
        result
    })
}

/// Gives the CPUs that it chose.
fn confine_threads() -> io::Result<Vec<usize>> {
    // SAFETY: an empty set is all zeros, and the call is given a live set and its size.
    let cpus = unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed) != 0 {
            return Err(io::Error::last_os_error());
        }
        let cpus = (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &allowed));
        Vec::from_iter(cpus.take(BUSY_CPUS))
    };
    for task in std::fs::read_dir("/proc/self/task")? {
        let id = task?.file_name().to_string_lossy().parse();
        confine(id.map_err(io::Error::other)?, &cpus)?;
    }
    Ok(cpus)
}

/// Thread 0 is the caller.
fn confine(thread: libc::pid_t, cpus: &[usize]) -> io::Result<()> {
    // SAFETY: as in `confine_threads`, which took the CPUs from such a set.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        cpus.iter().for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        if libc::sched_setaffinity(thread, size_of_val(&set), &set) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
