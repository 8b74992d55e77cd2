//! Values of `text` and opaque types, as integers.
//!
//! A symbol is derived from its text, so literals mean the same in every network. The table
//! resolves collisions, so equal symbols always mean equal texts.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hashbrown::HashMap;

type Shared = HashMap<i64, &'static str>;

/// Code runs without a table at hand, but an `extern fn` needs the texts of its arguments, and
/// makes texts of its own. Once there is such a function, every table falls back on this one.
static SHARED: OnceLock<Mutex<Shared>> = OnceLock::new();

fn shared() -> Option<MutexGuard<'static, Shared>> {
    Some(SHARED.get()?.lock().unwrap_or_else(PoisonError::into_inner))
}

fn share(symbol: i64, text: &str) {
    if let Some(mut shared) = shared() {
        shared.entry(symbol).or_insert_with(|| Box::leak(text.into()));
    }
}

pub(crate) const MAX_SYMBOL: i64 = (1 << 60) - 1;

/// The symbol of a literal. The empty text is 0.
pub fn symbol_of(text: &str) -> i64 {
    let mix = |hash: u64, byte: u8| {
        (hash ^ (u64::from(byte) + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    };
    text.bytes().fold(0, mix) as i64 & MAX_SYMBOL
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    texts: HashMap<i64, Box<str>>,
}

impl Hash for Symbols {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Vec::from_iter(self.all().iter().map(|symbol| &self.texts[symbol])).hash(state);
    }
}

impl Symbols {
    /// Starts the text of an opaque value that is not a JSON string; its JSON follows.
    pub const JSON: char = '\0';

    pub fn intern(&mut self, text: &str) -> i64 {
        if text.is_empty() {
            return 0;
        }
        let mut symbol = symbol_of(text).max(1);
        while **self.texts.entry(symbol).or_insert_with(|| text.into()) != *text {
            symbol = symbol % MAX_SYMBOL + 1;
        }
        share(symbol, text);
        symbol
    }

    /// Makes these texts, and all that any table takes from now on, known to every table.
    pub(crate) fn share(&self) {
        SHARED.get_or_init(Mutex::default);
        self.texts.iter().for_each(|(&symbol, text)| share(symbol, text));
    }

    pub fn text(&self, symbol: i64) -> Option<&str> {
        let own = if symbol == 0 { Some("") } else { self.texts.get(&symbol).map(|text| &**text) };
        own.or_else(|| shared()?.get(&symbol).copied())
    }

    /// Makes up a symbol that is not in the table.
    pub fn name_new(&mut self, prefix: &str) -> i64 {
        let mut serial = self.texts.len();
        loop {
            serial += 1;
            let text = format!("{prefix}{serial}");
            if !self.texts.contains_key(&symbol_of(&text)) {
                return self.intern(&text);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Every symbol, in ascending order.
    pub fn all(&self) -> Vec<i64> {
        let mut symbols: Vec<_> = self.texts.keys().copied().collect();
        symbols.sort_unstable();
        symbols
    }

    /// Forgets the symbols that nothing holds any more.
    pub fn retain(&mut self, mut in_use: impl FnMut(i64) -> bool) {
        self.texts.retain(|&symbol, _| in_use(symbol));
    }

    pub fn extend(&mut self, other: &Self) {
        self.texts.extend(other.texts.iter().map(|(&symbol, text)| (symbol, text.clone())));
    }
}
