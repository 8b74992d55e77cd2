//! Renaming within one file. It is refused unless every name keeps its meaning.

use serde_json::{Value, json};
use tioco_lang::{Index, SymbolKind};

use super::document::Document;

impl Document {
    pub fn rename(&self, offset: usize, new: &str) -> Result<Value, String> {
        let index = self.index();
        if index.has_syntax_errors {
            return Err("mend the syntax errors first, since they may hide uses of the name".into());
        }
        let mention =
            index.mention_at(offset).ok_or("this is not a name that the file declares")?;
        let symbol = &index.symbols[mention.symbol];
        let has_imports = index.symbols.iter().any(|symbol| symbol.path.is_some());
        if symbol.kind == SymbolKind::Action && has_imports {
            return Err(format!(
                "`{}` may connect to a component in an imported file",
                symbol.name
            ));
        }
        let places = || index.mentions_of(mention.symbol).map(|mention| mention.at.clone());
        let (mut text, mut copied) = (String::new(), 0);
        for place in places() {
            text.extend([&self.text()[copied..place.start], new]);
            copied = place.end;
        }
        let renamed = Self::new(&self.uri, None, text + &self.text()[copied..]);

        let errors = |it: &Self| it.check().iter().filter(|it| it.is_error()).count();
        let is_one_word =
            renamed.index().symbols.get(mention.symbol).is_some_and(|it| it.name == new);
        if !is_one_word || links(renamed.index()) != links(index) || errors(&renamed) > errors(self)
        {
            return Err(format!("`{new}` is taken here, or is not a name"));
        }
        let edits = places().map(|place| json!({ "range": self.range(place), "newText": new }));
        Ok(json!({ "changes": { &self.uri: edits.collect::<Vec<_>>() } }))
    }
}

/// Which symbol each name stands for, in the order of the text.
fn links(index: &Index) -> Vec<usize> {
    index.mentions.iter().map(|mention| mention.symbol).collect()
}
