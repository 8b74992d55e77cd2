//! An exported model, read back, behaves as the original does.

use std::collections::BTreeSet;

use tioco_formats::{tck, uppaal};
use tioco_model::time::MILLISECOND;
use tioco_model::{Diagnostic, Network, Query, Source};

use crate::naive::{Explorer, State};
use crate::random::Random;
use crate::support::{model, reaches, read, single, tio};

type Writer = fn(&Network) -> Result<String, Diagnostic>;

fn reread(text: &str) -> Network {
    match text.starts_with('<') {
        true => read(text).into_network(),
        false => tck::read(&Source::new("model.tck", text))
            .unwrap_or_else(|errors| panic!("{}\n{text}", errors[0])),
    }
}

fn identifier(name: &str) -> String {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

/// A state of `network`, in terms of the locations, data and clocks of `original`.
fn seen(original: &Network, network: &Network, state: &State) -> String {
    let location = |name: &String| {
        let process =
            network.processes.iter().find(|own| identifier(&own.name) == identifier(name)).unwrap();
        let location = &process.locations[state.slots[process.slot as usize] as usize];
        let label = location.labels.iter().find_map(|label| label.split_once('.'));
        label.map_or(location.name.as_str(), |(_, name)| name)
    };
    let values = |variable: &tioco_model::Variable| {
        let name = identifier(&variable.name);
        let whole = network.variables.iter().find(|own| identifier(&own.name) == name);
        let parts =
            network.variables.iter().filter(|own| own.name.starts_with(&format!("{name}_")));
        let homes: Vec<_> = whole.map_or_else(|| parts.collect(), |whole| vec![whole]);
        let slots =
            homes.iter().flat_map(|own| &state.slots[own.slot as usize..][..own.ty.width()]);
        // A variable that nothing assigns to is read back as a constant.
        if homes.is_empty() { variable.initial.clone().unwrap() } else { slots.copied().collect() }
    };
    let locations: Vec<_> = original.processes.iter().map(|own| location(&own.name)).collect();
    let values: Vec<_> = original.variables.iter().map(values).collect();
    format!("{} {locations:?} {values:?} {:?}", state.time, &state.clocks[..original.dimension()])
}

/// Each reachable state, with whether time can pass and where its steps lead.
fn behaviour(original: &Network, network: &Network) -> Result<BTreeSet<String>, String> {
    let mut explorer = Explorer::new(network);
    let describe = |state: &State| {
        let targets: BTreeSet<_> = explorer
            .steps(state)?
            .iter()
            .map(|step| seen(original, network, &step.target))
            .collect();
        Ok(format!(
            "{} waits: {} -> {targets:?}",
            seen(original, network, state),
            explorer.delayed(state)?.is_some()
        ))
    };
    Explorer::new(network).states()?.iter().map(describe).collect()
}

/// Gives how many of the two formats could express the network.
fn compare(network: &Network, text: &str) -> usize {
    let expected = behaviour(network, network);
    let exported = [uppaal::write as Writer, tck::write].into_iter().filter_map(|write| {
        write(network)
            .inspect_err(|error| assert!(error.message.contains("cannot be exported"), "{error}"))
            .ok()
    });
    let check = |exported: &String| match (&expected, behaviour(network, &reread(exported))) {
        (Ok(expected), Ok(found)) => {
            let (missing, extra) =
                (expected.difference(&found).next(), found.difference(expected).next());
            assert!(*expected == found, "missing {missing:?}\nextra {extra:?}\n{text}\n{exported}");
        }
        (expected, found) => assert_eq!(
            expected.is_ok(),
            found.is_ok(),
            "{:?}\n{text}\n{exported}",
            found.as_ref().err()
        ),
    };
    exported.inspect(check).count()
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TIOCO_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn random_components_keep_their_behaviour() {
    let exported: usize =
        seeds(30).map(|seed| Random::new(seed).tio()).map(|text| compare(&tio(&text), &text)).sum();
    assert!(exported as u64 > seeds(30).end * 3 / 2, "only {exported} exports");
}

#[test]
fn random_uppaal_models_keep_their_behaviour() {
    let texts = seeds(20).map(|seed| Random::new(seed).uppaal());
    let exported: usize = texts.map(|text| compare(read(&text).network(), &text)).sum();
    assert!(exported as u64 > seeds(20).end * 3 / 2, "only {exported} exports");
}

#[test]
fn queues_records_and_functions_survive() {
    let text = "record Job { size: int[1, 2], rush: bool }
        const COST = [1s, 2s, 1s]
        fn weight(job: Job) -> int[0, 2] = if job.rush then 0 else job.size
        component Line {
          input put(size: int[1, 2], rush: bool)  output done(job: Job)  clock x
          var jobs: queue[Job, 2]  var seen: set[int[1, 2], 2]
          initial state Busy {
            put?(size, rush) when !full(jobs) { jobs := push(jobs, Job(size, rush)); x := 0 } -> Busy
            done!(front(jobs)) when !empty(jobs) && x <= COST[weight(front(jobs))]
              { seen := insert(seen, front(jobs).size); jobs := pop(jobs); x := 0 } -> Busy
          }
        }
        component Tally {
          input done(job: Job)  var last: optional[int[1, 2]]
          initial state Counting { done?(job) { last := some(job.size) } -> Counting }
        }
        system Shop = Line || Tally";
    assert_eq!(compare(&tio(text), text), 2);
}

#[test]
fn range_errors_stay_errors() {
    for update in ["s.small = s.large", "m[0][i] = 1", "f(i)"] {
        let globals = "struct { int[0,1] small; int[0,5] large; } s = {0, 2}; int m[2][2]; int[0,2] i = 2; void f(int[0,1] v) { m[0][0] = v; }";
        let text = single(globals, &format!("a -> b @ @ @ @ i = 2, s.large = 2, {update}"));
        let network = read(&text).into_network();
        assert!(behaviour(&network, &network).is_err());
        assert_eq!(compare(&network, &text), 2);
    }
}

#[test]
fn the_door_exports_with_its_unit_and_its_names() {
    let manual = include_str!("../../../../docs/language.md");
    let network = tio(manual.split("```tio").nth(1).unwrap().split("```").next().unwrap());
    let query = Source::new(
        "query",
        "E<> Reader.Checking && Door.Shut && Reader.card == 7 && Reader.x > 5",
    );
    let xml = uppaal::write(&network).unwrap();
    assert!(
        xml.contains("Written by tioco, format 1; one time unit is 50ms") && xml.len() < 8000,
        "{xml}"
    );
    assert_eq!(read(&xml).network().time_unit, 50 * MILLISECOND);
    read(&xml).query(&query).unwrap();
    let text = tck::write(&network).unwrap();
    assert_eq!(reread(&text).time_unit, 50 * MILLISECOND);
    tck::query(&reread(&text), &query).unwrap();
}

#[test]
fn labels_and_instances_can_still_be_asked_for() {
    let text = "system:s\nevent:e\nprocess:P\nprocess:Q\nlocation:P:a{initial:}\nlocation:P:hot{labels:hot}
        location:Q:a{initial: : labels:hot,cold}\nlocation:Q:b\nedge:P:a:hot:e\nedge:Q:a:b:e\nsync:P@e:Q@e";
    let xml = uppaal::write(&reread(text)).unwrap();
    assert_eq!(reaches(&xml, "hot && !cold && P.hot"), Ok(true));
    assert_eq!(reaches(&xml, "!hot"), Ok(false));

    let xml =
        model("", &[("P(const int[1,2] id) int v;", "a -> b @ @ id == 2 @ @ v = id")], "system P;");
    let network = read(&xml).into_network();
    assert_eq!(
        reaches(&uppaal::write(&network).unwrap(), "P(2).b && P(2).v == 2 && P(1).a"),
        Ok(true)
    );
    let network = reread(&tck::write(&network).unwrap());
    let Ok(Query::Possibly(formula)) = tck::query(&network, &Source::new("query", "E<> P(1).b"))
    else {
        panic!()
    };
    assert_eq!(Explorer::new(&network).reaches(&formula), Ok(false));
}

#[test]
fn odd_names_stay_names() {
    let mut network = tio(
        "component A { output end var int: bool clock chan initial state system { lazy end! { int := true } -> system } }",
    );
    network.name = "a:b\n#".into();
    network.processes[0].name = "</name> & {x}".into();
    network.processes[0].locations[0].labels.push("a:b}\n".into());
    network.variables[0].name = "9é".into();
    for write in [uppaal::write as Writer, tck::write] {
        let network = reread(&write(&network).unwrap());
        assert_eq!(
            (network.processes[0].name.as_str(), network.processes[0].edges.len()),
            ("name_x", 1)
        );
    }
}

#[test]
fn what_has_no_exact_encoding_is_refused_by_name() {
    let component = |inner: &str| tio(&format!("component A {{ {inner} }}"));
    let imported = |globals, body| read(&single(globals, body)).into_network();
    let cases = [
        (component("var t: text initial state S {}"), [Some("texts and opaque values"); 2]),
        (component("var n: bool = any initial state S {}"), [Some("start with any value"); 2]),
        (component("var d: duration initial state S {}"), [Some("hold durations"); 2]),
        (
            component("initial state S {} initial state T {}"),
            [Some("several initial locations"), None],
        ),
        (
            component(
                "input a(v: int[0, 999999]) var n: bool initial state S { a?(v) { n := v > 5 } -> S }",
            ),
            [Some("more than 100000 values (`v`)"); 2],
        ),
        (
            component(
                "output a, b clock x, y initial state S { either { a! when x < 1s -> S  b! when y < 2s -> S } }",
            ),
            [Some("different clocks"); 2],
        ),
        (
            component("clock x initial state S while x <= 1ns && x < 1h {}"),
            [Some("durations of more than"); 2],
        ),
        (imported("clock x;", "a @ x' == 0"), [None, Some("stopwatches")]),
        (imported("urgent broadcast chan u;", "a -> a @ @ @ u!"), [None, Some("urgent channels")]),
        (imported("clock x, y;", "a -> a @ @ @ @ x = y"), [Some("set from other clocks"), None]),
    ];
    for (network, expected) in cases {
        for (write, expected) in [uppaal::write as Writer, tck::write].into_iter().zip(expected) {
            match (write(&network), expected) {
                (Err(error), Some(feature)) => assert!(error.message.contains(feature), "{error}"),
                (written, _) => {
                    assert_eq!(written.err().map(|error| error.message).as_deref(), expected)
                }
            }
        }
    }
}
