//! The examples from Damasceno's thesis, and those of the manual.

use tioco_engine::reach::{Limits, check_query};
use tioco_lang::{NoImports, compile};
use tioco_model::{Source, Verdict};
use tioco_solve::Solver;

use crate::{faults, module, network, rewritten};

const CHOOSE_PAY: &str = include_str!("../../examples/operators/choose_pay.tio");
const MOUSE_SCREEN: &str = include_str!("../../examples/operators/mouse_screen.tio");
const MOUSE_RESET: &str = include_str!("../../examples/operators/mouse_reset.tio");
const AVIONICS: &str = include_str!("../../examples/avionics/avionics.tio");
const PHONE: &str = include_str!("../../examples/phone/phone.tio");
const ALL: [&str; 5] = [CHOOSE_PAY, MOUSE_SCREEN, MOUSE_RESET, AVIONICS, PHONE];

#[test]
fn every_system_compiles_without_warnings_and_can_be_exported() {
    let blocks = include_str!("../../docs/composition.md").split("```tio\n").skip(1);
    for text in blocks.map(|block| block.split("```").next().unwrap()).chain(ALL) {
        let (module, diagnostics) = compile(&Source::new("test.tio", text), &mut NoImports);
        assert_eq!(diagnostics, []);
        for name in module.names() {
            assert_eq!(rewritten(&module.select(Some(name)).unwrap()).0.processes.len(), 1);
        }
    }
}

/// Correction 6: the product follows the definitions, and drops no edge.
#[test]
fn the_avionics_product_has_90_locations_and_175_edges() {
    let avionics = network(AVIONICS, "Avionics");
    for flat in [avionics.flattened(1000).unwrap(), rewritten(&avionics).0] {
        assert_eq!((flat.processes[0].locations.len(), flat.processes[0].edges.len()), (90, 175));
    }
}

#[test]
fn the_systems_fit_as_their_comments_say() {
    let fitting = [
        (CHOOSE_PAY, "Checkout"),
        (MOUSE_RESET, "Resettable"),
        (PHONE, "Phone"),
        (AVIONICS, "Tracking"),
    ];
    for (text, name) in fitting.into_iter().chain([(MOUSE_SCREEN, "Completed")]) {
        assert_eq!(faults(&network(text, name)), [""; 0], "{name}");
    }
    for (text, name) in [(MOUSE_SCREEN, "Desktop"), (AVIONICS, "Avionics")] {
        assert!(faults(&network(text, name))[0].starts_with("unspecified reception"), "{name}");
    }
}

#[test]
fn every_purpose_can_be_reached() {
    assert_eq!(module(AVIONICS).purposes().len() + module(PHONE).purposes().len(), 8);
    for module in ALL.map(module) {
        for name in module.purposes() {
            let (system, purpose) = module.purpose(name).unwrap();
            let mut watched = module.select(Some(&system)).unwrap().watched_by(purpose).unwrap();
            let query = Source::new("query", format!("E<> {name}.accept"));
            let query = module.query(&mut watched, &query).unwrap();
            let answer = check_query(&watched, &query, &Solver::new(), &mut Limits::default());
            assert_eq!(answer.outcome.verdict(), Verdict::Pass, "{name}");
        }
    }
}
