use tioco_formats::{read_dot, write_dot};
use tioco_model::Source;
use tioco_model::mealy::Mealy;

fn read(text: &str) -> Mealy {
    read_dot(&Source::new("dir/m.dot", text)).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// The initial state, then each transition in order.
fn listing(machine: &Mealy) -> Vec<String> {
    let mut lines = Vec::new();
    for (state, source) in (0..).zip(machine.states().iter()) {
        for it in machine.row(state) {
            let (input, output) =
                (machine.inputs().get(it.input), machine.outputs().get(it.output));
            lines.push(format!("{source}:{input}:{output}:{}", machine.states().get(it.target)));
        }
    }
    lines.sort();
    lines.insert(0, machine.states().get(machine.initial()).into());
    lines
}

#[test]
fn spellings_of_one_machine_agree() {
    for text in [
        r#"digraph g { __start0 [label="" shape="none"]; 1 -> 2 [label="a/x"]; 2 -> 1 [label="a/x"]; __start0 -> 2; }"#,
        "\u{feff}// title\r\nDiGraph {\r\n\r\n1\r\n1 [shape=circle, label=one]\r\nlabel=\"\"\r\n1->2[label=\"a / x\"]\r\n2->1[Label=\"a/x\"]\r\n__start0->2 [label=<b<br />y>]\r\n}\r\n",
        "# made by a tool\rstrict digraph \"a b\" { init [shape=point] init -> \"2\" /* go */ 1 -> 2 -> 1 [color=red; label=\"a/\" + \"x\"] };",
        r#"digraph { subgraph cluster { edge [label="a/x"] 1:n -> 2:s:w; { 2 -> 1 } } "" -> 2 [label=""]; node [width=-.5] 1, 2 }"#,
        "digraph {\u{a0}__start0 -> 2\u{a0}1 -> 2 [label=<a<BR/>x>] 2 -> 1 [label=<<b>a</b> / x>] 2 -> 1 [label=\"a /\\n\\\r\nx\"] }",
    ] {
        assert_eq!(listing(&read(text)), ["2", "1:a:x:2", "2:a:x:1"], "{text}");
    }
}

#[test]
fn labels_are_split_and_survive_writing() {
    for (label, expected) in [
        (r#""|P(a, b)| / x/y; z+""#, &["s:|P(a, b)|:x/y; z+:s"][..]),
        ("<a | b<br />x / y>", &["s:a:x / y:s", "s:b:x / y:s"]),
        ("<a&lt;&#x2f;&#98;<br/>x &amp; y & z>", &["s:a</b:x & y & z:s"]),
        (r#""a/x\nb/y\l""#, &["s:a:x:s", "s:b:y:s"]),
        (
            "<<table><tr><td>a</td><td>/</td><td>x</td></tr><tr><td>b/y</td></tr></table>>",
            &["s:a:x:s", "s:b:y:s"],
        ),
        (r#""GET \/a / \"é\\n\"""#, &[r#"s:GET /a:"é\n":s"#]),
        (r#""a/""#, &["s:a::s"]),
    ] {
        let machine = read(&format!("digraph {{ __start0 -> s; s -> s [label={label}] }}"));
        assert_eq!(listing(&machine)[1..], *expected);
        assert_eq!(listing(&read(&write_dot(&machine))), listing(&machine));
    }
}

#[test]
fn names_and_lines_are_kept() {
    let machine =
        read("digraph {\n__start0 -> \"a\\\"\\\\\"\n\n\"a\\\"\\\\\" -> t [label=\"i/o\"]\n}");
    assert_eq!(machine.name, "m");
    assert_eq!(machine.span_of(&machine.row(0)[0]).to_string(), "dir/m.dot:4");
    assert_eq!(listing(&read(&write_dot(&machine))), [r#"a"\"#, r#"a"\:i:o:t"#]);
}

#[test]
fn faults_are_named_with_their_line() {
    let deep = "{".repeat(100_000);
    for (body, expected) in [
        ("s -> t", "this edge has no label"),
        ("s -> t [label=a]", "not of the form `input/output`"),
        ("s -> t [label=\" /x\"]", "has no input"),
        ("s -> t [label=a/x]", "unexpected `/`"),
        ("s -- t", "unexpected `-`"),
        ("s -> t [label=\"a/x]", "quote is never closed"),
        ("s -> t [label=<a<br/>x]", "HTML label is never closed"),
        ("s -> t [label=<a<br/>&what;>]", "`&what;` is not supported"),
        ("s -> {t u} [label=\"a/x\"]", "a single state after the arrow"),
        ("t, u -> s [label=\"a/x\"]", "a single state before the arrow"),
        ("__start1 -> t", "both `s` and `t` are marked as initial"),
        ("} digraph {", "after its one graph"),
        ("/* open", "comment is never closed"),
        (&deep, "at most 100 levels"),
    ] {
        let text = format!("digraph {{ __start0 -> s; s -> s [label=\"a/x\"]\n{body} }}");
        let error = read_dot(&Source::new("m.dot", text)).unwrap_err().to_string();
        assert!(error.starts_with("m.dot:2: ") && error.contains(expected), "{error}");
    }
    for (text, expected) in [
        ("", "expected `digraph`"),
        ("graph { a }", "starts with `digraph`"),
        ("digraph { s -> s [label=\"a/x\"] }", "no initial state"),
        ("digraph { __start0 -> idel; idle -> idle [label=\"a/x\"] }", "did you mean `idle`"),
    ] {
        let error = read_dot(&Source::new("m.dot", text)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_truncated_file_is_refused() {
    let text = "digraph é { __start0 -> s /* c */ s -> s [label=\"é\\\"/x\"] s -> s [label=<a<br/>&lt;>] }";
    for (length, _) in text.char_indices() {
        assert!(read_dot(&Source::new("m.dot", &text[..length])).is_err());
    }
}

#[test]
fn graphviz_s_own_output_is_read() {
    let text = "digraph g {\n\tgraph [bb=\"0,0,54,180\"];\n\tnode [label=\"\\N\"];\n\
        \t__start0\t[height=0.5,\n\t\tlabel=\"\"];\n\t__start0 -> \"long \\\nname\"\t[pos=\"e,27,108.1 \\\n27,143.7\"];\n\
        \t\"long name\" -> s\t[label=\"a/\\\nx\",\n\t\tlp=\"31,54\"];\n}\n";
    assert_eq!(listing(&read(text)), ["long name", "long name:a:x:s"]);
}
