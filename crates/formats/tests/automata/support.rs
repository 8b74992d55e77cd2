//! Writing small models briefly.

use tioco_formats::uppaal::{self, Document};
use tioco_model::{Diagnostic, Network, Query, Source};

use crate::naive::Explorer;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// `head` is `Name(parameters) declarations`. Each line of `body` is a location, `name @ invariant`
/// or `name @ committed`, or an edge, `from -> to @ select @ guard @ channel @ updates`. The first
/// location that is named is the initial one.
pub fn template(head: &str, body: &str) -> String {
    let (name, rest) = head.split_once('(').unwrap();
    let (parameters, declarations) = rest.split_once(')').unwrap();
    let label = |kind: &str, text: &str| format!("<label kind='{kind}'>{}</label>", escape(text));
    let (mut locations, mut edges) = (Vec::<(&str, String)>::new(), String::new());
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        let fields: Vec<_> = line.split('@').map(str::trim).collect();
        let ends: Vec<_> = fields[0].split("->").map(str::trim).collect();
        for end in &ends {
            if !locations.iter().any(|(name, _)| name == end) {
                locations.push((end, String::new()));
            }
        }
        if let [from, to] = ends[..] {
            let kinds = ["select", "guard", "synchronisation", "assignment"].into_iter();
            let labels: String =
                kinds.zip(&fields[1..]).map(|(kind, text)| label(kind, text)).collect();
            edges += &format!(
                "<transition><source ref='{from}'/><target ref='{to}'/>{labels}</transition>\n"
            );
        } else if let Some(&text) = fields.get(1) {
            let inner = if matches!(text, "committed" | "urgent") {
                format!("<{text}/>")
            } else {
                label("invariant", text)
            };
            locations.iter_mut().find(|(name, _)| *name == ends[0]).unwrap().1 += &inner;
        }
    }
    let initial = locations[0].0;
    let locations: String = locations
        .iter()
        .map(|(name, inner)| {
            format!("<location id='{name}'><name>{name}</name>{inner}</location>\n")
        })
        .collect();
    format!(
        "<template><name>{name}</name><parameter>{}</parameter><declaration>{}</declaration>\n{locations}<init ref='{initial}'/>\n{edges}</template>\n",
        escape(parameters),
        escape(declarations)
    )
}

pub fn model(globals: &str, templates: &[(&str, &str)], system: &str) -> String {
    let templates: String = templates.iter().map(|(head, body)| template(head, body)).collect();
    format!(
        "<nta><declaration>{}</declaration>\n{templates}<system>{}</system></nta>",
        escape(globals),
        escape(system)
    )
}

/// One process, `P`.
pub fn single(globals: &str, body: &str) -> String {
    model(globals, &[("P()", body)], "system P;")
}

pub fn try_read(xml: &str) -> Result<Document, Diagnostic> {
    uppaal::read(&Source::new("model.xml", xml)).map_err(|mut errors| errors.remove(0))
}

pub fn read(xml: &str) -> Document {
    try_read(xml).unwrap_or_else(|error| panic!("{error}\n{xml}"))
}

pub fn tio(text: &str) -> Network {
    let (module, _) =
        tioco_lang::compile(&Source::new("model.tio", text), &mut tioco_lang::NoImports);
    module.select(None).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Whether `E<> condition` holds within a few units of time, or the error that the model runs into.
pub fn reaches(xml: &str, condition: &str) -> Result<bool, String> {
    let mut document = read(xml);
    let query = document.query(&Source::new("query", format!("E<> {condition}"))).unwrap();
    let Query::Possibly(formula) = query else { unreachable!() };
    Explorer::new(document.network()).reaches(&formula)
}
