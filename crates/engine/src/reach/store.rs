//! Arenas for packed discrete states, and for the summaries of the zones that each has.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use tioco_zones::Shape;

/// Numbers packed states in the order in which they are first seen.
pub(super) struct States {
    width: usize,
    words: Vec<u64>,
    index: HashTable<u32>,
}

impl States {
    pub fn new(width: usize) -> Self {
        Self { width, words: Vec::new(), index: HashTable::new() }
    }

    /// Only the first words count, up to the width.
    #[inline]
    pub fn number(&mut self, packed: &[u64]) -> u32 {
        self.find(packed).unwrap_or_else(|| {
            let (width, words, id) = (self.width, &mut self.words, self.index.len() as u32);
            words.extend_from_slice(&packed[..width]);
            let hash_of = |id: &u32| hash(&words[*id as usize * width..][..width]);
            *self.index.insert_unique(hash_of(&id), id, hash_of).get()
        })
    }

    #[inline]
    pub fn find(&self, packed: &[u64]) -> Option<u32> {
        let is_same = |&id: &u32| self.get(id).iter().zip(packed).all(|(known, new)| known == new);
        self.index.find(hash(&packed[..self.width]), is_same).copied()
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[u64] {
        &self.words[id as usize * self.width..][..self.width]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + self.index.allocation_size()
    }
}

#[inline]
fn hash(packed: &[u64]) -> u64 {
    match packed {
        [word] => FixedState::default().hash_one(word),
        _ => FixedState::default().hash_one(packed),
    }
}

/// For each discrete state, summaries of which none lies within another.
pub(super) trait Zones {
    fn covers(&mut self, state: u32, summary: &[i64]) -> bool;

    /// Unless it is covered, keeps the summary for `owner` and gives its address. The owners of the
    /// summaries that it replaces are added to `replaced`.
    fn insert(
        &mut self,
        state: u32,
        summary: &[i64],
        owner: u32,
        replaced: &mut Vec<u32>,
    ) -> Option<u32>;

    fn read(&self, address: u32, summary: &mut [i64]);

    fn bytes(&self) -> usize;
}

/// Uses the narrowest integers that hold summaries with bounds up to `largest_bound`.
pub(super) fn zones(largest_bound: i64) -> Box<dyn Zones> {
    match Shape::largest_entry(largest_bound) {
        ..=0x7f => Box::new(Arena::<i8>::default()),
        0x80..=0x7fff => Box::new(Arena::<i16>::default()),
        0x8000..=0x7fff_ffff => Box::new(Arena::<i32>::default()),
        _ => Box::new(Arena::<i64>::default()),
    }
}

trait Entry: Copy + Default + Ord + Into<i64> {
    fn narrow(value: i64) -> Self;
}

macro_rules! entries {
    ($($int:ty),*) => {$(
        impl Entry for $int {
            #[inline(always)]
            fn narrow(value: i64) -> Self {
                debug_assert!(Self::try_from(value).is_ok());
                value as Self
            }
        }
    )*};
}
entries!(i8, i16, i32, i64);

/// Summaries are padded to whole blocks, which are compared in vector registers.
const BLOCK: usize = 16;

#[derive(Clone, Copy, Default)]
struct Member {
    /// A subset of the signature of every summary that covers this one.
    signature: u64,
    address: u32,
    owner: u32,
}

/// A run of members, with room up to a power of two.
#[derive(Clone, Copy, Default)]
struct Group {
    start: u32,
    len: u32,
    room: u32,
}

impl Group {
    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// Runs of items, of which those given back are used again.
#[derive(Default)]
struct Pool<T> {
    items: Vec<T>,
    /// The starts of free runs, by a class that stands for their length.
    free: Vec<Vec<u32>>,
}

impl<T: Copy + Default> Pool<T> {
    #[inline]
    fn allocate(&mut self, class: usize, len: usize) -> u32 {
        self.free.get_mut(class).and_then(Vec::pop).unwrap_or_else(|| {
            self.items.resize(self.items.len() + len, T::default());
            (self.items.len() - len) as u32
        })
    }

    fn release(&mut self, class: usize, start: u32) {
        self.free.resize_with(self.free.len().max(class + 1), Vec::new);
        self.free[class].push(start);
    }
}

#[derive(Default)]
struct Arena<E> {
    groups: Vec<Group>,
    members: Pool<Member>,
    blocks: Pool<[E; BLOCK]>,
    /// The summary being looked up.
    probe: Vec<[E; BLOCK]>,
}

impl<E: Entry> Arena<E> {
    /// Narrows `summary` into the probe, and gives its signature: mostly, the order of the clocks.
    #[inline]
    fn load(&mut self, summary: &[i64]) -> u64 {
        self.probe.clear();
        self.probe.resize(summary.len().div_ceil(BLOCK), [E::default(); BLOCK]);
        let entries = self.probe.as_flattened_mut().iter_mut().zip(summary);
        entries.for_each(|(entry, &value)| *entry = E::narrow(value));
        self.probe.iter().fold(0, |signature: u64, block| {
            let mut bits = 0u16;
            for (lane, &entry) in block.iter().enumerate() {
                bits |= u16::from(entry > E::narrow(1)) << lane;
            }
            signature.rotate_left(BLOCK as u32) | u64::from(bits)
        })
    }

    #[inline]
    fn stored(&self, member: &Member) -> &[[E; BLOCK]] {
        &self.blocks.items[member.address as usize..][..self.probe.len()]
    }

    #[inline]
    fn covers_probe(&self, group: Group, signature: u64) -> bool {
        // Recent zones are the likeliest to cover a new one.
        self.members.items[group.range()].iter().rev().any(|member| {
            signature & !member.signature == 0 && is_within(&self.probe, self.stored(member))
        })
    }

    /// Drops the members that the probe covers.
    #[inline]
    fn evict(&mut self, group: &mut Group, signature: u64, replaced: &mut Vec<u32>) {
        for index in group.range().rev() {
            let member = self.members.items[index];
            if member.signature & !signature == 0 && is_within(self.stored(&member), &self.probe) {
                replaced.push(member.owner);
                self.blocks.release(self.probe.len(), member.address);
                group.len -= 1;
                self.members.items[index] = self.members.items[group.range().end];
            }
        }
    }

    #[inline]
    fn append(&mut self, group: &mut Group, member: Member) {
        if group.len == group.room {
            let room = (2 * group.room).max(1);
            let start = self.members.allocate(room.ilog2() as usize, room as usize);
            if group.room > 0 {
                self.members.items.copy_within(group.range(), start as usize);
                self.members.release(group.room.ilog2() as usize, group.start);
            }
            (group.start, group.room) = (start, room);
        }
        self.members.items[group.range().end] = member;
        group.len += 1;
    }
}

#[inline(always)]
fn is_within<E: Entry>(inner: &[[E; BLOCK]], outer: &[[E; BLOCK]]) -> bool {
    inner.iter().zip(outer).all(|(inner, outer)| {
        let mut exceeds = false;
        for lane in 0..BLOCK {
            exceeds |= inner[lane] > outer[lane];
        }
        !exceeds
    })
}

impl<E: Entry> Zones for Arena<E> {
    fn covers(&mut self, state: u32, summary: &[i64]) -> bool {
        let signature = self.load(summary);
        self.groups.get(state as usize).is_some_and(|&group| self.covers_probe(group, signature))
    }

    fn insert(
        &mut self,
        state: u32,
        summary: &[i64],
        owner: u32,
        replaced: &mut Vec<u32>,
    ) -> Option<u32> {
        if self.groups.len() <= state as usize {
            self.groups.resize(state as usize + 1, Group::default());
        }
        let (mut group, signature) = (self.groups[state as usize], self.load(summary));
        if self.covers_probe(group, signature) {
            return None;
        }
        self.evict(&mut group, signature, replaced);
        let address = self.blocks.allocate(self.probe.len(), self.probe.len());
        self.blocks.items[address as usize..][..self.probe.len()].copy_from_slice(&self.probe);
        self.append(&mut group, Member { signature, address, owner });
        self.groups[state as usize] = group;
        Some(address)
    }

    fn read(&self, address: u32, summary: &mut [i64]) {
        let entries = self.blocks.items[address as usize..].as_flattened();
        summary.iter_mut().zip(entries).for_each(|(value, &entry)| *value = entry.into());
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.groups[..])
            + size_of_val(&self.members.items[..])
            + size_of_val(&self.blocks.items[..])
    }
}
