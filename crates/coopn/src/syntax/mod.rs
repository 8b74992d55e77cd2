//! Reading text: tokens, then modules as lists of statements, then terms by their sorts.

mod formulas;
mod lexer;
mod modules;
mod notation;
mod parser;
mod terms;

pub(crate) use lexer::{Lexeme, MAX_TOKENS, Token, span_of, split, tokens, too_many_tokens};
pub(crate) use modules::{Module, ModuleKind, Section, Statement, modules};
pub(crate) use notation::{Build, Grammar, Notation};
pub(crate) use parser::{Parser, Range};
