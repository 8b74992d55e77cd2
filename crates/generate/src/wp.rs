//! The Wp method's tests as paths.

use tioco_engine::Halt;
use tioco_engine::mealy::WpSuite;
use tioco_engine::semantics::{EdgeId, Step};

use crate::{Style, Subject, Test};

/// `subject` is the network of the suite's machine, without an environment.
pub fn tests<'a>(
    subject: &'a mut Subject,
    suite: WpSuite<'a>,
) -> impl Iterator<Item = Result<Test, Halt>> + 'a {
    let (network, semantics) = (subject.network(), &subject.semantics);
    let machine = &network.processes[0];
    // By location: the port, the step and the target of each edge.
    let mut exits = vec![Vec::new(); machine.locations.len()];
    for (edge, own) in (0..).zip(&machine.edges) {
        let id = EdgeId { process: 0, edge };
        let step =
            Step { sync: semantics.syncs_of(id)[0], edges: [id].into_iter().collect(), aim: None };
        exits[own.source as usize].push((own.port, step, own.target as usize));
    }
    let initial = machine.locations.iter().position(|location| location.initial).unwrap_or(0);
    suite.map(move |word| {
        let (mut steps, mut location) = (Vec::new(), initial);
        for transition in word {
            let exit = exits[location].iter().find(|exit| exit.0 == transition.input);
            let (_, input, waiting) = exit.expect("the network has the machine's transitions");
            let (_, answer, target) = &exits[*waiting][0];
            steps.extend([input.clone(), answer.clone()]);
            location = *target;
        }
        subject
            .test(&steps, Style::Plain)
            .map_err(|_| Halt::limit("a test of the Wp method has no run"))
    })
}
