//! Faults, foreign features and limits in UPPAAL's files.

use tioco_formats::{tck, uppaal};
use tioco_model::Source;

use crate::random::Random;
use crate::support::{model, read, single, try_read};

fn message(xml: &str) -> String {
    try_read(xml).err().unwrap_or_else(|| panic!("this loads: {xml}")).message
}

#[test]
fn spans_point_into_the_file() {
    let prologue = "\u{feff}<?xml version='1.0'?>\r\n<!DOCTYPE nta PUBLIC 'x' 'http://example.invalid/flat.dtd'>\r\n";
    for declarations in [
        "// é &lt;&#65;&gt;\r\nbool b = 1 &lt; 2 &amp;&amp; wrong;",
        "int a;<!-- a <remark> -->\r\n<![CDATA[bool b = 1 < 2 && ]]><![CDATA[wrong]]>;",
    ] {
        let xml = prologue.to_string() + &single("HERE", "a").replace("HERE", declarations);
        let error = try_read(&xml).err().unwrap();
        assert_eq!(error.to_string(), "model.xml:4: `wrong` is not declared");
        assert!(
            error.labels[0].span.text().trim_end_matches("]]>") == "wrong",
            "{}",
            error.labels[0].span.text()
        );
    }
}

#[test]
fn mistakes_are_named() {
    for (xml, expected) in [
        (single("int count;", "a -> a @ @ cuont > 1"), "`cuont` is not declared"),
        (single("int n; int n;", "a"), "`n` is declared twice"),
        (single("int[0,1] n = 2;", "a"), "`n` is 2, outside 0 to 1"),
        (single("int a[2] = {1};", "a"), "expected 2 values, found 1"),
        (single("int[1,0] n;", "a"), "the range of this type is empty"),
        (single("int n; int a[n];", "a -> a @ @ @ @ n++"), "this must be a constant"),
        (single("const int N = 1;", "a -> a @ @ @ @ N++"), "`N` cannot be assigned to"),
        (
            single("int n; bool f() { return n++; }", "a -> a @ @ f()"),
            "this changes a variable or clock, which only an update may do",
        ),
        (single("chan c[2];", "a -> a @ @ @ c!"), "expected a channel, found an array"),
        (single("int n /* open", "a"), "this comment or string is never closed"),
        (single("", "a -> a @ @ 1 +"), "expected an expression, found the end"),
        (model("", &[("P(int n)", "a")], "system P;"), "`P` needs an argument for `n`"),
        (model("", &[("P()", "a")], "system P, P;"), "`P` is in the system twice"),
        (model("", &[("P()", "a")], "Q = Q(); system Q;"), "there is no template or process `Q`"),
        (model("", &[("P()", "a")], ""), "this model has no `system` line"),
        ("<svg/>".into(), "this is not an UPPAAL model: its root element is not `nta`"),
    ] {
        assert_eq!(message(&xml), expected);
    }
    assert!(message("<nta><system>").starts_with("this is not well-formed XML"));
}

#[test]
fn foreign_features_are_refused_by_name() {
    for (xml, feature) in [
        (single("double d;", "a"), "floating-point variables (`double`)"),
        (single("hybrid clock h;", "a"), "hybrid clocks"),
        (single("clock x;", "a @ x' == 2"), "clock rates other than 0 and 1 (hybrid dynamics)"),
        (single("clock x;", "a @ x < 1 || x > 2"), "invariants with alternative bounds on clocks"),
        (single("clock x;", "a -> a @ @ @ @ x = random(2)"), "random numbers (`random`)"),
        (
            single("clock x; int n;", "a -> a @ @ @ @ n = x"),
            "computations with the values of clocks",
        ),
        (
            single("clock x; urgent chan u;", "a -> a @ @ x > 1 @ u!"),
            "guards on clocks beside an urgent channel",
        ),
        (single("int f() { return f(); }", "a -> a @ @ f()"), "recursive functions"),
        (
            single("void __ON_BEGIN__() {}", "a"),
            "functions that run before the model starts (`__ON_BEGIN__`)",
        ),
        (single("import \"lib\" { int f(); };", "a"), "external functions (`import`)"),
        (single("", "a").replace("<init", "<branchpoint id='b'/><init"), "probabilistic branches"),
        ("<!DOCTYPE nta [<!ENTITY a 'aa'>]><nta/>".into(), "declarations of XML entities"),
    ] {
        assert_eq!(message(&xml), format!("{feature} are not supported"));
    }
}

#[test]
fn what_changes_no_answer_is_passed_over() {
    let templates = [("P()", "a @ true"), ("Unused() double d;", "a @ 1 +")];
    let xml = model("int n;", &templates, "system P; progress { n; } gantt { P: P.a -> 1; }");
    assert_eq!(
        read(&xml.replace("kind='invariant'>true", "kind='exponentialrate'>1:2"))
            .network()
            .processes
            .len(),
        1
    );
    let document = read(&single("int[3,4] n;", "a -> a @ @ not n == 3"));
    assert_eq!(document.warnings().len(), 2);
}

#[test]
fn limits_are_named() {
    // Unoptimised frames need the stack of a main thread.
    std::thread::Builder::new().stack_size(8 << 20).spawn(exceed_limits).unwrap().join().unwrap();
}

fn exceed_limits() {
    let chain = |link: fn(usize) -> String| (1..400).map(link).collect::<String>();
    let doubling: String = (1..40)
        .map(|n| format!("void f{n}(int &v) {{ int a, b; f{0}(a); f{0}(b); }}", n - 1))
        .collect();
    for (xml, limit) in [
        (single("", &format!("a -> a @ @ {}1", "(".repeat(100_000))), "levels of nesting"),
        (single("", &format!("a -> a @ @ {}1", "1 - ".repeat(100_000))), "levels of nesting"),
        (single("", &format!("a -> a @ @ {}1", "!".repeat(100_000))), "levels of nesting"),
        (single(&format!("void f() {}", "{".repeat(100_000)), "a"), "levels of nesting"),
        (
            single(
                &format!("typedef int t0; {}", chain(|n| format!("typedef t{} t{n}[1];", n - 1))),
                "a",
            ),
            "levels of nesting",
        ),
        (
            single(
                &format!(
                    "int n; int f0() {{ return n; }} {}",
                    chain(|n| format!("int f{n}() {{ return f{}(); }}", n - 1))
                ),
                "a @ f399()",
            ),
            "levels of nesting",
        ),
        (format!("<nta>{}", "<a b='/>'>".repeat(100_000)), "levels of nesting"),
        (single("int a[2000][2000];", "a"), "elements in an array"),
        (single("clock x[5000];", "a"), "clocks"),
        (single("chan c[1000][1000];", "a"), "channels"),
        (model("", &[("P(int[0,999] a, int[0,999] b)", "a")], "system P;"), "process instances"),
        (single("", "a -> a @ i : int, j : int"), "edges after expansion"),
        (
            model(
                "chan c;",
                &[("P(int[0,1999] i)", "a -> a @ @ @ c!\na -> a @ @ @ c?")],
                "system P;",
            ),
            "partners in synchronisations",
        ),
        (
            single(
                &format!("int n; void f0(int &v) {{ v++; }} {doubling}"),
                "a -> a @ @ @ @ f39(n)",
            ),
            "operations after expansion",
        ),
    ] {
        let message = message(&xml);
        assert!(
            message.starts_with("this exceeds the limit of") && message.contains(limit),
            "{message}"
        );
    }
}

#[test]
fn long_and_deep_code_within_the_limits_loads_and_exports() {
    let long = format!(
        "a -> a @ @ {}n < 9 @ @ n = {}1",
        "n != 7 && ".repeat(20_000),
        "n % 2 + ".repeat(20_000)
    );
    let deep = format!("a -> a @ @ @ @ n = {}n{}", "a[".repeat(90), "]".repeat(90));
    for body in [long, deep] {
        uppaal::write(read(&single("int n; int[0,1] a[2] = {1, 0};", &body)).network()).unwrap();
    }
}

#[test]
fn damaged_files_give_messages() {
    let mut refused = 0;
    for seed in 0..450 {
        let mut random = Random::new(seed);
        let mut text = random.uppaal();
        if let (0, Ok(exported)) = (seed % 3, tck::write(read(&text).network())) {
            text = exported;
        }
        let start = random.below(text.len());
        let end = (start + random.below(6)).min(text.len());
        text.replace_range(
            start..end,
            random.pick(&[
                "",
                "é",
                "(",
                "]",
                ":",
                "{",
                "'",
                "0",
                "-",
                "x",
                "&amp;",
                "\n",
                "99999999999",
            ]),
        );
        let source = Source::new("damaged", text);
        let errors = if source.text.contains("<nta>") {
            uppaal::read(&source).err()
        } else {
            tck::read(&source).err()
        };
        assert!(errors.iter().flatten().all(|error| !error.labels.is_empty()));
        refused += usize::from(errors.is_some());
    }
    assert!(refused > 300);
}

#[test]
fn calls_that_never_end_do_not_hold_up_reading() {
    let xml =
        single("int f(int k) { while (true) {} return k; }", "a -> b @ i : int[0,999] @ f(i)");
    assert_eq!(read(&xml).network().processes[0].edges.len(), 1000);
}
