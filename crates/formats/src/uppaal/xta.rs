//! Templates that are written as text, as in an `.xta` file.

use hashbrown::HashMap;
use tioco_model::Stay;

use super::file::{Location, Template, Transition, synchronisation};
use crate::clike::Result;
use crate::clike::syntax::{Name, Parser};

/// Each location's index by its name.
type Names = HashMap<Name, u32>;

/// What follows `process`.
pub fn template(parser: &mut Parser) -> Result<Template> {
    let (at, name) = (parser.here(), parser.name()?);
    let parameters = if parser.eat("(") { parser.parameters(&name, ")")? } else { Vec::new() };
    parser.expect("{")?;
    let mut declarations = Vec::new();
    while !parser.eat("state") {
        declarations.extend(parser.declaration()?);
    }
    let mut names = Names::new();
    let mut locations = parser.list(";", |parser| location(parser, &mut names))?;
    if parser.peek(0) == "branchpoint" {
        return Err(parser.unsupported("probabilistic branches"));
    }
    while let "commit" | "urgent" = parser.peek(0) {
        let stay = if parser.advance() == "commit" { Stay::Committed } else { Stay::Urgent };
        for index in parser.list(";", |parser| reference(parser, &names))? {
            let own = &mut locations[index as usize].stay;
            if *own != Stay::Committed {
                *own = stay;
            }
        }
    }
    parser.expect("init")?;
    let initial = reference(parser, &names)?;
    parser.expect(";")?;
    let (mut transitions, mut source) = (Vec::new(), None);
    if parser.eat("trans") {
        transitions = parser.list(";", |parser| transition(parser, &names, &mut source))?;
    }
    parser.expect("}")?;
    Ok(Template { name, parameters, declarations, locations, initial, transitions, at })
}

fn location(parser: &mut Parser, names: &mut Names) -> Result<Location> {
    if names.contains_key(parser.peek(0)) {
        return Err(parser.error(format!("two locations are named `{}`", parser.peek(0))));
    }
    let (at, name) = (parser.here(), parser.name()?);
    names.insert(name.clone(), names.len() as u32);
    let mut invariants = Vec::new();
    if parser.eat("{") {
        if !matches!(parser.peek(0), ";" | "}") {
            invariants = parser.separated(Parser::expression)?;
        }
        // An exponential rate, which changes no answer.
        while parser.eat(";") || parser.eat(":") {
            parser.expression()?;
        }
        parser.expect("}")?;
    }
    Ok(Location { name: name.to_string(), invariants, stay: Stay::Timed, at })
}

fn reference(parser: &mut Parser, names: &Names) -> Result<u32> {
    let Some(&index) = names.get(parser.peek(0)) else {
        let known = names.keys().map(|name| &**name);
        return Err(parser.expected("a location").suggest(parser.peek(0), known));
    };
    parser.advance();
    Ok(index)
}

/// An edge that starts with its arrow has the source of the `last` one.
fn transition(parser: &mut Parser, names: &Names, last: &mut Option<u32>) -> Result<Transition> {
    let start = parser.here();
    let source = match *last {
        Some(source) if parser.peek(0) == "-" => source,
        _ => *last.insert(reference(parser, names)?),
    };
    // `-u->` is an edge that is not controllable, which matters only in games.
    let is_arrow = parser.eat("-") && (!parser.eat("u") || parser.eat("-")) && parser.eat(">");
    if !is_arrow {
        return Err(parser.expected("`->`"));
    }
    let (target, at) = (reference(parser, names)?, parser.since(start));
    parser.expect("{")?;
    let selects = labelled(parser, "select", Parser::binder)?;
    let guards = labelled(parser, "guard", Parser::expression)?;
    let mut channel = None;
    if parser.eat("sync") {
        channel = synchronisation(parser)?;
        parser.expect(";")?;
    }
    let updates = labelled(parser, "assign", Parser::expression)?;
    if parser.peek(0) == "probability" {
        return Err(parser.unsupported("probabilistic branches"));
    }
    parser.expect("}")?;
    Ok(Transition { source, target, selects, guards, channel, updates, at })
}

/// `keyword a, b;`, if that comes next.
fn labelled<'a, T>(
    parser: &mut Parser<'a>,
    keyword: &str,
    item: fn(&mut Parser<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    if parser.eat(keyword) { parser.list(";", item) } else { Ok(Vec::new()) }
}
