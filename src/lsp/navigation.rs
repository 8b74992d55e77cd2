//! Definitions, references and hover.

use std::ops::Range;

use serde_json::{Value, json};

use super::document::Document;

/// Of the declarations that share a name, as the sender and the receivers of an action do.
const DECLARATIONS_SHOWN: usize = 4;

impl Document {
    /// An editor could not open a file of the built-in library.
    pub fn definition(&self, offset: usize) -> Value {
        let place = |file: &Self, at| (!file.uri.starts_with("tioco:")).then(|| file.location(at));
        self.with_declarations(offset, place).into_iter().flatten().collect()
    }

    pub fn references(&self, offset: usize, with_declarations: bool) -> Value {
        let index = self.index();
        let mentions =
            index.mention_at(offset).into_iter().flat_map(|it| index.mentions_of(it.symbol));
        let wanted = mentions.filter(|mention| with_declarations || !mention.declares);
        wanted.map(|mention| self.location(mention.at.clone())).collect()
    }

    /// Each declaration's line, with the comment above it.
    pub fn hover(&self, offset: usize, format: &str) -> Value {
        let mut quoted = self.with_declarations(offset, |document, at| {
            let text = document.text();
            let start = text[..at.start].rfind('\n').map_or(0, |end| end + 1);
            let above = text[..start].lines().rev().map(str::trim);
            let mut lines: Vec<_> = above.take_while(|line| line.starts_with("//")).collect();
            lines.reverse();
            let own = text[start..].lines().next().unwrap_or_default().trim();
            lines.push(own.trim_end_matches([' ', '{']));
            // Indented code has no fence that a comment could close.
            lines.iter().map(|line| format!("    {line}\n")).collect::<String>()
        });
        quoted.dedup();
        quoted.truncate(DECLARATIONS_SHOWN);
        match quoted.concat() {
            text if text.is_empty() => Value::Null,
            text => json!({ "contents": { "kind": format, "value": text } }),
        }
    }

    /// Visits where the name at `offset` is declared, which may be in an imported file.
    fn with_declarations<T>(
        &self,
        offset: usize,
        visit: impl Fn(&Self, Range<usize>) -> T,
    ) -> Vec<T> {
        let declarations = |document: &Self, symbol| {
            let mentions = document.index().mentions_of(symbol).filter(|mention| mention.declares);
            mentions.map(|mention| visit(document, mention.at.clone())).collect()
        };
        let index = self.index();
        if let Some(mention) = index.mention_at(offset) {
            return declarations(self, mention.symbol);
        }
        let elsewhere = || {
            let mention = index.imported.iter().find(|mention| mention.touches(offset))?;
            let file = self.imported(index.symbols[mention.symbol].path.as_ref()?)?;
            let name = &self.text()[mention.at.clone()];
            let symbol = file.exports().find(|&(_, symbol)| symbol.name == name)?.0;
            Some(declarations(&file, symbol))
        };
        elsewhere().unwrap_or_default()
    }
}
