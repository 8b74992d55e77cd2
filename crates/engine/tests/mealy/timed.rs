use tioco_engine::estimate::{Estimate, MAX_STATES, Role, Stop};
use tioco_engine::semantics::Semantics;
use tioco_formats::{Alphabet, read_dot};
use tioco_model::{Nanos, Observed, Record, Source, Symbols};

const DOT: &str = r#"digraph { __start0 -> 0
  0 -> 1 [label="say hi / Alert Fatal (1)"]  0 -> 1 [label="say hi / Alert"]
  1 -> 2 [label="ACK / ACK"]  2 -> 0 [label="ACK / Empty"] }"#;

/// Whether a conversation is allowed. Lines that start with `<` are the program's.
fn is_allowed(lines: &[(Nanos, &str)]) -> bool {
    let machine = read_dot(&Source::new("m.dot", DOT)).unwrap();
    let network = machine.to_network(100, &["Empty"]).unwrap();
    let alphabet = Alphabet::new(&network);
    let semantics = Semantics::new(network, Default::default());
    let mut estimate = Estimate::new(semantics, Role::Specification, MAX_STATES).unwrap();
    let judged = lines.iter().try_for_each(|&(time, line)| {
        let message = match line.strip_prefix('<') {
            Some(printed) => alphabet.parse_printed(printed, &mut Symbols::default()),
            None => alphabet.parse_line(line, &mut Symbols::default()),
        };
        estimate.observe(&Record::at(time, Observed::Message(message.unwrap())), 0)
    });
    match judged.and_then(|()| estimate.finish()) {
        Ok(()) => true,
        Err(Stop::Violation(_)) => false,
        Err(Stop::Halt(halt)) => panic!("{halt}"),
    }
}

#[test]
fn each_input_is_answered_within_the_timeout() {
    assert!(is_allowed(&[(5, "say hi"), (105, "<Alert Fatal (1)")]));
    assert!(!is_allowed(&[(5, "say hi"), (106, "<Alert Fatal (1)")]));
    assert!(!is_allowed(&[(5, "say hi"), (6, "<ACK")]));
}

#[test]
fn a_silent_output_is_silence() {
    let start = [(0, "say hi"), (1, "<Alert"), (2, "ACK"), (3, "<ACK"), (4, "ACK")];
    assert!(is_allowed(&[&start[..], &[(105, "say hi"), (106, "<Alert")]].concat()));
    assert!(!is_allowed(&[&start[..], &[(50, "<ACK")]].concat()));
}

#[test]
fn bad_settings_are_refused() {
    let machine = read_dot(&Source::new("m.dot", DOT)).unwrap();
    assert!(machine.to_network(0, &[]).is_err());
    let error = machine.to_network(1, &["empty"]).unwrap_err();
    assert_eq!(error.help.unwrap(), "did you mean `Empty`?");
}
