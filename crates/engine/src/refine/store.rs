//! The zones that a search has seen, each over the clocks that still matter where it is.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tioco_model::{Footprint, Network, Stmt, Visitor};
use tioco_zones::{Bound, Constraint, Dbm, DbmRef, Width};

use super::product::{Choice, IMPLEMENTATION, Key, Product, SPECIFICATION};
use crate::semantics::NO_BOUND;

pub const ROOT: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Abstraction {
    /// Zones stay exact, and one is dropped if another can do all that it can.
    Simulation,
    /// As that, but only if the other also cannot do what it cannot.
    Bisimulation,
    /// Zones are widened within regions, so that together they hold every reachable valuation.
    Covering,
}

pub struct Node {
    pub parent: u32,
    pub choice: Choice,
    bucket: u32,
    /// Empty once another node covers this one.
    cells: Box<[Bound]>,
}

/// The nodes that can cover each other.
struct Bucket {
    key: Key,
    /// The clocks that matter, after the reference.
    clocks: SmallVec<[u32; 4]>,
    /// The lower bound of each of them, then the upper bound of each.
    bounds: Box<[i64]>,
    members: SmallVec<[u32; 4]>,
}

pub struct Store {
    abstraction: Abstraction,
    pub nodes: Vec<Node>,
    buckets: Vec<Bucket>,
    /// By key, and by which of `diagonals` hold.
    index: HashMap<(Key, u64), u32>,
    /// Zones are split along these, and compared only on the same side of each (Gastin, Mukherjee
    /// and Srivathsan, "Fast algorithms for handling diagonal constraints", 2019).
    diagonals: Vec<Constraint>,
    /// No clock is told apart from a larger one above this.
    ceiling: i64,
    bytes: usize,
    compact: Vec<Bound>,
}

impl Store {
    pub fn new(product: &Product, abstraction: Abstraction) -> Self {
        let networks: Vec<_> = product.sides.iter().map(|side| side.network()).collect();
        let (diagonals, ceiling) = diagonals(&networks).unwrap_or((Vec::new(), i64::MAX_CONSTANT));
        let (nodes, buckets, index, compact) = Default::default();
        Self { abstraction, nodes, buckets, index, diagonals, ceiling, bytes: 0, compact }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
            + self.nodes.capacity() * size_of::<Node>()
            + self.buckets.capacity() * (size_of::<Bucket>() + 32)
    }

    pub fn key(&self, node: u32) -> Key {
        self.buckets[self.nodes[node as usize].bucket as usize].key
    }

    /// Adds what is new of a zone, and tells whether anything was.
    pub fn add(&mut self, product: &Product, key: Key, zone: &Dbm, origin: (u32, Choice)) -> bool {
        if self.diagonals.is_empty() {
            return self.insert(product, (key, 0), zone, origin);
        }
        let plain = self.bucket(product, (key, 0));
        let matters = |clock| self.buckets[plain].clocks.contains(&clock);
        let mut pieces = vec![(0u64, zone.clone())];
        for (bit, &diagonal) in self.diagonals.iter().enumerate() {
            if matters(diagonal.left) && matters(diagonal.right) {
                let sides = [(1 << bit, diagonal), (0, diagonal.negated())];
                let halves = pieces.iter().flat_map(|(signs, zone)| {
                    sides.into_iter().filter_map(move |(sign, side)| {
                        let mut half = zone.clone();
                        half.constrain(side).then_some((signs | sign, half))
                    })
                });
                pieces = halves.collect();
            }
        }
        let insert = |new, (signs, piece): &(u64, Dbm)| {
            self.insert(product, (key, *signs), piece, origin) | new
        };
        pieces.iter().fold(false, insert)
    }

    fn bucket(&mut self, product: &Product, id: (Key, u64)) -> usize {
        *self.index.entry(id).or_insert_with(|| {
            let bucket = Bucket::new(product, id.0, self.abstraction, self.ceiling);
            self.bytes += 20 * bucket.clocks.len();
            self.buckets.push(bucket);
            self.buckets.len() as u32 - 1
        }) as usize
    }

    fn insert(
        &mut self,
        product: &Product,
        id: (Key, u64),
        zone: &Dbm,
        origin: (u32, Choice),
    ) -> bool {
        let index = self.bucket(product, id);
        let Bucket { clocks, bounds, members, .. } = &mut self.buckets[index];
        let (dim, nodes) = (clocks.len(), &mut self.nodes);
        let (lower, upper) = bounds.split_at(dim);
        self.compact.clear();
        for &i in &*clocks {
            let row = &zone.cells()[i as usize * zone.dim()..][..zone.dim()];
            self.compact.extend(clocks.iter().map(|&j| row[j as usize]));
        }
        let is_covering = self.abstraction == Abstraction::Covering;
        if is_covering {
            let mut widened = tioco_zones::DbmMut::from_cells(dim, &mut self.compact[..]);
            widened.extrapolate_lu(lower, upper);
            let own = |clock| clocks.iter().position(|&it| it == clock);
            for (bit, diagonal) in self.diagonals.iter().enumerate() {
                if let Some((left, right)) = own(diagonal.left).zip(own(diagonal.right)) {
                    let side = Constraint::new(left, right, diagonal.bound);
                    widened.constrain(if id.1 >> bit & 1 == 1 { side } else { side.negated() });
                }
            }
        }
        let covers = |large: &[Bound], small: &[Bound]| {
            let (large, small) = (DbmRef::from_cells(dim, large), DbmRef::from_cells(dim, small));
            if is_covering {
                large.includes(&small)
            } else {
                large.includes_alu(&small, lower, upper)
            }
        };
        if members.iter().rev().any(|&member| covers(&nodes[member as usize].cells, &self.compact))
        {
            return false;
        }
        members.retain(|&mut member| {
            let cells = &mut nodes[member as usize].cells;
            let is_covered = covers(&self.compact, cells);
            if is_covered {
                self.bytes -= size_of_val(&*std::mem::take(cells));
            }
            !is_covered
        });
        members.push(nodes.len() as u32);
        self.bytes += size_of_val(&self.compact[..]);
        let ((parent, choice), cells) = (origin, self.compact[..].into());
        nodes.push(Node { parent, choice, bucket: index as u32, cells });
        true
    }

    /// Puts the zone of a node into `zone`, unless another node covers it.
    pub fn load(&self, node: u32, zone: &mut Dbm) -> bool {
        let node = &self.nodes[node as usize];
        if node.cells.is_empty() {
            return false;
        }
        let (dim, clocks) = (zone.dim(), &self.buckets[node.bucket as usize].clocks);
        let mut cells = SmallVec::from_elem(Bound::INFINITY, dim * dim);
        for (&i, own) in clocks.iter().zip(node.cells.chunks(clocks.len())) {
            let row = &mut cells[i as usize * dim..][..dim];
            // A clock that does not matter is only known not to be negative.
            row.fill(own[0]);
            clocks.iter().zip(own).for_each(|(&j, &bound)| row[j as usize] = bound);
        }
        (0..dim).for_each(|clock| cells[clock * dim + clock] = Bound::LE_ZERO);
        *zone = Dbm::from_cells(dim, cells);
        true
    }
}

impl Bucket {
    fn new(product: &Product, key: Key, abstraction: Abstraction, ceiling: i64) -> Self {
        let mut entries: SmallVec<[(u32, i64, i64); 32]> = smallvec::smallvec![(0, 0, 0)];
        for (index, side) in product.sides.iter().enumerate() {
            let both = index == SPECIFICATION
                || abstraction == Abstraction::Covering
                || index == IMPLEMENTATION && abstraction == Abstraction::Bisimulation;
            for (clock, lower, upper) in
                side.semantics.clock_bounds().in_state(side.state(key[index]))
            {
                let (lower, upper) =
                    if both { (lower.max(upper), lower.max(upper)) } else { (lower, upper) };
                if lower.max(upper) != NO_BOUND {
                    entries.push((clock as u32, lower.min(ceiling), upper.min(ceiling)));
                }
            }
        }
        entries.sort_unstable();
        entries.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                (kept.1, kept.2) = (kept.1.max(next.1), kept.2.max(next.2));
            }
            is_same
        });
        let bounds = entries.iter().map(|it| it.1).chain(entries.iter().map(|it| it.2)).collect();
        Self {
            key,
            clocks: entries.iter().map(|it| it.0).collect(),
            bounds,
            members: SmallVec::new(),
        }
    }
}

/// The comparisons of two clocks, and a ceiling that is high enough to decide them after a reset.
/// `None` if there are none, or they are not a few fixed ones.
fn diagonals(networks: &[&Network]) -> Option<(Vec<Constraint>, i64)> {
    let (mut found, mut compared, mut set) = (Vec::new(), 0i64, Durations(Some(0)));
    let processes =
        || networks.iter().flat_map(|&it| it.processes.iter().map(move |process| (it, process)));
    for (network, process) in processes() {
        let invariants = process.locations.iter().map(|location| &location.invariant);
        for condition in invariants.chain(process.edges.iter().map(|edge| &edge.guard)) {
            for bound in condition.clock_bounds() {
                let (lo, hi) = bound.limit.range(&network.slots, &|_| None);
                compared = compared.max(lo.saturating_abs()).max(hi.saturating_abs());
                if bound.left.base != 0 && bound.right.base != 0 {
                    let is_fixed = bound.left.offset.is_none() && bound.right.offset.is_none();
                    (is_fixed && lo == hi && lo.abs() <= i64::MAX_CONSTANT).then_some(())?;
                    let (left, right) = (bound.left.base, bound.right.base);
                    let diagonal = Constraint { left, right, bound: Bound::new(lo, bound.strict) };
                    if !found.contains(&diagonal) && !found.contains(&diagonal.negated()) {
                        found.push(diagonal);
                    }
                }
            }
        }
    }
    (1..=64).contains(&found.len()).then_some(())?;
    let updates = processes()
        .flat_map(|(it, process)| process.edges.iter().map(move |edge| (it, &edge.updates)));
    let bodies = networks
        .iter()
        .flat_map(|&it| it.functions.iter().map(move |function| (it, &function.body)));
    for (network, code) in updates.chain(bodies) {
        let code: &[Stmt] = code;
        Footprint::of(network, |footprint| footprint.statements(code))
            .clock_reads
            .is_empty()
            .then_some(())?;
        set.statements(code);
    }
    Some((found, compared.saturating_add(set.0?).min(i64::MAX_CONSTANT)))
}

/// The largest value that a clock is set to, if all are constants.
struct Durations(Option<i64>);

impl Visitor for Durations {
    fn on_duration(&mut self, duration: &tioco_model::Expr) {
        self.0 = self.0.zip(duration.as_const()).map(|(largest, value)| largest.max(value));
    }
}
