//! Queries, in UPPAAL's syntax.

use std::sync::Arc;

use tioco_model::{Formula, Query, Source};

use super::{Lowering, Value};
use crate::clike::Result;
use crate::clike::syntax::{Dialect, Kind, Node, Notes, Parser, Text};

enum Form {
    Path(fn(Formula) -> Query, Node),
    LeadsTo(Node, Node),
}

impl Lowering {
    pub fn query(&mut self, source: &Arc<Source>) -> Result<Query> {
        let mut notes = Notes::default();
        let form = Parser::run(&Text::whole(source), Dialect::Query, &mut notes, form)?;
        self.warnings.append(&mut notes.warnings);
        (self.source, self.dialect, self.work) = (source.clone(), Dialect::Query, 0);
        let deadlock = ("deadlock".into(), Value::Formula(Formula::Deadlocked(true)));
        self.with([deadlock], |this| match form {
            Form::Path(query, node) => this.formula(&node).map(query),
            Form::LeadsTo(cause, effect) => {
                Ok(Query::LeadsTo(this.formula(&cause)?, this.formula(&effect)?))
            }
        })
    }

    /// What a name that the user gives, outside the model, stands for.
    pub fn named(&mut self, node: &Node, source: &Arc<Source>) -> Result<Value> {
        (self.source, self.dialect) = (source.clone(), Dialect::Query);
        self.value(node)
    }

    fn formula(&mut self, node: &Node) -> Result<Formula> {
        let value = self.observing(node.at, |this| this.value(node))?;
        self.to_formula(value, node.at)
    }
}

fn form(parser: &mut Parser) -> Result<Form> {
    if let Some(kind) = foreign_kind(parser) {
        return Err(parser.unsupported(&kind));
    }
    let query: fn(Formula) -> Query = match [0, 1, 2].map(|distance| parser.peek(distance)) {
        ["E", "<", ">"] => Query::Possibly,
        ["A", "[", "]"] => Query::Invariantly,
        ["A", "<", ">"] => Query::Eventually,
        ["E", "[", "]"] => Query::PotentiallyAlways,
        ["deadlock", "", _] => {
            let deadlock = parser.expression()?;
            let free = Node { at: deadlock.at, kind: Kind::Not(Box::new(deadlock)) };
            return Ok(Form::Path(Query::Invariantly, free));
        }
        _ if parser.will_meet("-->") => {
            let cause = parser.expression()?;
            parser.expect("-->")?;
            return Ok(Form::LeadsTo(cause, parser.expression()?));
        }
        _ => {
            return Err(
                parser.expected("`E<> p`, `A[] p`, `A<> p`, `E[] p`, `p --> q` or `deadlock`")
            );
        }
    };
    for _ in 0..3 {
        parser.advance();
    }
    let node = parser.expression()?;
    match parser.peek(0) {
        "under" => Err(parser.unsupported("queries under a strategy")),
        _ => Ok(Form::Path(query, node)),
    }
}

/// The name of a kind of query that tioco does not answer.
fn foreign_kind(parser: &Parser) -> Option<String> {
    let (first, second) = (parser.peek(0), parser.peek(1));
    let family = match (first, second) {
        ("sup" | "inf" | "bounds", ":" | "{") => "queries for extreme values",
        ("Pr", "[" | "(") | ("simulate", _) if !parser.will_meet("-->") => "statistical queries",
        ("E", "[") if parser.peek(2) != "]" && !parser.will_meet("-->") => {
            return Some("statistical queries (`E[…]`)".into());
        }
        ("control" | "control_t", ":" | "*") => "game queries",
        ("{", _) | ("E", "<")
            if parser.will_meet("control")
                && parser.will_meet(":")
                && (first == "{" || parser.peek(4) == ":") =>
        {
            return Some("game queries (`control`)".into());
        }
        ("strategy", _) if parser.peek(2) == "=" => "strategy queries",
        (
            "minE" | "maxE" | "minPr" | "maxPr" | "saveStrategy" | "loadStrategy",
            "(" | "[" | "{",
        ) => "strategy queries",
        ("sat", ":") => "queries on sequence charts",
        (
            "refinement" | "consistency" | "specification" | "implementation" | "determinism",
            ":",
        ) => "ECDAR's queries on UPPAAL models",
        _ => return None,
    };
    Some(format!("{family} (`{first}`)"))
}
