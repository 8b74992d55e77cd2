//! Splitting a model into a specification and an environment.

use std::collections::BTreeSet;

use tioco_formats::uppaal::Split;
use tioco_model::{Direction, Network};

use crate::naive::Explorer;
use crate::support::{model, read, single};

const GLOBALS: &str =
    "chan ask, tell, pass; int[0,2] question; int[0,9] answer; int[0,9] kept; clock now;";
const USER: &str = "idle -> wait @ e : int[0,2] @ @ ask! @ question = e\nwait -> idle @ @ @ tell? @ heard = answer";

fn closed(front: &str, back: &str) -> String {
    let templates = [("User() int[0,9] heard;", USER), ("Front()", front), ("Back()", back)];
    model(GLOBALS, &templates, "system User, Front, Back;")
}

fn split(xml: &str, inputs: &[&str], outputs: &[&str]) -> Split {
    read(xml).split(inputs, outputs).unwrap_or_else(|error| panic!("{error}"))
}

fn names(network: &Network) -> Vec<&str> {
    network.processes.iter().map(|process| process.name.as_str()).collect()
}

/// Every sequence of this many visible actions, without delays.
fn traces(network: &Network, length: usize) -> BTreeSet<String> {
    let mut explorer = Explorer::new(network);
    let mut waiting: Vec<_> =
        explorer.initial().into_iter().map(|state| (state, Vec::new())).collect();
    let mut complete = BTreeSet::new();
    while let Some((state, trace)) = waiting.pop() {
        if trace.len() == length {
            complete.insert(trace.join(", "));
            continue;
        }
        for step in explorer.steps(&state).unwrap() {
            let label = step.label.map(|(action, values)| (&network.actions[action], values));
            let line = label
                .filter(|(action, _)| action.is_visible())
                .map(|(action, values)| action.to_line(&values, &network.literals));
            waiting.push((step.target, trace.iter().cloned().chain(line).collect()));
        }
    }
    complete
}

fn set(traces: &[&str]) -> BTreeSet<String> {
    traces.iter().map(|trace| trace.to_string()).collect()
}

#[test]
fn a_closed_model_falls_into_two_networks() {
    let front = "a -> b @ @ @ ask? @ kept = question\nb -> a @ @ now < 9 @ pass!";
    let back = "a -> b @ @ @ pass?\nb -> a @ @ @ tell! @ answer = kept * 2";
    let Split { specification, environment, warnings } =
        split(&closed(front, back), &["ask(question)"], &["tell(answer)"]);
    let environment = environment.unwrap();
    assert_eq!(
        (names(&specification), names(&environment), warnings),
        (vec!["Front", "Back"], vec!["User"], vec![])
    );
    let directions = |network: &Network| {
        network.actions.iter().map(|action| action.direction).collect::<Vec<_>>()
    };
    assert_eq!(
        directions(&specification),
        [Direction::Input, Direction::Output, Direction::Internal]
    );
    assert_eq!(
        directions(&environment),
        [Direction::Output, Direction::Input, Direction::Internal]
    );
    assert_eq!((environment.clocks.len(), environment.variables.len()), (0, 3));

    let span = specification.span.clone();
    let together = Network::parallel("both", &span, vec![environment, specification]).unwrap();
    assert_eq!(traces(&together, 2), set(&["ask 0, tell 0", "ask 1, tell 2", "ask 2, tell 4"]));
}

#[test]
fn what_is_sent_is_the_value_after_the_updates() {
    let globals = "chan out; int[0,9] v; int[0,9] w[2]; clock x; void step() { w[v % 2]++; x = 1; v += w[0] + 1; }";
    let specification =
        split(&single(globals, "a -> a @ @ v < 6 @ out! @ step()"), &[], &["out(v, w[0])"])
            .specification;
    assert_eq!(traces(&specification, 2), set(&["out 2 1, out 5 2"]));
}

#[test]
fn an_open_model_needs_no_environment() {
    let globals = "chan put[2], got; int[0,2] v; bool is_large() { return v > 1; }";
    let xml = single(globals, "a -> b @ @ is_large() @ put[1]?\nb -> c @ @ @ got!");
    let Split { specification, environment, .. } = split(&xml, &["put(v)"], &["got(v)"]);
    assert!(environment.is_none());
    assert_eq!(traces(&specification, 2), set(&["put[1] 2, got 2"]));
}

#[test]
fn a_broadcast_is_never_refused() {
    let templates = [
        ("A()", "a -> b @ @ @ go?\nb -> c @ @ @ said!"),
        ("B()", "a -> b @ @ @ said?\nb -> c @ @ @ echo!"),
    ];
    let xml = model("broadcast chan go, said, echo;", &templates, "system A, B;");
    let Split { specification, environment, .. } = split(&xml, &["go()"], &["said, echo"]);
    assert!(environment.is_none());
    assert_eq!(
        traces(&specification, 3),
        set(&["go, go, go", "go, go, said", "go, said, go", "go, said, echo"])
    );
}

#[test]
fn a_process_on_both_sides_is_explained() {
    let xml = closed("a -> a @ @ @ ask? @ kept = question", "a -> a @ @ @ tell! @ answer = kept");
    let message = |inputs: &[&str], outputs: &[&str]| {
        read(&xml).split(inputs, outputs).err().unwrap().message
    };
    assert_eq!(
        message(&["ask"], &["tell(answer)"]),
        "`Front` belongs to both sides: to the implementation, because `Front` receives the input `ask`; \
         and to the environment, because `Front` shares the variable `question` with `User`, and `User` sends the input `ask`"
    );
    assert!(message(&["ask(question)"], &[]).contains("shares the channel `tell` with"));
    assert!(
        message(&["ask(question)", "tell(answer)"], &[])
            .starts_with("`User` belongs to both sides")
    );
    assert_eq!(message(&["ask"], &["ask"]), "`ask` is named twice");
    assert_eq!(
        message(&["ask(now)"], &[]),
        "a channel can carry only a variable, or a fixed part of one"
    );
    assert_eq!(message(&["kept"], &[]), "expected a channel, found a number");
}

#[test]
fn a_bound_variable_read_behind_the_channel_joins_the_sides() {
    let back = "a -> b @ @ @ @ answer = 1\nb -> a @ @ @ tell!";
    let xml = closed("a -> a @ @ @ ask?", back);
    assert!(read(&xml).split(&["ask(question)"], &["tell(answer)"]).is_ok());
    let peeking = xml.replace(
        "<label kind='guard'></label><label kind='synchronisation'>ask!",
        "<label kind='guard'>answer == 0</label><label kind='synchronisation'>ask!",
    );
    let error = read(&peeking).split(&["ask(question)"], &["tell(answer)"]).err().unwrap();
    assert!(error.message.contains("the variable `answer`"), "{error}");
}
