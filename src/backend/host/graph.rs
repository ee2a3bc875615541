//! Captures on the host: work is kept as closures, which a launch calls in the order of recording.

use crate::backend::graph::{Capturer, Graph, unjoined};
use crate::backend::{RawEvent, RawStream};
use crate::base::error::{Result, error};
use crate::base::sync::lock;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub struct Recorder {
    /// The captures in progress. While there is none, work takes no lock.
    open: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    captures: BTreeMap<u64, Recording>,
    streams: BTreeMap<usize, Point>,
    events: BTreeMap<usize, Point>,
    last_id: u64,
}

/// Where a stream or an event stands in a capture.
#[derive(Clone, Copy)]
struct Point {
    capture: u64,
    /// The node that comes just before it.
    node: usize,
}

/// A piece of work, or a wait for an event. Node 0 is the capture's beginning.
struct Node {
    is_work: bool,
    after: [usize; 2],
}

#[derive(Default)]
struct Recording {
    graph: HostGraph,
    nodes: Vec<Node>,
    /// Those that have had a point in it.
    streams: Vec<usize>,
    events: Vec<usize>,
}

impl Recording {
    fn add_node(&mut self, is_work: bool, after: [usize; 2]) -> usize {
        self.nodes.push(Node { is_work, after });
        self.nodes.len() - 1
    }

    /// Whether all the work comes before the node `last`. A node follows only earlier ones.
    fn is_joined_at(&self, last: usize) -> bool {
        let mut comes_before = vec![false; self.nodes.len()];
        comes_before[last] = true;
        self.nodes.iter().enumerate().rev().all(|(index, node)| {
            if comes_before[index] {
                node.after.iter().for_each(|&it| comes_before[it] = true);
            }
            comes_before[index] || !node.is_work
        })
    }
}

#[derive(Default)]
struct HostGraph {
    work: Vec<Box<dyn Fn() + Send>>,
    guards: Vec<Box<dyn Send>>,
}

impl Recorder {
    fn if_open(&self) -> Option<MutexGuard<'_, State>> {
        (self.open.load(Relaxed) > 0).then(|| lock(&self.state))
    }

    pub fn is_captured(&self, stream: RawStream) -> bool {
        self.if_open()
            .is_some_and(|state| state.streams.contains_key(&stream.0))
    }

    /// Does `work` now, or records it if the stream is being captured.
    pub fn run(&self, stream: RawStream, work: impl Fn() + Send + 'static) {
        self.run_with(stream, &(), move |()| work());
    }

    /// The same for work on a large `input`, which only a recording copies.
    pub fn run_with<T: Clone + Send + 'static>(
        &self,
        stream: RawStream,
        input: &T,
        work: impl Fn(&T) + Send + 'static,
    ) {
        if let Some(State {
            captures, streams, ..
        }) = self.if_open().as_deref_mut()
            && let Some(point) = streams.get_mut(&stream.0)
        {
            let recording = captures.entry(point.capture).or_default();
            point.node = recording.add_node(true, [point.node; 2]);
            let input = input.clone();
            return recording.graph.work.push(Box::new(move || work(&input)));
        }
        work(input)
    }

    pub fn record_event(&self, event: RawEvent, stream: RawStream) {
        let Some(mut state) = self.if_open() else {
            return;
        };
        state.events.remove(&event.0);
        if let Some(&point) = state.streams.get(&stream.0) {
            state.events.insert(event.0, point);
            let recording = state.captures.entry(point.capture).or_default();
            recording.events.push(event.0);
        }
    }

    /// A stream that waits for a captured event joins its capture.
    pub fn wait_for_event(&self, stream: RawStream, event: RawEvent) {
        if let Some(State {
            captures,
            streams,
            events,
            ..
        }) = self.if_open().as_deref_mut()
            && let Some(&event) = events.get(&event.0)
        {
            let recording = captures.entry(event.capture).or_default();
            let own = streams.entry(stream.0).or_insert_with(|| {
                recording.streams.push(stream.0);
                event
            });
            own.node = recording.add_node(false, [own.node, event.node]);
        }
    }
}

impl Capturer for Recorder {
    fn begin(&self, stream: RawStream) -> Result {
        let mut state = lock(&self.state);
        state.last_id += 1;
        let (capture, mut recording) = (state.last_id, Recording::default());
        let node = recording.add_node(false, [0; 2]);
        state.captures.insert(capture, recording);
        state.streams.insert(stream.0, Point { capture, node });
        self.open.fetch_add(1, Relaxed);
        Ok(())
    }

    fn end(&'static self, stream: RawStream) -> Result<Box<dyn Graph>> {
        let mut state = lock(&self.state);
        let end = (state.streams.remove(&stream.0))
            .ok_or_else(|| error!(INVALID_ARGUMENT, "the stream is not being captured"))?;
        let recording = state.captures.remove(&end.capture).unwrap_or_default();
        for stream in &recording.streams {
            state.streams.remove(stream);
        }
        for event in &recording.events {
            // It may have been recorded in another capture since.
            if state
                .events
                .get(event)
                .is_some_and(|it| it.capture == end.capture)
            {
                state.events.remove(event);
            }
        }
        self.open.fetch_sub(1, Relaxed);
        if !recording.is_joined_at(end.node) {
            return Err(unjoined());
        }
        Ok(Box::new(recording.graph))
    }

    fn empty_graph(&'static self) -> Result<Box<dyn Graph>> {
        Ok(Box::<HostGraph>::default())
    }

    fn id(&self, stream: RawStream) -> Result<Option<u64>> {
        Ok(lock(&self.state)
            .streams
            .get(&stream.0)
            .map(|point| point.capture))
    }

    fn attach(&self, stream: RawStream, guard: Box<dyn Send>) -> Result {
        let State {
            captures, streams, ..
        } = &mut *lock(&self.state);
        if let Some(point) = streams.get(&stream.0) {
            captures
                .entry(point.capture)
                .or_default()
                .graph
                .guards
                .push(guard);
        }
        Ok(())
    }
}

impl Graph for HostGraph {
    unsafe fn launch(&mut self, _: RawStream) -> Result {
        self.work.iter().for_each(|work| work());
        Ok(())
    }

    /// This is asked only about memory that `locate` does not know, and here that is never the device's.
    fn try_add_memset(&mut self, _: usize, _: usize) -> Result<bool> {
        Ok(false)
    }

    fn destroy(&mut self) -> Result {
        *self = Self::default();
        Ok(())
    }
}
