//! Packing the slots of a state into a few words.

use std::ops::Range;

use tioco_model::Network;

struct Field {
    slot: usize,
    lo: i64,
    shift: u32,
    mask: u64,
}

/// The words that tell states apart come first, and those of meta variables last.
pub(super) struct Layout {
    /// The fields of each word.
    words: Vec<Vec<Field>>,
    /// By slot, its word and its bits there.
    places: Vec<(usize, u64)>,
    pub identity: usize,
}

impl Layout {
    pub fn new(network: &Network) -> Self {
        let mut is_meta = vec![false; network.slots.len()];
        for variable in network.variables.iter().filter(|variable| variable.meta) {
            is_meta[variable.slot as usize..][..variable.ty.width()].fill(true);
        }
        let mut layout =
            Self { words: Vec::new(), places: vec![(0, 0); is_meta.len()], identity: 0 };
        layout.add(network, (0..is_meta.len()).filter(|&slot| !is_meta[slot]));
        layout.identity = layout.words.len();
        layout.add(network, (0..is_meta.len()).filter(|&slot| is_meta[slot]));
        layout
    }

    fn add(&mut self, network: &Network, slots: impl Iterator<Item = usize>) {
        let mut used = u64::BITS;
        for slot in slots {
            let range = &network.slots[slot];
            let bits = (u64::BITS - range.hi.abs_diff(range.lo).leading_zeros()).max(1);
            if used + bits > u64::BITS {
                self.words.push(Vec::new());
                used = 0;
            }
            let (word, mask) = (self.words.len() - 1, u64::MAX >> (u64::BITS - bits));
            self.words[word].push(Field { slot, lo: range.lo, shift: used, mask });
            self.places[slot] = (word, mask << used);
            used += bits;
        }
    }

    pub fn words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn pack(&self, state: &[i64], packed: &mut [u64]) {
        for (word, fields) in packed.iter_mut().zip(&self.words) {
            *word = fields.iter().fold(0, |word, field| {
                let value = state[field.slot].wrapping_sub(field.lo) as u64;
                debug_assert!(value <= field.mask, "a slot is out of its range");
                word | value << field.shift
            });
        }
    }

    #[inline]
    pub fn unpack(&self, packed: &[u64], state: &mut [i64]) {
        for (word, fields) in packed.iter().zip(&self.words) {
            for field in fields {
                state[field.slot] =
                    field.lo.wrapping_add((word >> field.shift & field.mask) as i64);
            }
        }
    }

    /// Sets the bits of these slots.
    pub fn mark(&self, slots: Range<u32>, packed: &mut [u64]) {
        for &(word, bits) in &self.places[slots.start as usize..slots.end as usize] {
            packed[word] |= bits;
        }
    }
}
