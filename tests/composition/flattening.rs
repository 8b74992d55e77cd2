//! Writing data, code and other tools' models as `.tio`.

use tioco_formats::{tck, uppaal};
use tioco_lang::write_flattened;
use tioco_model::time::SECOND;
use tioco_model::{Direction, Network, Source};

use crate::grid::{Grid, difference};
use crate::{network, rewritten};

fn same_traces(network: &Network) -> String {
    let (flat, text) = rewritten(network);
    let grid = |network| Grid::new(network, SECOND, 3);
    assert_eq!(difference(&mut grid(network), &mut grid(&flat)), None, "{text}");
    assert_eq!(difference(&mut grid(network), &mut grid(&rewritten(&flat).0)), None, "{text}");
    text
}

fn from_uppaal(declarations: &str, body: &str) -> Network {
    let text = format!(
        "<nta><declaration>{declarations}</declaration>{body}<system>system P, Q;</system></nta>"
    );
    let mut network = uppaal::read(&Source::new("test.xml", text)).unwrap().into_network();
    network.actions.iter_mut().for_each(|action| action.direction = Direction::Output);
    network
}

/// A template whose second location has `kind`; an edge is its ends, guard, channel and updates.
fn template(name: &str, kind: &str, edges: &[(u8, u8, &str, &str, &str)]) -> String {
    let edge = |(source, target, guard, sync, update): &(u8, u8, &str, &str, &str)| {
        format!(
            "<transition><source ref='{name}{source}'/><target ref='{name}{target}'/>\
             <label kind='guard'>{guard}</label><label kind='synchronisation'>{sync}</label>\
             <label kind='assignment'>{update}</label></transition>"
        )
    };
    format!(
        "<template><name>{name}</name><location id='{name}0'/><location id='{name}1'>{kind}</location>\
         <init ref='{name}0'/>{}</template>",
        edges.iter().map(edge).collect::<String>()
    )
}

#[test]
fn names_types_and_expressions_stay_readable() {
    let text = same_traces(&network(
        "enum Level { Low, High } record Job { level: Level, ttl: int[1, 3] }
        component A {
            input put(job: Job); output done[l: Level](ttl: int[1, 3]); clock x; var job: Job
            initial state Idle { put?(new) { job := new; x := 0 } -> Busy }
            state Busy { done[High]!(job.ttl) when job.level == High && x <= job.ttl * 1s { job.ttl := 1 } -> Idle }
        }
        component B {
            input done[High](ttl: int[1, 3]); output last(ttl: int[0, 3]); var seen: int[0, 3]
            initial state On { done[High]?(ttl) { seen := ttl } -> On; lazy last!(seen) -> On }
        }",
        "A || B",
    ));
    assert!(text.starts_with("// Written by tioco, format version 1.\nenum Level { Low, High }\n"));
    let edge = "done[High]!(job.ttl) when job.level == High && x <= job.ttl * 1s \
        { let old = job.ttl; job.ttl := 1; seen := old } -> Idle";
    assert!(text.contains(edge), "{text}");
}

#[test]
fn containers_functions_and_tables_keep_their_meaning() {
    let text = "enum Colour { Red, Green } record Item { colour: Colour, size: int[1, 2] }
    const WAIT: array[duration, Colour] = [1s, 2s]
    fn weight(item: Item) -> int[0, 4] { let twice = item.size * 2; if item.colour == Red then twice else 1 }
    fn flipped(item: Item) -> Item = Item(if item.colour == Red then Green else Red, item.size)
    component Line {
        input put(item: Item); output all(items: queue[Item, 2]), got(item: optional[Item]); clock t[2]
        var items: queue[Item, 2]
        initial state S {
            put?(item) when !full(items) { t[len(items)] := 0; items := push(items, flipped(item)) } -> S
            got!(some(front(items))) when !empty(items) && t[0] <= WAIT[front(items).colour] { items := pop(items) } -> S
            lazy all!(items) -> S
        }
    }
    component Sink {
        input got(item: optional[Item]), all(items: queue[Item, 2]); output seen(sizes: set[int[0, 4], 3])
        var sizes: set[int[0, 4], 3], kept: optional[bool] = any
        initial state S {
            got?(item) when item != none && weight(value(item)) < 4 { sizes := insert(sizes, weight(value(item))) } -> S
            all?(items) when len(items) != 1 || kept == some(true) { sizes := remove(sizes, len(items)) } -> S
            lazy seen!(sizes) -> S
        }
    }
    component Table {
        input set(i: int[0, 1], j: int[0, 2]); output row(cells: array[int[0, 1], 3]), word(w: text)
        var cells: array[array[int[0, 1], 3], 2], at: int[0, 1]
        initial state S {
            set?(i, j) { if cells[i][j] == 0 { cells[i][j] := 1; at := i } else { cells[i] := cells[1 - i] } } -> S
            lazy row!(cells[at]) { at := 1 - at } -> S
            lazy word!(if at == 0 then \"a \\\"b\\\"\" else \"\") -> S
        }
    }";
    for system in ["Line", "Line || Sink", "hide(Line || Sink, got)", "Table"] {
        same_traces(&network(text, system));
    }
}

#[test]
fn opaque_values_stay_fresh() {
    let text = "opaque Token component A {
        output made(token: Token), gone(token: Token); var held: queue[Token, 2]
        initial state S {
            lazy made!(fresh t) when !full(held) { held := push(held, t) } -> S
            lazy gone!(front(held)) when !empty(held) { held := pop(held) } -> S
        }
    }";
    let (_, text) = rewritten(&network(text, "A"));
    let guard = "made!(any token) when token != no_Token && token != held.items[0] && token != held.items[1]";
    assert!(text.contains(guard), "{text}");
}

#[test]
fn uppaal_models_keep_channels_locations_and_functions() {
    let declarations = "clock x; chan put[2], get[2]; broadcast chan all; urgent chan now;
        chan priority default &lt; now;
        int[0,1] list[3]; int[0,3] len; int[0,9] n;
        void add(int[0,1] e) { list[len++] = e; }
        void drop() { int i = 0; len -= 1; while (i &lt; len) { list[i] = list[i + 1]; i++; } list[i] = 0; }
        bool has(int e) { for (i : int[0,2]) { if (i &lt; len &amp;&amp; list[i] == e) return true; } return false; }
        void bump(int[0,9] &amp;it) { it = (it + 1) % 3; }";
    for kind in ["<committed/>", "<urgent/>", "<label kind='invariant'>x &lt;= 2</label>"] {
        let p = [
            (0, 0, "len &lt; 3", "put[n % 2]!", "add(n % 2), bump(n)"),
            (0, 1, "len > 0 &amp;&amp; x >= 1", "get[list[0]]!", "drop(), x = 0"),
            (1, 0, "", "all!", ""),
        ];
        let q = [
            (0, 0, "", "put[0]?", ""),
            (0, 0, "", "put[1]?", ""),
            (0, 0, "", "get[0]?", ""),
            (0, 0, "", "get[1]?", ""),
            (0, 1, "has(1)", "all?", ""),
            (1, 0, "", "now?", ""),
        ];
        let p = [&p[..], &[(0, 0, "n != 1", "now!", "")]].concat();
        same_traces(&from_uppaal(
            declarations,
            &(template("P", kind, &p) + &template("Q", "", &q)),
        ));
    }
}

#[test]
fn a_priority_yields_where_its_target_s_invariant_fails() {
    let declarations =
        "clock x; int[0,1] n; broadcast chan low, high; chan priority low &lt; high;";
    let high = [(0, 1, "", "high!", ""), (1, 0, "", "low!", "")];
    let low = template("Q", "", &[(0, 0, "", "low!", "n = 1 - n")]);
    for invariant in ["x &lt;= 1", "n == 1"] {
        let kind = format!("<label kind='invariant'>{invariant}</label>");
        same_traces(&from_uppaal(declarations, &(template("P", &kind, &high) + &low)));
    }
}

const TCK: &str = "system:s\nevent:a\nevent:b\nclock:1:x\nclock:1:y\nint:1:0:2:0:n
process:P\nlocation:P:l0{initial: : invariant:x<=2}\nlocation:P:l1{labels:green}
edge:P:l0:l1:a{provided:x>=1 : do:n=(n+1)%3}\nedge:P:l1:l0:b{do:x=0}
process:Q\nlocation:Q:l0{initial:}\nedge:Q:l0:l0:a{provided:n<2}\nedge:Q:l0:l0:b{provided:n==1 : do:y=0}
sync:P@a:Q@a\nsync:P@b:Q@b?\n";

#[test]
fn tchecker_models_keep_weak_synchronisation() {
    same_traces(&tck::read(&Source::new("test.tck", TCK)).unwrap());
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    let refusal = |network: &Network| write_flattened(network).unwrap_err().to_string();
    let copied = tck::read(&Source::new("test.tck", TCK.replace("y=0", "y=x"))).unwrap();
    assert_eq!(
        refusal(&copied),
        "test.tck:11: a clock that is set from another clock cannot be written as .tio"
    );
    let spinning = template("P", "", &[(0, 0, "", "", "f()")]) + &template("Q", "", &[]);
    let spinning = from_uppaal("int n; void f() { while (n != 7) n = (n + 1) % 9; }", &spinning);
    assert!(refusal(&spinning).contains("a loop that may turn more than"));

    let text = "component Bit(i: int[0, 39]) { input flip[i]; initial state A { flip[i]? -> B } state B {} }";
    let error = network(text, "for i: int[0, 39] { Bit(i) }").flattened(1000).unwrap_err();
    assert!(error.message.contains("more than 1000 states and edges"), "{error}");
}
