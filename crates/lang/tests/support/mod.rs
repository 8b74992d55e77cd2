#![allow(dead_code, reason = "each test file uses its own share")]

use std::sync::Arc;

use tioco_lang::{Module, NoImports, compile};
use tioco_model::{Condition, Diagnostic, Edge, Machine, Network, Source};

pub fn source(text: &str) -> Arc<Source> {
    Source::new("test.tio", text)
}

pub fn diagnostics(text: &str) -> Vec<Diagnostic> {
    compile(&source(text), &mut NoImports).1
}

pub fn module(text: &str) -> Module {
    let (module, diagnostics) = compile(&source(text), &mut NoImports);
    let errors: Vec<_> =
        diagnostics.iter().filter(|it| it.is_error()).map(ToString::to_string).collect();
    assert!(errors.is_empty(), "{errors:#?}");
    module
}

pub fn network(text: &str) -> Network {
    module(text).select(None).unwrap()
}

/// The `tio` blocks of the manual.
pub fn examples() -> Vec<&'static str> {
    let blocks = include_str!("../../../../docs/language.md").split("```tio\n").skip(1);
    blocks.map(|block| block.split("```").next().unwrap()).collect()
}

/// The block of the manual that has this text.
pub fn example(text: &str) -> &'static str {
    examples().into_iter().find(|block| block.contains(text)).unwrap()
}

/// A machine in the network's initial state.
pub fn machine(network: &Network) -> Machine {
    let mut machine = Machine::new(network);
    for variable in &network.variables {
        let initial = variable.initial.clone().unwrap_or(variable.ty.simplest());
        machine.state_mut()[variable.slot as usize..][..initial.len()].copy_from_slice(&initial);
    }
    machine
}

/// `clocks` starts with the constant zero.
pub fn holds(machine: &mut Machine, condition: &Condition, clocks: &[i64]) -> bool {
    match condition {
        Condition::Data(test) => machine.evaluate(test).unwrap() != 0,
        Condition::All(parts) => parts.iter().all(|part| holds(machine, part, clocks)),
        Condition::Any(parts) => parts.iter().any(|part| holds(machine, part, clocks)),
        Condition::Clock(bound) => {
            let [left, right] =
                [&bound.left, &bound.right].map(|it| clocks[machine.clock(it).unwrap() as usize]);
            left - right + i64::from(bound.strict) <= machine.evaluate(&bound.limit).unwrap()
        }
    }
}

/// The first process's edges on this port.
pub fn edges<'n>(network: &'n Network, port: &str) -> Vec<&'n Edge> {
    let process = &network.processes[0];
    process.edges.iter().filter(|edge| process.ports[edge.port as usize].name == port).collect()
}

pub fn receive(machine: &mut Machine, edge: &Edge, values: &[i64]) {
    machine.scratch_mut()[edge.frame as usize..][..values.len()].copy_from_slice(values);
}

pub fn variable<'m>(network: &Network, machine: &'m Machine, name: &str) -> &'m [i64] {
    let variable = network.variables.iter().find(|variable| variable.name == name).unwrap();
    &machine.state()[variable.slot as usize..][..variable.ty.width()]
}
