//! Input past a limit is refused by name, on a small stack.

mod support;

fn chain(count: usize, link: impl Fn(usize, usize) -> String) -> String {
    (1..count).map(|n| link(n, n - 1) + "\n").collect()
}

fn in_state(edges: &str) -> String {
    format!("component C {{ var v: bool; input a[i: int[0, 999]]; initial state S {{ {edges} }} }}")
}

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    // Unoptimised frames are several times larger.
    let size = if cfg!(debug_assertions) { 8 << 20 } else { 1 << 20 };
    std::thread::Builder::new().stack_size(size).spawn(test).unwrap().join().unwrap();
}

#[test]
fn what_is_too_large_is_refused() {
    let many = |text: &str| text.repeat(20_000);
    let part = "component S0 { initial state S }";
    let cases = [
        (format!("const A = {}1", many("(")), "more than 128 deep"),
        (format!("const A = {}1", many("[")), "more than 128 deep"),
        (format!("const A = {}1", many("-")), "more than 128 deep"),
        (format!("const A = {}1", many("f(")), "more than 128 deep"),
        (format!("const A = {}1", many("1 + ")), "more than 128 deep"),
        (format!("const A = a{}", many(".a")), "more than 128 deep"),
        (format!("const A = {}true", many("true imply ")), "more than 128 deep"),
        (format!("const A = {}1", many("if true then 1 else ")), "more than 128 deep"),
        (
            format!(
                "const A = {}1{}",
                "(".repeat(30),
                format!("{})", " + 1".repeat(60)).repeat(30)
            ),
            "192 levels",
        ),
        (format!("system S = {}A", many("hide(")), "more than 128 deep"),
        (in_state(&many("either { ")), "more than 128 deep"),
        (
            in_state(&format!("tau {{ {} {{ }} }} -> S", many("if v { } else "))),
            "more than 128 deep",
        ),
        (chain(2_000, |n, before| format!("const A{before} = A{n}")), "192 levels"),
        (chain(2_000, |n, before| format!("type A{before} = A{n}")), "192 levels"),
        (chain(2_000, |n, before| format!("fn f{before}(b: bool) = f{n}(b)")), "192 levels"),
        (
            chain(2_000, |n, before| format!("fn f{n}(b: bool) = f{before}(b)"))
                + "fn f0(b: bool) = b",
            "192 levels",
        ),
        (
            chain(60, |n, m| format!("fn f{n}(b: bool) = f{m}(b) == f{m}(b)"))
                + "fn f0(b: bool) = b",
            "runs more than",
        ),
        (chain(300, |n, before| format!("system S{n} = S{before}")) + part, "192 levels"),
        (
            chain(99, |n, before| format!("type A{n} = optional[A{before}]")) + "opaque A0",
            "more than 32 deep",
        ),
        (chain(30, |n, m| format!("system S{n} = S{m} || S{m}")) + part, "10000 instances"),
        (format!("system S = for i: int[0, 60000] {{ S0 }} {part}"), "10000 instances"),
        (in_state("for k: int[0, 999] { a[any i]? -> S }"), "200000 edges"),
        (
            format!("type T = int[0, 9999] const A = {}true", "forall(i: T) ".repeat(3)),
            "4000000 operations",
        ),
        ("component C { clock t[5000]; initial state S }".into(), "4096 clocks"),
        (
            "component C { var a: array[bool, 40000], b: array[bool, 40000]; initial state S }"
                .into(),
            "65536 slots",
        ),
        (format!("const {} = 1", many("a")), "1000 bytes"),
        (
            "component C(t: array[int, 9000]) { clock c[4000]; initial state S }
             system S = for i: bool { C([1000000000; 9000]) }"
                .into(),
            "4000000 operations",
        ),
        (" ".repeat(17 << 20), "16 MiB"),
    ];
    on_a_small_stack(move || {
        for (text, limit) in cases {
            let found = support::diagnostics(&text);
            let is_named = found.iter().any(|it| it.is_error() && it.to_string().contains(limit));
            assert!(is_named, "{}: {:?}", &text[..60], found.first());
        }
    });
}

#[test]
fn long_conjunctions_are_within_the_limits() {
    on_a_small_stack(|| {
        let network =
            support::network(&in_state(&format!("tau when {}!v -> S", "!v && ".repeat(20_000))));
        assert!(support::holds(
            &mut support::machine(&network),
            &network.processes[0].edges[0].guard,
            &[0]
        ));
    });
}

#[test]
fn a_long_table_of_cases_is_within_the_limits_and_still_checked() {
    let table = |last: &str| {
        let cases = chain(2_000, |n, _| format!("a! when v == {n} && x <= {n}ms -> S"));
        format!(
            "component C {{ output a; var v: int, w: int; clock x; initial state S {{ {cases} {last} }} }}"
        )
    };
    assert_eq!(support::diagnostics(&table("a! when v == 0 && w == 0 && x <= 1h -> S")), []);
    for rival in ["v == 7", "w == 7", "v < 2"] {
        let found =
            support::diagnostics(&table(&format!("delayable a! when {rival} && x <= 8ms -> S")));
        assert!(found[0].message.contains("could cut short"), "{rival}: {found:?}");
    }
}
