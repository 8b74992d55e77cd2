//! A suite's tests as readable steps, and as tester automata in DOT.

use std::fmt::Write;

use tioco_generate::intentions::FormulaStep;
use tioco_generate::{StepLine, TestLine};

pub fn steps_as_text(test: &TestLine) -> String {
    let mut text = format!("test {}\n", test.test);
    if let (Some(formula), Some(holds)) = (&test.formula, test.holds) {
        let intention = test.intention.as_deref().unwrap_or_default();
        _ = writeln!(text, "  {intention}: HML({}), {holds}", FormulaStep::show(formula));
    }
    let goals = |text: &mut String, steps: usize| {
        for reach in test.goals.iter().filter(|reach| reach.steps == steps) {
            let unless = if reach.optional { ", if the program chooses" } else { "" };
            _ = writeln!(text, "         covers {}{unless}", reach.goal);
        }
    };
    goals(&mut text, 0);
    for (number, step) in (1..).zip(&test.steps) {
        let window =
            step.window.as_ref().map(|window| format!(" within {window}")).unwrap_or_default();
        let after = step.after.as_ref().map(|after| format!(" after {after}")).unwrap_or_default();
        _ = match (&step.input, &step.output, &step.internal) {
            (Some(input), ..) if window.is_empty() => {
                writeln!(text, "  {number:>3}  send   {input}{after}")
            }
            (Some(input), ..) => {
                writeln!(text, "  {number:>3}  send   {input}{after}, or else{window}")
            }
            (_, Some(output), _) => writeln!(text, "  {number:>3}  expect {output}{window}"),
            (.., name) => {
                writeln!(text, "  {number:>3}  unseen {}", name.as_deref().unwrap_or("tau"))
            }
        };
        goals(&mut text, number);
    }
    text.extend(test.quiet.as_ref().map(|quiet| format!("       listen for {quiet}\n")));
    text
}

/// One graph. Its labels are from the tester's side, so an input of the program is sent with `!`.
pub fn steps_as_dot(test: &TestLine) -> String {
    let mut dot = format!("digraph test_{} {{\n  node [shape=circle, label=\"\"];\n", test.test);
    for (name, color) in [("pass", "darkgreen"), ("fail", "red"), ("inconclusive", "orange")] {
        _ = writeln!(dot, "  {name} [shape=box, label=\"{name}\", color={color}];");
    }
    let label = |step: &StepLine| {
        let sent = step.input.as_ref().map(|input| format!("! {input}"));
        let label = sent.or_else(|| step.output.as_ref().map(|output| format!("? {output}")))?;
        Some(format!("{label} {}", step.window.as_deref().unwrap_or_default()))
    };
    let mut labels: Vec<_> = test.steps.iter().filter_map(label).collect();
    labels.push(format!("listen {}", test.quiet.as_deref().unwrap_or_default()));
    for (state, label) in labels.iter().enumerate() {
        let is_last = state + 1 == labels.len();
        let next = if is_last { "pass".into() } else { format!("s{}", state + 1) };
        let label = label.trim_end().replace('\\', "\\\\").replace('"', "\\\"");
        _ = writeln!(dot, "  s{state} -> {next} [label=\"{label}\", weight=10];");
        if !is_last {
            _ = writeln!(
                dot,
                "  s{state} -> inconclusive [label=\"else, if allowed\", style=dashed];"
            );
        }
        _ = writeln!(dot, "  s{state} -> fail [label=\"not allowed\", style=dotted];");
    }
    dot + "}\n"
}
