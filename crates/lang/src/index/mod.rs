//! Where each name of a file is declared and used, for editors. It needs no types, so it also
//! covers what can be parsed of a file with errors.

mod walk;

use std::ops::Range;
use std::sync::Arc;

use tioco_model::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Constant,
    Type,
    Variant,
    Field,
    Function,
    Variable,
    Clock,
    Import,
    Component,
    System,
    Purpose,
    State,
    Action,
    /// A parameter, or a name that a label, `let` or `for` binds.
    Local,
}

/// Actions of one name are one symbol, since that is what connects components. So are fields of
/// one name, and variants of one name in one scope, which only types would tell apart.
#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// Where it can be used.
    pub scope: Range<usize>,
    /// What an import reads.
    pub path: Option<String>,
}

#[derive(Debug)]
pub struct Mention {
    pub at: Range<usize>,
    /// An index into [`Index::symbols`].
    pub symbol: usize,
    pub declares: bool,
}

#[derive(Debug, Default)]
pub struct Index {
    pub symbols: Vec<Symbol>,
    /// In the order of the text.
    pub mentions: Vec<Mention>,
    /// Each `name` of `Import.name`, with the symbol of the import.
    pub imported: Vec<Mention>,
    pub has_syntax_errors: bool,
}

impl Index {
    pub fn of(source: &Arc<Source>) -> Self {
        walk::index(source)
    }

    /// The name that a cursor is in or just after.
    pub fn mention_at(&self, offset: usize) -> Option<&Mention> {
        self.mentions.iter().find(|mention| mention.touches(offset))
    }

    pub fn mentions_of(&self, symbol: usize) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(move |mention| mention.symbol == symbol)
    }

    /// The words that the language itself gives a meaning: keywords, types and functions.
    pub fn vocabulary() -> impl Iterator<Item = &'static str> {
        const KEYWORDS: &str = "always and any as blocked clock component const controller \
            delayable eager either else enum exists extern false fn for forall fresh if imply \
            import initial initially input lazy let none not opaque or output purpose record \
            state sum system tau then true type var when while";
        let functions = crate::lower::BUILT_INS.iter().map(|(name, _)| *name);
        let others = crate::lower::TYPE_NAMES.into_iter().chain(crate::syntax::OPERATORS);
        KEYWORDS.split(' ').chain(functions).chain(others)
    }
}

impl Mention {
    pub fn touches(&self, offset: usize) -> bool {
        (self.at.start..=self.at.end).contains(&offset)
    }
}
