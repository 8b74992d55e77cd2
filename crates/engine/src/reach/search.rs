//! The forward search through all reachable states.

use tioco_zones::Federation;

use super::space::{Image, Space, Unpacked};
use super::store::{self, States, Zones};
use super::waiting::Waiting;
use super::{Finding, Limits, Progress, Run, Stop, Timeline};
use crate::Halt;
use crate::semantics::{Breadth, Move, Semantics};

const NONE: u32 = u32::MAX;

/// Far more than any memory holds, and low enough for 32-bit addresses in the arenas.
const MAX_BYTES: usize = 60 << 30;

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// The index of the move from the parent, or of the initial state.
    step: u32,
    state: u32,
    /// Of its summary; `NONE` once a larger zone has replaced it.
    address: u32,
    is_explored: bool,
}

pub(super) struct Search {
    initial: Vec<Vec<i64>>,
    states: States,
    zones: Box<dyn Zones>,
    nodes: Vec<Node>,
    /// The meta variables of each node in turn.
    meta: Vec<u64>,
    meta_width: usize,
    waiting: Waiting,
    replaced: Vec<u32>,
    words: Vec<u64>,
    progress: Progress,
}

/// The moves that lead to a node from an initial state.
pub(super) struct Path {
    pub start: Vec<i64>,
    pub moves: Vec<Move>,
}

impl Search {
    pub fn new(space: &mut Space) -> Result<Self, Stop> {
        let (identity, meta_width) = space.words();
        (space.taking, space.is_approximate) = (None, false);
        let mut search = Self {
            initial: Vec::new(),
            states: States::new(identity),
            zones: store::zones(space.abstraction.largest_bound()),
            nodes: Vec::new(),
            meta: Vec::new(),
            meta_width,
            waiting: Waiting::default(),
            replaced: Vec::new(),
            words: Vec::new(),
            progress: Progress::default(),
        };
        let initial = space.semantics.initial_states()?;
        for (index, state) in initial.iter().enumerate() {
            space.start(state, None, &mut |image| search.add(NONE, index, image))?;
        }
        Ok(Self { initial, ..search })
    }

    /// Shows each node to `inspect` and each move that is taken to `taken`, until `inspect` gives
    /// a result.
    #[inline]
    pub fn run<T>(
        &mut self,
        space: &mut Space,
        limits: &mut Limits,
        mut inspect: impl FnMut(
            &Self,
            &mut Space,
            &mut Limits,
            u32,
            &Unpacked,
        ) -> Result<Option<T>, Stop>,
        mut taken: impl FnMut(&Move),
    ) -> Result<Option<T>, Stop> {
        limits.pace_for(space.network());
        let (mut current, mut result) = (space.blank(), None);
        while let Some(node) = self.waiting.pop().filter(|_| result.is_none()) {
            let mut words = std::mem::take(&mut self.words);
            let is_kept = self.unpack(space, node, &mut words, &mut current);
            self.words = words;
            if !is_kept {
                continue;
            }
            self.progress.visited += 1;
            self.nodes[node as usize].is_explored = true;
            let mut visit = || {
                result = inspect(self, space, limits, node, &current)?;
                if result.is_none() {
                    space.expand(&current, None, |index, step, image| {
                        taken(step);
                        self.add(node, index, image);
                    })?;
                    limits.spend(1 + space.moves.len(), || self.progress())?;
                }
                Ok(())
            };
            if let Err(stop) = visit() {
                return Err(self.explain(space, node, stop)?);
            }
            if self.progress.visited.is_multiple_of(1 << 12) && self.progress().bytes > MAX_BYTES {
                return Err(Halt::limit("the search outgrew its largest size of 60 GB").into());
            }
        }
        limits.progress = self.progress();
        Ok(result)
    }

    pub fn progress(&self) -> Progress {
        let own =
            size_of_val(&self.nodes[..]) + size_of_val(&self.meta[..]) + 4 * self.waiting.len();
        let bytes = own + self.states.bytes() + self.zones.bytes();
        Progress { waiting: self.waiting.len(), bytes, ..self.progress }
    }

    pub fn nodes(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// False, leaving `unpacked` alone, if a larger node has replaced this one. `words` is working
    /// memory.
    #[inline]
    pub fn unpack(
        &self,
        space: &mut Space,
        node: u32,
        words: &mut Vec<u64>,
        unpacked: &mut Unpacked,
    ) -> bool {
        let address = self.nodes[node as usize].address;
        if address != NONE {
            self.words_of(node, words);
            space.unpack(words, |summary| self.zones.read(address, summary), unpacked);
        }
        address != NONE
    }

    #[inline]
    fn words_of(&self, node: u32, words: &mut Vec<u64>) {
        words.clear();
        words.extend(self.states.get(self.nodes[node as usize].state).iter().copied());
        words.extend(
            self.meta[node as usize * self.meta_width..][..self.meta_width].iter().copied(),
        );
    }

    #[inline]
    fn add(&mut self, parent: u32, step: usize, image: &Image) {
        let (state, node) = (self.states.number(&image.words), self.nodes.len() as u32);
        let Some(address) = self.zones.insert(state, &image.summary, node, &mut self.replaced)
        else {
            return;
        };
        self.progress.states = self.progress.states + 1 - self.replaced.len();
        let mut overtakes = false;
        for replaced in self.replaced.drain(..) {
            self.nodes[replaced as usize].address = NONE;
            overtakes |= self.nodes[replaced as usize].is_explored;
        }
        self.nodes.push(Node { parent, step: step as u32, state, address, is_explored: false });
        self.meta.extend(image.words[image.words.len() - self.meta_width..].iter().copied());
        self.waiting.push(node, image.is_universal, overtakes);
    }

    pub fn path(&self, space: &mut Space, mut node: u32) -> Result<Path, Halt> {
        let (mut moves, mut choices) = (Vec::new(), Vec::new());
        let (mut words, mut state) = (Vec::new(), space.blank().state);
        while let Node { parent, step, .. } = self.nodes[node as usize]
            && parent != NONE
        {
            self.words_of(parent, &mut words);
            space.layout.unpack(&words[words.len() - space.layout.words()..], &mut state);
            space.semantics.moves(&state, Breadth::Exact, &mut choices)?;
            moves.push(choices.swap_remove(step as usize));
            node = parent;
        }
        moves.reverse();
        Ok(Path { start: self.initial[self.nodes[node as usize].step as usize].clone(), moves })
    }

    /// Adds its run to an error that was met at a node.
    #[cold]
    fn explain(&self, space: &mut Space, node: u32, stop: Stop) -> Result<Stop, Halt> {
        let Stop::Halt(Halt::Error(error)) = stop else { return Ok(stop) };
        let (path, failed) =
            (self.path(space, node)?, space.taking.map(|at| space.moves[at].clone()));
        let timeline = Timeline::along(&mut space.semantics, &path.start, &path.moves)?;
        let run = up_to(timeline, failed.as_ref())?;
        Ok(match run {
            Some(run) => Stop::Error(Box::new(Finding { diagnostic: *error, run })),
            None => untimed(space, &format!("to a possible error ({error})")).into(),
        })
    }
}

/// The run that ends when `step`, if there is one, can be taken.
pub(super) fn up_to(mut timeline: Timeline, step: Option<&Move>) -> Result<Option<Run>, Halt> {
    if let Some(step) = step {
        timeline.keep(|_: &mut Semantics, _, zone| {
            Ok(step.within(zone).map_or(Federation::empty(zone.dim()), Federation::from))
        })?;
    }
    timeline.run()
}

/// Why no run could be found for a path. `what` completes "a path …".
#[cold]
pub(super) fn untimed(space: &Space, what: &str) -> Halt {
    Halt::limit(match space.is_approximate {
        true => {
            format!("stopwatches are over-approximated, and the path {what} could not be confirmed")
        }
        false => format!("the path {what} needs times finer than a nanosecond"),
    })
}
