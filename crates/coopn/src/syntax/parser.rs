//! The tokens of one statement, taken apart at words that are in no bracket.

use std::rc::Rc;

use foldhash::HashMap;
use tioco_model::{Diagnostic, Span};

use super::terms::Reading;
use super::{Grammar, Token, span_of};

const MAX_STATEMENT_TOKENS: usize = 20_000;
const MAX_BRACKETS: usize = 64;

pub(crate) type Range = std::ops::Range<usize>;
pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Reads ranges of one statement.
pub(crate) struct Parser<'a> {
    pub grammar: &'a Grammar<'a>,
    pub tokens: &'a [Token],
    /// For each token, the place after it and, if it opens a bracket, after that is closed.
    pub(super) after: Vec<usize>,
    pub(super) chart: HashMap<Range, Rc<[Reading]>>,
    /// Why a special form could not be read.
    pub(super) hint: Option<Diagnostic>,
}

impl<'a> Parser<'a> {
    pub fn new(grammar: &'a Grammar<'a>, tokens: &'a [Token]) -> Parsed<Self> {
        if tokens.len() > MAX_STATEMENT_TOKENS {
            return Err(tokens[0]
                .error(format!("this statement has more than {MAX_STATEMENT_TOKENS} tokens")));
        }
        let (mut after, mut open): (Vec<_>, Vec<usize>) =
            ((1..=tokens.len()).collect(), Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            if token.opens() && open.len() == MAX_BRACKETS {
                return Err(token.error(format!("brackets nest deeper than {MAX_BRACKETS}")));
            } else if token.opens() {
                open.push(at);
            } else if token.closes() {
                let pairs = |start: &usize| {
                    ["()", "[]", "{}"].contains(&&*(tokens[*start].text.clone() + &token.text))
                };
                after[open
                    .pop()
                    .filter(pairs)
                    .ok_or_else(|| token.error("this bracket closes nothing"))?] = at + 1;
            }
        }
        match open.pop() {
            Some(at) => Err(tokens[at].error("this bracket is not closed")),
            None => Ok(Self { grammar, tokens, after, chart: HashMap::default(), hint: None }),
        }
    }

    pub fn all(&self) -> Range {
        0..self.tokens.len()
    }

    /// An empty range stands at the token before it.
    pub fn span(&self, range: &Range) -> Span {
        span_of(
            &self.tokens[if range.is_empty() {
                range.start.max(1) - 1..range.start.max(1)
            } else {
                range.clone()
            }],
        )
    }

    pub fn error(&self, range: &Range, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(range), "here")
    }

    /// The places of a word that are in no bracket. Its case does not matter.
    pub fn find(&self, range: &Range, word: &str) -> Vec<usize> {
        let starts = std::iter::successors(Some(range.start), |&at| self.after.get(at).copied());
        starts
            .take_while(|&at| at < range.end)
            .filter(|&at| self.tokens[at].is_keyword(word))
            .collect()
    }

    pub fn split(&self, range: &Range, word: &str) -> Vec<Range> {
        let ends = self.find(range, word).into_iter().chain([range.end]);
        ends.scan(range.start, |start, end| Some(std::mem::replace(start, end + 1)..end)).collect()
    }

    /// The two sides of the first such word.
    pub fn cut(&self, range: &Range, word: &str) -> Option<(Range, Range)> {
        self.find(range, word).first().map(|&at| (range.start..at, at + 1..range.end))
    }

    /// What is in the brackets, if the range is one pair of this kind.
    pub fn inside(&self, range: &Range, bracket: &str) -> Option<Range> {
        let is_whole = !range.is_empty()
            && self.tokens[range.start].is(bracket)
            && self.after[range.start] == range.end;
        is_whole.then(|| range.start + 1..range.end - 1)
    }
}
