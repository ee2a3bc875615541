//! `cuplus_choose` against one plain read of its weights. `tools/bench/peers` adds the other libraries.

use super::host::ONE_THREAD;
use crate::Result;
use crate::child::Task;
use crate::kind::Kind;
use crate::memory::Span;
use crate::ours::Ours;
use crate::race::{Race, seconds};
use crate::report::Goal::{self, Compare, SpeedAtLeast, TimeAtMost};
use crate::report::Role::{Baseline, Ceiling, Peer};
use crate::report::{Fill, Row};
use crate::session::Session;
use cuplus::abi::*;
use std::ffi::CString;
use std::fmt::{self, Display};
use std::ptr::{from_ref, null};

/// Calls in one sample.
const BATCH: usize = 10;
const LOGITS: usize = 1 << 26;
const WEIGHTS: usize = 1 << 24;

/// The peers know these by their numbers.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// Uniform in (0, 1).
    Weights,
    /// Standard normal.
    Logits,
    Population,
}

/// `k` indices from each of `rows` rows of `n`.
#[derive(Clone, Copy)]
struct Case {
    rows: usize,
    n: usize,
    k: usize,
    method: cuplus_choose_method,
    source: Source,
}

impl Case {
    fn of_logits(rows: usize, n: usize) -> Self {
        Self {
            rows,
            source: Source::Logits,
            ..Self::of_weights(n, 1, CUPLUS_CHOOSE_INDEPENDENT)
        }
    }

    fn of_weights(n: usize, k: usize, method: cuplus_choose_method) -> Self {
        Self {
            rows: 1,
            n,
            k,
            method,
            source: Source::Weights,
        }
    }

    /// The same work, with a `part`-th of the rows, or else of one row.
    fn divided_by(self, part: usize) -> Self {
        match self.rows {
            1 => Self {
                n: self.n.div_ceil(part),
                k: self.k.div_ceil(part),
                ..self
            },
            rows => Self {
                rows: (rows / part).max(1),
                ..self
            },
        }
    }

    fn describe(self) -> Fill {
        let numbers = [
            self.rows,
            self.n,
            self.k,
            self.method as usize,
            self.source as usize,
        ];
        Fill {
            kind: "choose i32".into(),
            bytes: 4 * self.rows * self.k,
            parameters: numbers.map(|number| number as f64).into(),
            ..Default::default()
        }
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [rows, n, k] = [self.rows, self.n, self.k].map(|number| match number {
            2048.. if number.is_power_of_two() => format!("2^{}", number.ilog2()),
            _ => number.to_string(),
        });
        let method = ["independent", "distinct", "systematic", "stratified"][self.method as usize];
        let source = ["weights", "logits", "equal weights"][self.source as usize];
        let method = if self.k > 1 {
            format!(" {method}")
        } else {
            String::new()
        };
        let rows = if self.rows > 1 {
            format!(", {rows} rows")
        } else {
            String::new()
        };
        write!(f, "{k}{method} of {n} {source}{rows}")
    }
}

/// Each case, with its targets on a GPU against a plain read and against the peers.
fn cases() -> Vec<(Case, [Goal; 2])> {
    let no_targets = [Compare(Ceiling), Compare(Peer)];
    let faster = |case, factor| (case, [Compare(Ceiling), SpeedAtLeast(Peer, factor)]);
    let short_rows = |n| {
        (
            Case::of_logits(LOGITS / n, n),
            [TimeAtMost(Ceiling, 1.5), Compare(Peer)],
        )
    };
    let resampling = |method| Case::of_weights(WEIGHTS, WEIGHTS, method);
    let distinct = |k| Case::of_weights(WEIGHTS, k, CUPLUS_CHOOSE_DISTINCT);
    let mut cases = Vec::from([16, 100, 256, 1024].map(short_rows));
    cases.extend([
        faster(Case::of_logits(512, 1 << 17), 2.0),
        faster(Case::of_logits(1, 1 << 17), 4.0),
        faster(resampling(CUPLUS_CHOOSE_INDEPENDENT), 2.0),
        faster(resampling(CUPLUS_CHOOSE_SYSTEMATIC), 3.0),
        (resampling(CUPLUS_CHOOSE_STRATIFIED), no_targets),
        faster(distinct(1000), 2.0),
        (distinct(1 << 20), no_targets),
        faster(
            Case {
                n: 1_000_000_000,
                source: Source::Population,
                ..distinct(1000)
            },
            2.0,
        ),
    ]);
    cases
}

/// The memory that every case works in.
struct Chooser<'a> {
    ours: &'a Ours,
    /// Weights, and logits.
    sources: [Span<'a>; 2],
    dst: Span<'a>,
}

impl<'a> Chooser<'a> {
    /// For cases that are divided by `part`.
    fn new(ours: &'a Ours, part: usize) -> Result<Self> {
        let weights = ours.device_memory(4 * WEIGHTS / part)?;
        ours.fill(Kind::UniformF32, weights)?;
        Ok(Self {
            ours,
            sources: [weights, ours.random_device_memory(4 * LOGITS / part)?],
            dst: ours.device_memory(4 * WEIGHTS / part)?,
        })
    }

    /// On the host back end this is done on return, by the code of `cuplus_choose_host`.
    fn choose(&self, case: Case) -> Result {
        let shapes = [case.k, case.n].map(|length| [case.rows as i64, length as i64]);
        let array = |span: Span, r#type, shape: &[i64; 2]| cuplus_array {
            data: span.part(0, 4 * (shape[0] * shape[1]) as usize).start(),
            r#type,
            rank: 2,
            shape: shape.as_ptr(),
            strides: null(),
        };
        let dst = array(self.dst, CUPLUS_TYPE_I32, &shapes[0]);
        let weights = (self.sources.get(case.source as usize))
            .map(|&span| array(span, CUPLUS_TYPE_F32, &shapes[1]));
        let has_logits = case.source == Source::Logits;
        let options = cuplus_choose_options {
            method: case.method,
            logits: has_logits.into(),
            temperature: u8::from(has_logits).into(),
            population: weights.map_or(case.n as i64, |_| 0),
            ..Default::default()
        };
        let (weights, mut rng) = (
            weights.as_ref().map_or(null(), from_ref),
            cuplus_rng::default(),
        );
        // SAFETY: each array lies within its span, and everything else is a live local.
        self.ours
            .check(unsafe { (self.ours.abi.cuplus_choose)(&dst, weights, &options, &mut rng, 0) })
    }

    /// Gives a call that queues a read of a case's weights.
    fn reader(&self) -> Result<impl Fn(Case) -> Result> {
        let (ours, mut module, mut kernel) = (self.ours, 0, 0);
        let source = CString::new(include_str!("choose.cu")).expect("the source has no NUL");
        // SAFETY: the strings end in NUL, and the results go to live locals.
        unsafe {
            ours.check((ours.abi.cuplus_module_compile)(
                &mut module,
                source.as_ptr(),
                null(),
                0,
                0,
            ))?;
            ours.check((ours.abi.cuplus_kernel_find)(
                &mut kernel,
                module,
                c"read_all".as_ptr(),
            ))?;
        }
        Ok(move |case: Case| {
            let shape = cuplus_launch_shape {
                grid: [(case.rows * case.n / 4096).max(1) as u32, 1, 1],
                block: [256, 1, 1],
                shared_bytes: 0,
            };
            let values = cuplus_arg {
                kind: CUPLUS_ARG_POINTER,
                value: cuplus_arg_value {
                    pointer: self.sources[case.source as usize].start(),
                },
                bytes: 0,
            };
            // SAFETY: each block reads 4,096 floats, and the span holds those of all blocks.
            ours.check(unsafe { (ours.abi.cuplus_kernel_launch)(kernel, &shape, &values, 1, 0) })
        })
    }
}

pub fn on_device(session: &Session) -> Result {
    if session.peer("choosing on a GPU", |_| Ok(()))?.is_none() {
        return Ok(());
    }
    let part = session.scale(1, 512);
    let chooser = &Chooser::new(&session.ours, part)?;
    let reader = session.peer("a plain read", |_| chooser.reader())?;
    for (case, [against_read, against_peers]) in cases() {
        let case = case.divided_by(part);
        let mut race = Race::new(|| session.device_seconds(BATCH, || chooser.choose(case)));
        if let Some(read) = reader
            .as_ref()
            .filter(|_| case.source != Source::Population)
        {
            race.add(Ceiling, "a plain read", move || {
                session.device_seconds(BATCH, || read(case))
            });
        }
        let row = race.run(session.rounds(7))?.microseconds(case);
        row.headline(case.describe())
            .goal_if_measured(against_read)
            .goal(against_peers)
            .send()?;
    }
    for method in [
        CUPLUS_CHOOSE_INDEPENDENT,
        CUPLUS_CHOOSE_DISTINCT,
        CUPLUS_CHOOSE_SYSTEMATIC,
    ] {
        let case = Case::of_weights(WEIGHTS, WEIGHTS / 2, method).divided_by(part);
        let time = |case| move || session.device_seconds(BATCH, || chooser.choose(case));
        let mut race = Race::new(time(case));
        race.add(Baseline, "a tenth of the size", time(case.divided_by(10)));
        let row = race
            .run(session.rounds(3))?
            .microseconds(format!("growth to {case}"));
        row.goal(TimeAtMost(Baseline, 15.0)).send()?;
    }
    Ok(())
}

pub fn on_host(task: &Task) -> Result {
    if task.part.is_none() {
        let rows = task.host_part(0).rows(&ONE_THREAD)?;
        return rows.into_iter().try_for_each(Row::send);
    }
    let session = Session::open(task)?;
    let part = session.scale(16, 256);
    let chooser = Chooser::new(&session.ours, part)?;
    for (case, _) in cases() {
        // Small cases stay as they are.
        let is_small = case.source == Source::Population || case.rows * case.n <= 1 << 17;
        let case = if is_small {
            case
        } else {
            case.divided_by(part)
        };
        let race = Race::new(|| seconds(|| chooser.choose(case)));
        let row = race
            .run(session.rounds(5))?
            .microseconds(format!("{case}, 1 thread"));
        row.headline(case.describe())
            .goal(SpeedAtLeast(Peer, 2.0))
            .send()?;
    }
    Ok(())
}
