//! A generated test as the tester's automaton.

use tioco_generate::TestLine;
use tioco_model::Direction;

use super::{Caption, Graph, Node, Shape};

impl Graph {
    /// Inputs and outputs are the program's, as in the model.
    pub fn of_test(test: &TestLine) -> Self {
        let visible = test.steps.iter().filter_map(|step| {
            let mut caption = match (&step.input, &step.output) {
                (Some(input), _) => Caption::new(format!("send {input}"), Direction::Input),
                (_, Some(output)) => Caption::new(format!("expect {output}"), Direction::Output),
                _ => return None,
            };
            let after = step.after.iter().filter(|_| step.input.is_some());
            caption.details.extend(after.map(|delay| format!("after {delay}")));
            caption.details.extend(step.window.iter().map(|window| format!("within {window}")));
            Some(caption)
        });
        let listen = test.quiet.as_ref().map_or("listen".into(), |it| format!("listen for {it}"));
        let captions: Vec<_> = visible.chain([Caption::new(listen, Direction::Internal)]).collect();
        let node = |at: usize| Node {
            name: if at == captions.len() { "pass".into() } else { at.to_string() },
            details: Vec::new(),
            shape: if at == 0 { Shape::Initial } else { Shape::State },
        };
        let otherwise = |event: &str, verdict: &str| Caption {
            details: vec![format!("-> {verdict}")],
            ..Caption::new(event, Direction::Output)
        };
        let mut graph = Self {
            title: format!("test {}", test.test),
            nodes: (0..=captions.len()).map(node).collect(),
            arrows: Vec::new(),
            everywhere: vec![
                otherwise("an output or a silence that the model forbids", "fail"),
                otherwise("an allowed output that leaves the way", "inconclusive"),
            ],
        };
        graph.connect(captions.into_iter().enumerate().map(|(at, own)| (at, at + 1, own)));
        graph
    }
}
