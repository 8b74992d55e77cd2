//! Models as editors and word processors save them.

use std::fs;

use crate::folder::{Folder, read};

/// Each way to save a text, with its name.
fn saved(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
    let quotes = text.split('"').zip(["“", "”"].into_iter().cycle());
    let mut pasted: String = quotes.flat_map(|(part, quote)| [part, quote]).collect();
    pasted.pop();
    let signs =
        [(" -> ", "\u{202f}→\u{2009}"), (" <= ", "\u{a0}≤ "), (" - ", " – "), ("  ", " \u{200b}")];
    vec![
        ("UTF-16LE", wide(u16::to_le_bytes)),
        ("UTF-16BE", wide(u16::to_be_bytes)),
        ("BOM and CRLF", marked.clone().into()),
        ("CR", text.replace('\n', "\r").into()),
        ("tabs", text.replace("  ", "\t").into()),
        ("pasted", signs.iter().fold(pasted, |text, (old, new)| text.replace(old, new)).into()),
    ]
}

const GREETER: &str = "\
// It answers in time.
component Greeter {
  input  ask
  output say(words: text)
  clock  x
  initial state Idle { ask? { x := 0 } -> Busy }
  state Busy { say!(\"good day\") when x <= 3s - 1s -> Idle }
}
";

#[test]
fn a_model_means_the_same_and_is_formatted_in_its_own_encoding() {
    let folder = Folder::empty();
    let play =
        "printf 'ask\\n@wait 9000000000\\n' | tioco simulate M.TIO --time virtual --pace latest";
    let untidy = saved(&GREETER.replace("clock  x", "clock     x"));
    for ((way, tidy), (_, untidy)) in saved(GREETER).into_iter().zip(untidy) {
        fs::write(folder.path("M.TIO"), untidy).unwrap();
        assert_eq!(folder.expect(play, 0, &[]), "@at 2000000000 say \"good day\"\n", "{way}");
        folder.expect("tioco fmt M.TIO && tioco fmt --check M.TIO", 0, &[]);
        let is_kept = way.starts_with("UTF") || way.starts_with("BOM");
        let expected = if is_kept { tidy } else { GREETER.into() };
        assert_eq!(fs::read(folder.path("M.TIO")).unwrap(), expected, "{way}");
    }
}

#[test]
fn a_context_and_its_intentions_give_the_same_tests() {
    let folder = Folder::empty();
    let words = "Context W; Use Strings; Gate say _ : string; Method ask;
                 Axiom ask With say \"good day\"; End W;";
    let [model, intentions] =
        ["coopn", "satel"].map(|it| read(format!("examples/vending/vending.{it}")));
    let results = |[model, intentions]: [&[u8]; 2]| {
        fs::write(folder.path("V.COOPN"), model).unwrap();
        fs::write(folder.path("V.SATEL"), intentions).unwrap();
        let tests = "tioco generate V.SATEL --intentions V.SATEL --intention SellTwice --hml";
        folder.expect(
            &format!("{tests} && echo ask | tioco simulate V.COOPN:W"),
            0,
            &["say \"good day\""],
        )
    };
    let model = model + words;
    let clean = results([model.as_bytes(), intentions.as_bytes()]);
    for ((way, model), (_, intentions)) in saved(&model).into_iter().zip(saved(&intentions)) {
        assert_eq!(results([&model, &intentions]), clean, "{way}");
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let folder = Folder::empty();
    for (file, bytes, cause) in [
        ("m.tio", &b"const caf\xe9 = 1"[..], "not UTF-8"),
        ("m.tio", "const A = 1\u{ad}".as_bytes(), "U+00AD"),
        ("m.tio", "const A = ‘a’".as_bytes(), "U+2018"),
        ("m.coopn", b"ADT caf\xe9", "not UTF-8"),
        ("m.coopn", b"A\0D\0T\0", "U+0000"),
    ] {
        fs::write(folder.path(file), bytes).unwrap();
        folder.expect(&format!("tioco check {file}"), 2, &[cause, &format!("{file}:1")]);
    }
}

#[test]
fn latin_1_is_refused_in_a_name_but_not_in_a_comment_or_a_suite() {
    let folder = Folder::empty();
    let machine = b"digraph { __start0 -> s\ns -> Zur\xfcck [label=\"a/x\"]\nZur\xfcck -> s [label=\"a/y\"] }";
    fs::write(folder.path("latin.dot"), machine).unwrap();
    folder.expect("tioco check latin.dot", 2, &["not UTF-8", "latin.dot:2"]);
    fs::write(
        folder.path("latin.dot"),
        b"digraph { __start0 -> s // zur\xfcck\ns -> s [label=\"a/x\"] }",
    )
    .unwrap();
    folder.expect("tioco check latin.dot", 0, &["not UTF-8", "latin.dot:1"]);

    folder.write("m.dot", &String::from_utf8_lossy(machine));
    folder.expect("tioco generate m.dot --cover edges -o s.jsonl", 0, &[]);
    let program = "tioco simulate m.dot --time virtual";
    folder.expect(&format!("tioco run s.jsonl --time virtual -- {program}"), 0, &[]);
}

#[test]
fn a_project_in_latin_1_is_refused() {
    let folder = Folder::empty();
    folder.write("m.tio", GREETER);
    fs::write(folder.path("tioco.toml"), b"[components.Greeter]\noutputs.say = 'gr\xfcn {words}'")
        .unwrap();
    folder.expect("tioco test m.tio --project . -- cat", 2, &["tioco.toml:2", "not UTF-8"]);
}
