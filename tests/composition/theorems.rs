//! Conforming parts of a mutually accepting system give a conforming whole.

use rand::RngExt;
use tioco_engine::reach::{Limits, Receptions, check_model};
use tioco_model::time::SECOND;
use tioco_model::{Network, Verdict};
use tioco_solve::Solver;

use crate::grid::{Grid, conforms};
use crate::module;
use crate::random::{Alphabet, Component, Dice, LONGEST, Mark};

/// A program that accepts every input: as `spec` says, and otherwise into a random state. It may
/// leave out outputs or send them earlier, so it may or may not conform.
fn program(dice: &mut Dice, spec: &Component, name: &str) -> String {
    let mut own = spec.clone();
    own.edges.retain(|edge| edge.is_input || edge.mark != Mark::Lazy || dice.rng.random_bool(0.9));
    for edge in own.edges.iter_mut().filter(|edge| !edge.is_input && dice.rng.random_bool(0.3)) {
        edge.until = Some(edge.from);
    }
    let astray = dice.rng.random_range(0..own.invariants.len());
    own.text(name, |state| {
        let otherwise = |input: &String| {
            let edges = own
                .edges
                .iter()
                .filter(|it| it.source == state && it.action.as_ref() == Some(input));
            let guards: String = edges.map(|edge| format!(" && !({})", edge.guard())).collect();
            format!("{input}?(p) when true{guards} {{ v := !v; x := 0 }} -> S{astray}\n")
        };
        own.inputs.iter().map(otherwise).collect()
    })
}

/// Counts the systems for which the premises hold, and those that conform only part by part.
fn trial(system: &str, alphabets: [Alphabet; 2], second: fn(Network) -> Network) -> (usize, usize) {
    let grid = |network: &Network| Grid::new(network, SECOND, LONGEST);
    let (mut confirmed, mut broken) = (0, 0);
    for seed in 0..120 {
        let (mut dice, mut text) = (Dice::new(seed), String::new());
        for (name, alphabet) in ["A", "B"].iter().zip(&alphabets) {
            let mut spec = dice.component(alphabet);
            spec.invariants.fill(None);
            // Random parts seldom fit, unless some of their inputs are always welcome.
            for edge in spec.edges.iter_mut().filter(|it| it.is_input && dice.rng.random_bool(0.6))
            {
                (edge.from, edge.until, edge.needs_value, edge.needs_variable) =
                    (0, None, None, None);
            }
            text += &spec.text(&format!("Spec{name}"), |_| String::new());
            text += &program(&mut dice, &spec, &format!("Program{name}"));
        }
        let module = module(&text);
        let both = |name: &str| {
            ["Program", "Spec"].map(|kind| module.select(Some(&name.replace('#', kind))).unwrap())
        };
        let conform =
            |[program, spec]: &[Network; 2]| conforms(&mut grid(program), &mut grid(spec));
        if conform(&both("#A")) && conform(&both("#B").map(second)) {
            let whole = both(system);
            let fit =
                check_model(&whole[1], Receptions::Only, &Solver::new(), &mut Limits::default());
            let (fits, holds) = (fit.verdict() == Verdict::Pass, conform(&whole));
            assert!(holds || !fits, "seed {seed}: {system}\n{text}");
            confirmed += usize::from(fits);
            broken += usize::from(!holds);
        }
    }
    (confirmed, broken)
}

#[test]
fn conformance_carries_over_to_a_parallel_composition_that_fits() {
    let alphabets = [Alphabet::of(&["i", "n"], &["m"]), Alphabet::of(&["m"], &["n", "o"])];
    let (confirmed, broken) = trial("#A || #B", alphabets, |part| part);
    assert!(confirmed >= 10 && broken >= 10, "{confirmed}, {broken}");
}

#[test]
fn conformance_carries_over_to_a_sequence_that_fits() {
    let alphabets = [Alphabet::of(&["i"], &["h", "o"]), Alphabet::of(&["h", "i"], &["o"])];
    let entered = |part: Network| {
        let entry = ("h".into(), part.span.clone());
        part.entered_by(&entry).unwrap()
    };
    let (confirmed, broken) = trial("sequence(#A, #B, h)", alphabets, entered);
    assert!(confirmed >= 10 && broken >= 10, "{confirmed}, {broken}");
}
