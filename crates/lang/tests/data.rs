//! Lowered code, run on the machine, against Rust's own arithmetic and collections.

mod support;

use std::collections::{BTreeSet, VecDeque};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use support::{edges, machine, network, receive, variable};
use tioco_model::{Machine, Network};

type Pair = (i64, i64);

/// Runs an input's updates. A fault leaves the state as it was, and gives the message.
fn step(
    network: &Network,
    machine: &mut Machine,
    input: &str,
    values: &[i64],
) -> Result<(), String> {
    let (edge, before) = (edges(network, input)[0], machine.state().to_vec());
    receive(machine, edge, values);
    machine.execute(&edge.updates).map_err(|fault| {
        machine.state_mut().copy_from_slice(&before);
        fault.in_context(&edge.span).message
    })
}

fn laid_out<'p>(elements: impl ExactSizeIterator<Item = &'p Pair>) -> Vec<i64> {
    let mut slots = vec![elements.len() as i64];
    slots.extend(elements.flat_map(|&(a, b)| [a, b]));
    slots.resize(7, 0);
    slots
}

/// Two containers behind a variable index, changed in place or through a function.
fn containers(kind: &str, add: &str, take: &str) -> Network {
    network(&format!(
        "record P {{ a: int[-1, 1], b: int[1, 2] }}
         type Box = {kind}[P, 3]
         fn added(c: Box, p: P) -> Box = {add}(c, p)
         component C {{
           input add(k: int[0, 1], p: P), add_copy(k: int[0, 1], p: P)
           input take(k: int[0, 1], p: P), take_copy(k: int[0, 1], p: P)
           input look(k: int[0, 1], p: P), at(k: int[0, 1], i: int[-1, 3]), first(k: int[0, 1])
           var cs: array[Box, 2]; var facts: array[int, 5]; var found: P
           initial state S
           always {{
             add?(k, p) {{ cs[k] := {add}(cs[k], p) }}
             add_copy?(k, p) {{ cs[k] := added(cs[k], p) }}
             take?(k, p) {{ cs[k] := {take} }}
             take_copy?(k, p) {{ let c = {take}; cs[k] := c }}
             look?(k, p) {{
               let tests = [empty(cs[k]), full(cs[k]), contains(cs[k], p), cs[0] == cs[1]]
               for i: int[0, 3] {{ facts[i] := if tests[i] then 1 else 0 }}
               facts[4] := len(cs[k])
             }}
             at?(k, i) {{ found := cs[k][i] }}
             first?(k) {{ found := front(cs[k]) }}
           }}
         }}"
    ))
}

/// `change` adds or takes an element, and says whether that was allowed.
fn agrees_with<C: Default>(network: &Network, change: fn(&mut C, bool, Pair) -> bool)
where
    for<'c> &'c C: IntoIterator<Item = &'c Pair>,
{
    let (mut machine, mut random) = (machine(network), Xoshiro256PlusPlus::seed_from_u64(7));
    let mut own = [C::default(), C::default()];
    for _ in 0..5_000 {
        let (k, pair) =
            (random.random_range(0..2), (random.random_range(-1..=1), random.random_range(1..=2)));
        let values = [k as i64, pair.0, pair.1];
        let input = ["add", "add_copy", "take", "take_copy"][random.random_range(0..4)];
        let is_allowed = change(&mut own[k], input.starts_with("add"), pair);
        assert_eq!(step(network, &mut machine, input, &values).is_ok(), is_allowed);
        let lists = own.each_ref().map(|it| it.into_iter().copied().collect::<Vec<_>>());
        assert_eq!(
            variable(network, &machine, "C.cs"),
            lists.each_ref().map(|it| laid_out(it.iter())).concat()
        );

        let list = &lists[k];
        step(network, &mut machine, "look", &values).unwrap();
        let facts = [list.is_empty(), list.len() == 3, list.contains(&pair), lists[0] == lists[1]];
        assert_eq!(
            variable(network, &machine, "C.facts"),
            [&facts.map(i64::from)[..], &[list.len() as i64]].concat()
        );
        let index = random.random_range(-1..=3);
        for (input, values, index) in
            [("at", &[k as i64, index][..], index), ("first", &[k as i64], 0)]
        {
            let found = step(network, &mut machine, input, values)
                .ok()
                .map(|()| variable(network, &machine, "C.found"));
            assert_eq!(found.map(|slots| (slots[0], slots[1])), list.get(index as usize).copied());
        }
    }
}

#[test]
fn queues_behave_as_a_deque() {
    agrees_with::<VecDeque<Pair>>(
        &containers("queue", "push", "pop(cs[k])"),
        |queue, adds, pair| match adds {
            true if queue.len() == 3 => false,
            true => {
                queue.push_back(pair);
                true
            }
            false => queue.pop_front().is_some(),
        },
    );
}

#[test]
fn sets_behave_as_an_ordered_set() {
    agrees_with::<BTreeSet<Pair>>(
        &containers("set", "insert", "remove(cs[k], p)"),
        |set, adds, pair| {
            let is_allowed = !adds || set.len() < 3 || set.contains(&pair);
            if is_allowed {
                _ = if adds { set.insert(pair) } else { set.remove(&pair) };
            }
            is_allowed
        },
    );
}

/// An integer expression in `a` and `b`, and its value for them; `None` is a fault.
fn random_expr(random: &mut Xoshiro256PlusPlus, depth: u32, (a, b): Pair) -> (String, Option<i64>) {
    if depth == 0 {
        let (text, value) = [("a", a), ("b", b), ("b", b), ("3", 3)][random.random_range(0..4)];
        return (text.into(), Some(value));
    }
    let [(l, x), (r, y)] = [(); 2].map(|()| random_expr(random, depth - 1, (a, b)));
    let both = |apply: fn(i64, i64) -> Option<i64>| apply(x?, y?);
    match random.random_range(0..12) {
        0 => (format!("({l} + {r})"), both(i64::checked_add)),
        1 => (format!("({l} - {r})"), both(i64::checked_sub)),
        2 => (format!("({l} * {r})"), both(i64::checked_mul)),
        3 => (format!("({l} / ({r} + a))"), x.zip(y).and_then(|(x, y)| x.checked_div(y + a))),
        4 => (format!("({l} % ({r} + b))"), x.zip(y).and_then(|(x, y)| x.checked_rem(y + b))),
        5 => (format!("({l} & {r})"), both(|x, y| Some(x & y))),
        6 => (format!("({l} ^ ~{r})"), both(|x, y| Some(x ^ !y))),
        7 => (format!("min({l}, -{r})"), both(|x, y| Some(x.min(-y)))),
        8 => (format!("abs({l})"), x.map(i64::abs)),
        9 => (format!("(sum(i: int[1, 3]) i * {l})"), x.map(|x| 6 * x)),
        10 => (format!("({l} << 1 | {r} >> 1)"), both(|x, y| Some(x << 1 | y >> 1))),
        _ => (format!("(if -2 < a <= b then {l} else {r})"), if -2 < a && a <= b { x } else { y }),
    }
}

#[test]
fn a_store_faults_exactly_when_the_value_is_out_of_range() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    for round in 0..400 {
        let seed = random.random();
        let expr = |values| {
            random_expr(&mut Xoshiro256PlusPlus::seed_from_u64(seed), 1 + round % 3, values)
        };
        // With a parameter, even a constant that is out of range is left for the run to find.
        let network = network(&format!(
            "component C(unused: bool) {{
               input go(a: int[-4, 4], b: int[0, 5]); var v: int[-5, 9]
               initial state S {{ go?(a, b) {{ v := {} }} -> S }}
             }}
             system S = C(true)",
            expr((0, 0)).0
        ));
        let mut machine = machine(&network);
        for (a, b) in (-4..=4).flat_map(|a| (0..=5).map(move |b| (a, b))) {
            let (text, expected) = expr((a, b));
            let stored =
                step(&network, &mut machine, "go", &[a, b]).ok().map(|()| machine.state()[1]);
            assert_eq!(
                stored,
                expected.filter(|value| (-5..=9).contains(value)),
                "{text} at {a}, {b}"
            );
        }
    }
}

fn after(declarations: &str, updates: &str) -> Result<Vec<i64>, String> {
    let network = network(&format!(
        "enum E {{ A, B }} record R {{ a: int[0, 9], b: int[0, 9] }}
         fn swapped(r: R) -> R {{ let a = r.a; R(a: r.b, b: a) }}
         component C {{ input go; var n: int[0, 20] = 7; {declarations}
           initial state S {{ go? {{ {updates} }} -> S }} }}"
    ));
    let mut machine = machine(&network);
    step(&network, &mut machine, "go", &[]).map(|()| variable(&network, &machine, "C.v").to_vec())
}

#[test]
fn updates_have_value_semantics() {
    let cases: [(&str, &str, &[i64]); 16] = [
        ("var v: R = R(1, 2)", "v := R(v.b, v.a)", &[2, 1]),
        (
            "var v: array[R, 2] = [R(1, 2); 2]",
            "v := [swapped(v[0]), swapped(swapped(v[1]))]",
            &[2, 1, 1, 2],
        ),
        ("var v: array[R, 2]", "v[v[0].a] := R(1, n)", &[1, 7, 0, 0]),
        ("var v: int[0, 9] = 1", "let old = v; v := 5; v := v + old", &[6]),
        ("var v: array[int[3, 9], E]", "v[B] := n", &[3, 7]),
        ("var v: optional[int[1, 9]]", "v := if n > 9 then none else some(n)", &[1, 7]),
        ("var v: optional[int[1, 9]] = some(2)", "v := if n < 9 then none else some(n)", &[0, 0]),
        ("var v: set[int[0, 9], 4]", "v := [n, 9, 2, n]", &[3, 2, 7, 9, 0]),
        ("var v: set[int[0, 9], 2] = [2, 1]", "v := remove(v, n + 10)", &[2, 1, 2]),
        ("var v: queue[int[1, 9], 2] = [1, 2]", "v := push(pop(v), front(v))", &[2, 2, 1]),
        ("var v: queue[int[0, 9], 2] = [1]", "v := push(v, len(v) + 4); v[0] := n", &[2, 7, 5]),
        (
            "var v: bool; var o: optional[int[0, 3]]",
            "v := o != none && value(o) > 1 || o != some(n)",
            &[1],
        ),
        ("var v: bool", "v := n & 3 == 3 && (exists(e: E) e > A) && not 1 < n < 5", &[1]),
        ("var v: duration", "v := max(n * 1.5us - 1s, 0) + 2 ms / 4", &[500_000]),
        ("var v: int[0, 9]; const T = [4, 5, 6]", "v := T[n % 3]", &[5]),
        ("var v: int[0, 30]; fn next() = n + 1", "n := next(); v := next()", &[9]),
    ];
    for (declarations, updates, expected) in cases {
        assert_eq!(after(declarations, updates), Ok(expected.to_vec()), "{updates}");
    }
}

#[test]
fn faults_name_what_went_wrong() {
    let cases = [
        ("var v: int[0, 5]", "v := n", "`v` is 7, outside 0 to 5"),
        ("var v: array[bool, 2]", "v[n] := true", "the index of `v` is 7, outside 0 to 1"),
        ("var v: R", "v := R(1, n + 3)", "`b` of `R` is 10, outside 0 to 9"),
        ("var v: optional[int[0, 5]]", "v := some(n)", "`v` is 7, outside 0 to 5"),
        (
            "var v: optional[int[0, 5]]",
            "n := value(v)",
            "the number of values in the optional `v` is 0, outside 1 to 1",
        ),
        (
            "var v: queue[bool, 2]",
            "v := pop(v)",
            "before `pop`, the length of `v` is 0, outside 1 to 2",
        ),
        (
            "var v: queue[bool, 1] = [true]",
            "v := push(v, true)",
            "after `push`, the length of `v` is 2, outside 0 to 1",
        ),
        (
            "var v: duration",
            "v := 1ns - n * 1ns",
            "in nanoseconds, `v` is -6, outside 0 to 288230376151711744",
        ),
    ];
    for (declarations, updates, expected) in cases {
        assert_eq!(after(declarations, updates), Err(expected.into()));
    }
}
