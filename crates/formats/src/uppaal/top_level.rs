//! What stands beside declarations: instantiations, priorities and the `system` line.

use super::file::Template;
use crate::clike::Result;
use crate::clike::syntax::{At, Declaration, Name, Node, Parser, Variable};

/// The names on each level of priority, lowest first.
pub type SystemLine = Vec<Vec<(Name, At)>>;

pub enum Item {
    Declaration(Declaration),
    Template(Template),
    Instantiation(Instantiation),
    /// The levels of `chan priority`, lowest first.
    Priorities(Vec<Vec<Node>>),
    System(SystemLine),
}

/// `name(parameters) = template(arguments);`
pub struct Instantiation {
    pub name: Name,
    pub parameters: Vec<Variable>,
    pub template: Name,
    pub arguments: Vec<Node>,
    pub at: At,
}

pub fn items(parser: &mut Parser) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    while !parser.is_done() {
        match (parser.peek(0), parser.peek(1)) {
            (";", _) => drop(parser.advance()),
            // Hints for UPPAAL's search and for its charts, which change no answer.
            ("progress" | "gantt", "{") => skip_block(parser)?,
            ("before_update" | "after_update", "{") => {
                return Err(parser.unsupported("`before_update` and `after_update` blocks"));
            }
            ("query", "{") => return Err(parser.unsupported("queries within an `.xta` file")),
            ("import", _) => return Err(parser.unsupported("external functions (`import`)")),
            ("dynamic", _) if parser.peek(2) == "(" => {
                return Err(parser.unsupported("dynamic templates"));
            }
            ("IO", _) if parser.peek(2) == "{" => {
                return Err(parser.unsupported("ECDAR's `IO` declarations"));
            }
            ("process", _) if matches!(parser.peek(2), "(" | "{") => {
                parser.advance();
                items.push(Item::Template(super::xta::template(parser)?));
            }
            ("system", _) => {
                parser.advance();
                items.push(Item::System(levels(parser, |parser| {
                    let at = parser.here();
                    Ok((parser.name()?, at))
                })?));
            }
            ("chan", "priority") if !matches!(parser.peek(2), ";" | "," | "[") => {
                parser.advance();
                parser.advance();
                items.push(Item::Priorities(levels(parser, |parser| parser.postfix())?));
            }
            (_, "=" | ":=" | "(") => items.push(Item::Instantiation(instantiation(parser)?)),
            _ => items.extend(parser.declaration()?.into_iter().map(Item::Declaration)),
        }
    }
    Ok(items)
}

fn levels<T>(parser: &mut Parser, item: fn(&mut Parser) -> Result<T>) -> Result<Vec<Vec<T>>> {
    let mut levels = vec![parser.separated(|parser| item(parser))?];
    while parser.eat("<") {
        levels.push(parser.separated(|parser| item(parser))?);
    }
    parser.expect(";")?;
    Ok(levels)
}

fn instantiation(parser: &mut Parser) -> Result<Instantiation> {
    let start = parser.here();
    let name = parser.name()?;
    let parameters = if parser.eat("(") { parser.parameters(&name, ")")? } else { Vec::new() };
    if !parser.eat(":=") {
        parser.expect("=")?;
    }
    let template = parser.name()?;
    parser.expect("(")?;
    let arguments = parser.arguments(&template)?;
    let at = parser.since(start);
    parser.expect(";")?;
    Ok(Instantiation { name, parameters, template, arguments, at })
}

fn skip_block(parser: &mut Parser) -> Result<()> {
    while !parser.is_done() && parser.peek(0) != "}" {
        parser.advance();
    }
    parser.expect("}")
}
