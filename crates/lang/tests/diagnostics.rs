//! Runs the cases in `diagnostics.txt`.
//!
//! A case starts with `== name`. A line that ends in `//~ a ~ b` has one diagnostic, whose text
//! holds `a` and `b`; no other line has any. `@ … @` stands for a component with this in its state.

mod support;

const BEFORE: &str = "component C { input _i(n: int[0, 9]); output _o(n: int[0, 9]), _a, _b; \
    clock _x, _y; var _v: int[0, 9]; var _q: queue[int[0, 9], 2]; initial state S {";
const AFTER: &str = "} }";

#[test]
fn each_case_gives_exactly_its_diagnostics() {
    let mut failures = Vec::new();
    for case in include_str!("diagnostics.txt").split("\n== ").skip(1) {
        let (name, text) = case.split_once('\n').unwrap();
        let text = text.replacen('@', BEFORE, 1).replacen('@', AFTER, 1);
        let expected: Vec<_> = text
            .lines()
            .zip(1..)
            .filter_map(|(line, at)| Some((at, line.split_once("//~ ")?.1)))
            .collect();
        let found: Vec<_> = support::diagnostics(&text)
            .iter()
            .map(|it| (it.labels[0].span.line(), format!("{:?} {it}", it.severity)))
            .collect();
        let agrees = |(expected, found): (&(usize, &str), &(usize, String))| {
            let same_severity = expected.1.starts_with("Warning") == found.1.starts_with("Warning");
            expected.0 == found.0
                && same_severity
                && expected.1.split(" ~ ").all(|part| found.1.contains(part))
        };
        if expected.len() != found.len() || !expected.iter().zip(&found).all(agrees) {
            failures.push(format!("{name}: {found:#?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
