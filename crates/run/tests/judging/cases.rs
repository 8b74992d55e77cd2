//! Chosen logs, each with the verdict that the definitions give.

use tioco_engine::coverage::Criterion;
use tioco_engine::estimate::Offence;
use tioco_formats::{LogOptions, LogReader};
use tioco_model::time::{MILLISECOND, SECOND};
use tioco_model::{Timing, Tolerance, Verdict};
use tioco_run::{Finding, Judge, Models, Outcome};

use Verdict::{Fail, Inconclusive, Pass};

use crate::network;

/// `log` has CSV rows, or JSON lines, separated by `;`.
fn monitor_with(models: Models, timing: Timing, log: &str) -> Outcome {
    let trace = "{\"t\":0,\"format\":\"tioco-trace\",\"version\":1}\n";
    let header = if log.starts_with('{') { trace } else { "time,action,args\n" };
    let text = format!("{header}{}\n", log.replace("; ", "\n"));
    let mut judge = Judge::new(models).unwrap();
    let mut reader =
        LogReader::new(text.as_bytes(), "log", judge.network(), &LogOptions::default()).unwrap();
    tioco_run::monitor(&mut judge, &mut reader, timing).unwrap()
}

fn monitor(model: &str, log: &str) -> Outcome {
    monitor_with(Models::new(network(model, None)), Timing::default(), log)
}

#[track_caller]
fn check_with(model: &str, timing: Timing, logs: &[(&str, Verdict)]) {
    for (log, wanted) in logs {
        let outcome = monitor_with(Models::new(network(model, None)), timing, log);
        assert_eq!(outcome.verdict(), *wanted, "{log}: {:?}", outcome.finding);
    }
}

#[track_caller]
fn check(model: &str, logs: &[(&str, Verdict)]) {
    check_with(model, Timing::default(), logs);
}

fn latency(milliseconds: i64) -> Timing {
    Timing {
        tolerance: Tolerance { latency: milliseconds * MILLISECOND, ..Tolerance::default() },
        start: (0, 0),
    }
}

fn reason(outcome: &Outcome) -> &str {
    let Some(Finding::Open(reason)) = &outcome.finding else { panic!("{:?}", outcome.finding) };
    reason
}

const ECHO: &str = "component Echo {
  input ask, cancel  output reply  clock x
  initial state Idle { ask? { x := 0 } -> Busy }
  state Busy { reply! when 100ms <= x <= 200ms -> Idle  cancel? -> Idle }
}";

#[test]
fn bounds_are_exact_to_the_nanosecond() {
    check(
        ECHO,
        &[
            ("1,ask,; 1.1,reply,", Pass),
            ("1,ask,; 1.099999999,reply,", Fail),
            ("1,ask,; 1.2,reply,", Pass),
            ("1,ask,; 1.200000001,reply,", Fail),
            ("1,ask,; 1.2000000000001,reply,", Fail),
            ("1,ask,; 1.2,,", Pass),
            ("1,ask,; 1.200000001,,", Fail),
            ("1,ask,; 1.1,ask,; 9,reply,; 9,reply,", Inconclusive),
            ("5,,", Inconclusive),
        ],
    );
}

#[test]
fn a_microsecond_and_a_day_stay_exact_for_a_week() {
    let model = "component C { input start  output tick, day  clock x, y
      initial state A { start? { x := 0; y := 0 } -> B }
      state B { tick! when x == 1us -> C }
      state C { day! when y == 24h -> A } }";
    check(
        model,
        &[
            ("604800.000000001,start,; 604800.000001001,tick,; 691200.000000001,day,", Pass),
            ("604800.000000001,start,; 604800.000001001,tick,; 691200,day,", Fail),
            ("604800.000000001,start,; 604800.000001002,tick,", Fail),
        ],
    );
}

#[test]
fn a_violation_names_its_line_its_edge_and_the_window() {
    let outcome = monitor(ECHO, "1,ask,; 1.15,,; 1.3,reply,");
    let violation = outcome.finding.as_ref().and_then(Finding::violation).unwrap();
    assert!(
        matches!(&violation.offence, Offence::Overdue { deadline, span } if deadline.value() == 1200 * MILLISECOND && span.line() == 4)
    );
    let [expected] = &violation.expected[..] else { panic!("{violation:?}") };
    assert_eq!(
        (expected.window.first(), expected.window.last()),
        (1100 * MILLISECOND, Some(1200 * MILLISECOND))
    );
    assert_eq!(outcome.line, Some(4));
}

#[test]
fn latency_widens_each_end_and_lets_events_cross() {
    check_with(
        ECHO,
        latency(10),
        &[
            ("1,ask,; 1.22,reply,", Pass),
            ("1,ask,; 1.221,reply,", Fail),
            ("1,ask,; 1.099,reply,", Fail),
            ("1,ask,; 1.22,,", Pass),
            ("1,ask,; 1.221,,", Fail),
            ("1,ask,; 1.15,cancel,; 1.169,reply,", Inconclusive),
            ("1,ask,; 1.15,cancel,; 1.171,reply,", Fail),
        ],
    );
}

#[test]
fn a_stalled_reader_only_widens_an_interval() {
    let ask = r#"{"t":1,"action":"ask"}"#;
    check_with(
        ECHO,
        latency(10),
        &[
            (&format!(r#"{ask}; {{"t":1.6,"heard":1.05,"action":"reply"}}"#), Pass),
            (&format!(r#"{ask}; {{"t":1.6,"heard":1.3,"action":"reply"}}"#), Fail),
        ],
    );
}

#[test]
fn events_swap_only_across_connections() {
    let model =
        "component C { output a, b  initial state A { lazy a! -> B }  state B { lazy b! -> A } }";
    let log = |time: f64, channel: u8| {
        format!(
            r#"{{"t":1,"action":"b"}}; {{"t":{time},"action":"a","channel":{channel}}}; {{"t":2}}"#
        )
    };
    check_with(
        model,
        latency(10),
        &[(&log(1.005, 1), Pass), (&log(1.011, 1), Fail), (&log(1.005, 0), Fail)],
    );
}

#[test]
fn drift_allows_for_each_interval_and_does_not_pile_up() {
    let timing = Timing {
        tolerance: Tolerance { drift_ppm: 10_000, ..Tolerance::default() },
        start: (0, 0),
    };
    check_with(
        ECHO,
        timing,
        &[("1000,ask,; 1000.2015,reply,", Pass), ("1000,ask,; 1000.205,reply,", Fail)],
    );
}

#[test]
fn the_start_may_be_anywhere_in_its_interval() {
    let model = "component C { output beat  clock x  initial state A { beat! when x == 1s { x := 0 } -> A } }";
    check_with(
        model,
        Timing { start: (0, SECOND / 2), ..latency(1) },
        &[
            ("0.2,,; 1.4,beat,; 2.4,beat,", Pass),
            ("1.4,beat,; 2.3,beat,", Fail),
            ("1.6,beat,", Fail),
            ("0.3,beat,", Fail),
        ],
    );
}

#[test]
fn an_input_must_be_specified_in_every_state_that_can_stay() {
    let model = |step: &str| {
        format!(
            "component C {{ input go  clock x  initial state A {{ {step} -> B }}  state B {{ go? -> B }} }}"
        )
    };
    check(&model("eager tau"), &[("0,go,", Pass)]);
    check(
        &model("tau when 1s <= x <= 2s"),
        &[("1.5,go,", Inconclusive), ("2,go,", Pass), ("3,go,", Pass)],
    );
}

#[test]
fn a_deadline_needs_values_that_satisfy_the_guard() {
    let model = "component C { input set(n: int[0, 2000000000])  output over(m: int[0, 1000000000])  clock x  var n: int[0, 2000000000]
      initial state A { set?(v) { n := v; x := 0 } -> B }
      state B { over!(any m) when m > n && x <= 1s -> A } }";
    check(
        model,
        &[
            ("0,set,999999999; 2,,", Fail),
            ("0,set,1000000000; 2,,", Pass),
            ("0,set,5; 1,over,5", Fail),
        ],
    );
}

#[test]
fn a_deadline_is_the_last_instant_for_any_of_many_values() {
    let model = "component C { input go  output took(n: int[0, 1000000000])  clock x
      initial state A { go? { x := 0 } -> B }
      state B { took!(any n) when n * 1us <= x < (n + 1) * 1us -> A } }";
    check(
        model,
        &[
            ("0,go,; 1000.000000999,,", Pass),
            ("0,go,; 1000.000001,,", Fail),
            ("0,go,; 2,took,2000000", Pass),
            ("0,go,; 2,took,7", Fail),
        ],
    );
}

#[test]
fn a_wide_hidden_value_is_split_into_classes_or_named() {
    let model = |update: &str| {
        format!("component A {{ output h(n: int[0, 1000000000])  initial state S {{ eager h!(any n) -> T }}  state T {{}} }}
          component B {{ input h(n: int[0, 1000000000])  output rare, usual  var kept: int[0, 1000000000]
            initial state S {{ h?(n) when n == 77777777 -> R  h?(n) when n != 77777777 {{ {update} }} -> U }}
            state R {{ lazy rare! -> R }}  state U {{ lazy usual! when kept != 5 -> U }} }}
          system S = hide(A || B, h)")
    };
    check(&model(""), &[("1,rare,", Pass), ("1,usual,", Pass), ("1,rare,; 1,usual,", Fail)]);
    assert!(reason(&monitor(&model("kept := n"), "1,usual,")).contains("parameter `n` of `h`"));
}

#[test]
fn a_fast_internal_timer_is_followed_through_a_long_silence() {
    let model = "component C { input poll  output phase(n: int[0, 6])  clock x  var n: int[0, 6]
      initial state A { tau when x == 1ms { x := 0; n := (n + 1) % 7 } -> A  lazy phase!(n) -> A } }";
    check(model, &[("86400.0005,phase,1", Pass), ("86400.0005,phase,2", Fail)]);
}

#[test]
fn an_estimate_past_its_cap_is_inconclusive() {
    let model = "component C { output o  var n: int[0, 1000000]  initial state A { lazy tau when n < 1000000 { n := n + 1 } -> A  lazy o! -> A } }";
    let outcome = monitor_with(
        Models { max_states: 1000, ..Models::new(network(model, None)) },
        Timing::default(),
        "1,o,",
    );
    assert!(reason(&outcome).contains("cap of 1000 states"));
}

#[test]
fn a_model_that_stops_time_fails_nobody() {
    let model = "component C { input go  clock x  initial state A { go? { x := 0 } -> B }  state B while x <= 1s {} }";
    check(model, &[("0,go,; 2,,", Inconclusive)]);
}

#[test]
fn leaving_a_range_is_an_error_of_the_model() {
    let model =
        "component C { input up  var n: int[0, 1]  initial state A { up? { n := n + 1 } -> A } }";
    let outcome = monitor(model, "0,up,; 1,up,");
    assert!(
        matches!(&outcome.finding, Some(Finding::ModelError(error)) if error.message.contains("is 2, outside 0 to 1")),
        "{:?}",
        outcome.finding
    );
    assert_eq!((outcome.line, outcome.trace.records.len()), (Some(3), 2));
}

#[test]
fn only_what_every_explanation_takes_is_covered() {
    let model = "component C { input go  output l, r
      initial state A { go? -> L  go? -> R }  state L { lazy l! -> A }  state R { lazy r! -> A } }";
    assert_eq!(monitor(model, "0,go,").coverage.count(Criterion::Edges), (0, 4));
    assert_eq!(monitor(model, "0,go,; 1,l,").coverage.count(Criterion::Edges), (2, 4));
}

#[test]
fn an_unknown_start_is_narrowed_by_what_is_seen() {
    let model =
        "component C { output next(n: int[0, 999])  var n: int[0, 999] = any  initially n % 2 == 0
      initial state A { lazy next!(n) { n := (n + 2) % 1000 } -> A } }";
    check(
        model,
        &[("0,next,998; 1,next,0", Pass), ("0,next,7", Fail), ("0,next,4; 1,next,8", Fail)],
    );
}

#[test]
fn tokens_that_nothing_holds_are_forgotten() {
    let model = "opaque Token
      component C { input close(t: Token)  output open(t: Token), again(t: Token)  var first: optional[Token]  var last: Token
        initial state A { lazy open!(fresh t) { last := t; if first == none { first := some(t) } } -> B  lazy again!(value(first)) when first != none -> A }
        state B { close?(t) when t == last -> A } }";
    let log: String = (0..20_000).map(|n| format!("{n},open,t{n}; {n},close,t{n}; ")).collect();
    let outcome = monitor(model, &format!("{log}20000,again,t0"));
    assert_eq!(outcome.verdict(), Pass);
    assert!(outcome.symbols.len() < 5000, "{}", outcome.symbols.len());
    assert_eq!(monitor(model, &format!("{log}20000,open,t0")).verdict(), Fail);
}

#[test]
fn only_the_environments_traces_count() {
    let user = "component User { output ask  input reply  clock y
      initial state Idle { ask! when 1s <= y <= 2s -> Waiting }  state Waiting { reply? { y := 0 } -> Idle } }";
    let verdict = |log| {
        let models =
            Models { environment: Some(network(user, None)), ..Models::new(network(ECHO, None)) };
        monitor_with(models, Timing::default(), log).verdict()
    };
    assert_eq!(verdict("1,ask,; 1.1,reply,"), Pass);
    assert_eq!(verdict("1,ask,; 9,reply,"), Fail);
    assert_eq!(verdict("1.5,reply,"), Fail);
    assert_eq!(verdict("0.5,ask,; 9,reply,"), Inconclusive);
    assert_eq!(verdict("3,reply,"), Inconclusive);
    assert_eq!(verdict("1,ask,; 1.05,cancel,; 1.1,reply,"), Inconclusive);
}
