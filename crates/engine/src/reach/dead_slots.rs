//! Forgetting the variables that will be written before they are read again.
//!
//! A slot is live if some process can read it before that same process writes it. That is sound
//! for shared variables too: writes by others can only come sooner.

use tioco_model::{Address, Edge, Footprint, Network, Place, Process, Stmt, Visitor};

use super::layout::Layout;

/// The bits of some slots in a packed state.
type Mask = Vec<u64>;

pub(super) struct DeadSlots {
    always_live: Mask,
    /// For the processes that add to that: the slot, and the mask of each location in turn.
    processes: Vec<(usize, Vec<u64>)>,
}

impl DeadSlots {
    /// `observed` is what a query reads.
    pub fn new(network: &Network, layout: &Layout, observed: &Footprint) -> Self {
        let mut always_live = vec![0; layout.words()];
        observed.reads.iter().for_each(|slots| layout.mark(slots.clone(), &mut always_live));
        let live: Vec<_> = network.processes.iter().map(|own| live(network, layout, own)).collect();
        for (process, masks) in network.processes.iter().zip(&live) {
            layout.mark(process.slot..process.slot + 1, &mut always_live);
            for (index, word) in always_live.iter_mut().enumerate() {
                *word |= masks.iter().fold(u64::MAX, |common, mask| common & mask[index]);
            }
        }
        let adds = |mask: &Mask| mask.iter().zip(&always_live).any(|(own, all)| own & !all != 0);
        let varying =
            network.processes.iter().zip(live).filter(|(_, masks)| masks.iter().any(adds));
        let processes = varying.map(|(own, masks)| (own.slot as usize, masks.concat())).collect();
        Self { always_live, processes }
    }

    #[inline]
    pub fn clear(&self, state: &[i64], packed: &mut [u64]) {
        let words = self.always_live.len();
        for (index, (word, &always)) in packed.iter_mut().zip(&self.always_live).enumerate() {
            if *word & !always != 0 {
                *word &= self.processes.iter().fold(always, |live, (slot, masks)| {
                    live | masks[state[*slot] as usize * words + index]
                });
            }
        }
    }
}

/// The same for states that are not packed.
pub struct Liveness(Layout, DeadSlots);

impl Liveness {
    pub fn new(network: &Network) -> Self {
        let layout = Layout::new(network);
        let dead = DeadSlots::new(network, &layout, &Footprint::of(network, |_| {}));
        Self(layout, dead)
    }

    /// Sets each dead slot to the low end of its range.
    pub fn clear(&self, state: &mut [i64]) {
        let mut packed = vec![0; self.0.words()];
        self.0.pack(state, &mut packed);
        self.1.clear(state, &mut packed);
        self.0.unpack(&packed, state);
    }
}

/// By location, what a process may still read.
fn live(network: &Network, layout: &Layout, process: &Process) -> Vec<Mask> {
    let mut live = vec![vec![0; layout.words()]; process.locations.len()];
    for (location, live) in process.locations.iter().zip(&mut live) {
        let footprint = Footprint::of(network, |code| {
            code.condition(&location.invariant);
            for (clock, condition) in &location.stopped {
                code.clock(clock, tioco_model::Access::Read);
                code.expr(condition);
            }
        });
        footprint.reads.into_iter().for_each(|slots| layout.mark(slots, live));
    }
    let mut incoming = vec![Vec::new(); live.len()];
    for edge in &process.edges {
        let (reads, writes) = accesses(network, layout, edge);
        add(&mut live[edge.source as usize], &reads, &vec![0; reads.len()]);
        incoming[edge.target as usize].push((edge.source as usize, writes));
    }
    let mut waiting: Vec<usize> = (0..live.len()).collect();
    while let Some(target) = waiting.pop() {
        let later = live[target].clone();
        for (source, writes) in &incoming[target] {
            waiting.extend(add(&mut live[*source], &later, writes).then_some(*source));
        }
    }
    live
}

/// The old values that an edge may read, and the slots that it certainly writes.
fn accesses(network: &Network, layout: &Layout, edge: &Edge) -> (Mask, Mask) {
    let mask = |footprint: Footprint| {
        let mut mask = vec![0; layout.words()];
        footprint.reads.into_iter().for_each(|slots| layout.mark(slots, &mut mask));
        mask
    };
    let mut reads = mask(Footprint::of(network, |code| {
        code.condition(&edge.guard);
        edge.sends.iter().flatten().for_each(|sent| code.expr(sent));
    }));
    let mut writes = vec![0; layout.words()];
    for update in &edge.updates {
        let footprint =
            Footprint::of(network, |code| code.statements(std::slice::from_ref(update)));
        add(&mut reads, &mask(footprint), &writes);
        let (place, width) = match update {
            Stmt::Store(place, _) => (place, 1),
            Stmt::Copy { to, width, .. } => (to, *width),
            _ => continue,
        };
        if let Place { base: Address::State(slot), offset: None, .. } = place {
            layout.mark(*slot..slot + width, &mut writes);
        }
    }
    (reads, writes)
}

/// Adds `more` without `except`, and tells whether that changed anything.
fn add(mask: &mut [u64], more: &[u64], except: &[u64]) -> bool {
    let mut changed = false;
    for ((word, more), except) in mask.iter_mut().zip(more).zip(except) {
        changed |= more & !except & !*word != 0;
        *word |= more & !except;
    }
    changed
}
