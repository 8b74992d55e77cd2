//! The names that can stand at a cursor.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tioco_lang::{Index, Symbol, SymbolKind as Kind};

use super::document::Document;

/// The protocol's numbers for kinds of items. An editor that lists none knows only the basic ones.
const VALUE: u8 = 12;
const KEYWORD: u8 = 14;
const LAST_BASIC_KIND: u8 = 18;

impl Document {
    /// What a file that imports this one can name, with the numbers of the symbols.
    pub fn exports(&self) -> impl Iterator<Item = (usize, &Symbol)> {
        self.index().symbols.iter().enumerate().filter(|(_, symbol)| {
            symbol.scope == (0..self.text().len())
                && !matches!(symbol.kind, Kind::Action | Kind::Field)
        })
    }

    pub fn completion(&self, offset: usize, knows_all_kinds: bool) -> Value {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let before = self.text()[..offset].trim_end_matches(is_word).trim_end();
        let symbols = &self.index().symbols;
        let visible =
            || symbols.iter().filter(|it| (it.scope.start..=it.scope.end).contains(&offset));
        let item = |symbol: &Symbol| (symbol.name.clone(), icon(symbol.kind));
        let mut items = BTreeMap::new();
        if let Some(owner) = before.strip_suffix('.') {
            let name = &owner[owner.trim_end_matches(is_word).len()..];
            let owner = visible().find(|symbol| symbol.name == name);
            match owner.and_then(|symbol| self.imported(symbol.path.as_ref()?)) {
                Some(file) => items.extend(file.exports().map(|(_, symbol)| item(symbol))),
                None => {
                    let is_type = owner.is_some_and(|symbol| symbol.kind == Kind::Type);
                    let wanted = if is_type { Kind::Variant } else { Kind::Field };
                    items.extend(visible().filter(|symbol| symbol.kind == wanted).map(item));
                }
            }
        } else if before.ends_with("->") && !is_in_signature(before) {
            items.extend(visible().filter(|symbol| symbol.kind == Kind::State).map(item));
            if self.is_in_purpose(offset) {
                items.extend(["accept", "reject"].map(|word| (word.into(), KEYWORD)));
            }
        } else {
            items.extend(Index::vocabulary().map(|word| (word.into(), KEYWORD)));
            items.extend(
                visible().filter(|it| !matches!(it.kind, Kind::State | Kind::Field)).map(item),
            );
        }
        let known = |kind| if knows_all_kinds || kind <= LAST_BASIC_KIND { kind } else { VALUE };
        items
            .into_iter()
            .map(|(label, kind)| json!({ "label": label, "kind": known(kind) }))
            .collect()
    }

    fn is_in_purpose(&self, offset: usize) -> bool {
        let index = self.index();
        let earlier = index.mentions.iter().filter(|it| it.declares && it.at.end <= offset);
        let mut kinds = earlier.map(|mention| index.symbols[mention.symbol].kind);
        kinds.rfind(|kind| matches!(kind, Kind::Component | Kind::Purpose)) == Some(Kind::Purpose)
    }
}

/// There, an arrow leads to a type or an action rather than to a state.
fn is_in_signature(before: &str) -> bool {
    let line = before.lines().next_back().unwrap_or_default().trim_start();
    line.trim_start_matches("extern ").starts_with("fn ") || line.contains("rename(")
}

/// The protocol's `CompletionItemKind`.
fn icon(kind: Kind) -> u8 {
    match kind {
        Kind::Function => 3,
        Kind::Field => 5,
        Kind::Variable | Kind::Clock | Kind::Local => 6,
        Kind::Component | Kind::System | Kind::Purpose => 7,
        Kind::Import => 9,
        Kind::Variant | Kind::State => 20,
        Kind::Constant => 21,
        Kind::Type => 22,
        Kind::Action => 23,
    }
}
