//! Graphs for Graphviz.

use std::fmt::Write;

use super::{Caption, Graph, Shape};

/// One cluster for each graph.
pub fn to_dot(graphs: &[Graph]) -> String {
    let mut dot = String::from("// tioco picture, format 1\ndigraph {\n");
    dot += "  node [shape=box fontname=monospace];\n  edge [fontname=monospace fontsize=11];\n";
    for (id, graph) in graphs.iter().enumerate() {
        _ = writeln!(dot, "  subgraph cluster{id} {{\n    label={};", quoted([&graph.title], "n"));
        for (at, node) in graph.nodes.iter().enumerate() {
            let style = match node.shape {
                Shape::State => "style=rounded",
                Shape::Initial => "style=rounded peripheries=2",
                Shape::Part => "style=solid",
                Shape::Outside => "style=dashed",
            };
            let label = quoted([&node.name].into_iter().chain(&node.details), "n");
            _ = writeln!(dot, "    n{id}_{at} [label={label} {style}];");
        }
        for arrow in &graph.arrows {
            let (from, to, label) = (arrow.from, arrow.to, quoted(lines(&arrow.captions), "l"));
            _ = writeln!(dot, "    n{id}_{from} -> n{id}_{to} [label={label}];");
        }
        if !graph.everywhere.is_empty() {
            let heading = "in every state:".to_string();
            let label = quoted([&heading].into_iter().chain(lines(&graph.everywhere)), "l");
            _ = writeln!(dot, "    always{id} [label={label} shape=note];");
        }
        dot += "  }\n";
    }
    dot + "}\n"
}

fn lines(captions: &[Caption]) -> impl Iterator<Item = &String> {
    captions.iter().flat_map(|caption| [&caption.event].into_iter().chain(&caption.details))
}

/// `justify` is Graphviz's letter for how a line ends. Graphviz also reads entities in labels.
fn quoted<'a>(lines: impl IntoIterator<Item = &'a String>, justify: &str) -> String {
    let escaped = |line: &String| {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        format!("{}\\{justify}", line.replace(char::is_control, " "))
    };
    format!("\"{}\"", lines.into_iter().map(escaped).collect::<String>())
}
