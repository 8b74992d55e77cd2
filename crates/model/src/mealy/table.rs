//! Numbering of distinct sequences, in the order in which they are first seen.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Slices stored end to end.
#[derive(Clone, Debug)]
pub(super) struct Lists<T> {
    items: Vec<T>,
    bounds: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), bounds: vec![0] }
    }
}

impl<T> Lists<T> {
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) -> u32 {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
        self.len() - 1
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.bounds[id as usize] as usize..self.bounds[id as usize + 1] as usize]
    }

    pub fn len(&self) -> u32 {
        self.bounds.len() as u32 - 1
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}

/// Gives each distinct slice a number.
#[derive(Clone, Debug, Default)]
pub struct Table<T> {
    lists: Lists<T>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl<T: Copy + Eq + Hash> Table<T> {
    #[inline]
    pub fn intern(&mut self, list: &[T]) -> u32 {
        if let Some(id) = self.find(list) {
            return id;
        }
        let Self { lists, ids, hasher } = self;
        let id = lists.push(list.iter().copied());
        ids.insert_unique(hasher.hash_one(list), id, |&id| hasher.hash_one(lists.get(id)));
        id
    }

    #[inline]
    pub fn find(&self, list: &[T]) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(list), |&id| self.get(id) == list).copied()
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[T] {
        self.lists.get(id)
    }

    pub fn count(&self) -> u32 {
        self.lists.len()
    }

    /// The slices' total length.
    pub fn size(&self) -> usize {
        self.lists.items().len()
    }
}

/// Gives each distinct text a number.
#[derive(Clone, Debug, Default)]
pub struct Names {
    texts: Lists<u8>,
    /// Each text's key and number.
    ids: HashTable<(u64, u32)>,
    hasher: RandomState,
}

/// A text of up to this many bytes is its own key, so finding it reads no other memory.
const INLINE: usize = 7;

impl Names {
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| self.add(name))
    }

    fn add(&mut self, name: &str) -> u32 {
        let (key, id) = (self.key(name), self.texts.push(name.bytes()));
        let hash = |&(key, _): &(u64, u32)| self.hasher.hash_one(key);
        self.ids.insert_unique(hash(&(key, id)), (key, id), hash);
        id
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        let key = self.key(name);
        let is_it = |&(own, id): &(u64, u32)| {
            own == key && (name.len() <= INLINE || self.texts.get(id) == name.as_bytes())
        };
        self.ids.find(self.hasher.hash_one(key), is_it).map(|&(_, id)| id)
    }

    #[inline]
    fn key(&self, name: &str) -> u64 {
        if name.len() <= INLINE {
            name.bytes().fold(1, |key, byte| key << 8 | u64::from(byte))
        } else {
            self.hasher.hash_one(name) | 1 << 63
        }
    }

    pub fn get(&self, id: u32) -> &str {
        str::from_utf8(self.texts.get(id)).expect("only texts are stored")
    }

    pub fn count(&self) -> u32 {
        self.texts.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|id| self.get(id))
    }
}
