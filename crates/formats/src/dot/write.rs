//! A machine as DOT that Graphviz draws and that reads back with the same traces.

use std::fmt::Write;

use tioco_model::mealy::{Mealy, Names};

pub fn write_dot(machine: &Mealy) -> String {
    let all = |names: &Names| names.iter().map(escaped).collect::<Vec<_>>();
    let (states, outputs) = (all(machine.states()), all(machine.outputs()));
    let inputs: Vec<_> =
        all(machine.inputs()).iter().map(|input| input.replace('/', "\\/")).collect();
    let mut dot = format!(
        "// tioco Mealy machine, format 1\ndigraph \"{}\" {{\n  __start0 [label=\"\" shape=none];\n  __start0 -> \"{}\";\n",
        escaped(&machine.name),
        states[machine.initial() as usize],
    );
    for (state, source) in (0..).zip(&states) {
        for transition in machine.row(state) {
            let target = &states[transition.target as usize];
            let (input, output) =
                (&inputs[transition.input as usize], &outputs[transition.output as usize]);
            _ = writeln!(dot, "  \"{source}\" -> \"{target}\" [label=\"{input} / {output}\"];");
        }
    }
    dot + "}\n"
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
