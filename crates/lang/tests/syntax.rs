//! The lossless tree, the ways in which people type, and damaged input.

mod support;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use support::{diagnostics, examples, network, source};
use tioco_lang::{SyntaxKind, parse};

fn survives(text: &str) {
    assert_eq!(parse(&source(text)).0.to_string(), text);
    for diagnostic in diagnostics(text) {
        assert!(!diagnostic.labels.is_empty(), "{diagnostic} has no place in\n{text}");
    }
}

#[test]
fn the_tree_nests_as_the_text_does() {
    let (tree, errors) = parse(&source("// a\ncomponent C { state S { a? when n > 1 -> S } }"));
    assert_eq!(errors, []);
    let last = tree.descendants().last().unwrap();
    let path: Vec<_> = last.ancestors().map(|node| node.kind()).collect();
    use SyntaxKind::*;
    assert_eq!(path, [Expression, Expression, Edge, Braces, State, Braces, Declaration, File]);
    assert_eq!(last.parent().unwrap().to_string(), "n > 1");
}

#[test]
fn truncated_sources_round_trip_and_never_panic() {
    for example in examples() {
        example.char_indices().for_each(|(end, _)| survives(&example[..end]));
    }
}

#[test]
fn mutated_sources_round_trip_and_never_panic() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let cases =
        include_str!("diagnostics.txt").split("\n== ").skip(1).filter(|case| !case.contains('@'));
    let texts =
        examples().into_iter().chain(cases.filter_map(|case| Some(case.split_once('\n')?.1)));
    for text in texts {
        let tokens =
            parse(&source(text)).0.descendants_with_tokens().filter_map(|it| it.into_token());
        let tokens: Vec<_> = tokens.map(|token| (token.kind(), token.text().to_string())).collect();
        for _ in 0..300 {
            let mut words: Vec<_> = tokens.iter().map(|(_, text)| text.as_str()).collect();
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..words.len());
                // A token of the same kind usually parses, and so reaches the checker.
                let alike: Vec<_> = tokens.iter().filter(|it| it.0 == tokens[at].0).collect();
                words[at] = match random.random_range(0..8) {
                    0 => "",
                    1 => ["é", "\"", "/*", "\0", "0", "[]", "none", "_"][random.random_range(0..8)],
                    2 => &tokens[random.random_range(0..tokens.len())].1,
                    _ => &alike[random.random_range(0..alike.len())].1,
                };
            }
            survives(&words.concat());
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    for example in examples() {
        let saved = format!("\u{FEFF}{}", example.replace('\n', "\r\n"));
        assert_eq!(
            format!("{:?}", network(&saved).processes),
            format!("{:?}", network(example).processes)
        );
    }
}

#[test]
fn keywords_can_name_actions_and_variables() {
    let names = "set timeout count reset push accept state text input output clock lazy either for always type sum any";
    for name in names.split(' ') {
        let text = format!(
            "component C {{
               input a, {name}
               output b(n: int[0, 1],),
               var {name}: int[0, 1_000]; var queue: queue[bool, 2]
               initial state S {{
                 {name}? when {name} < 1 and not full(queue) {{ {name} := 1 }} -> S; a? -> S
               }}
               always {{
                 {name}? /* stays */
                 lazy b!({name})
               }}
             }}"
        );
        assert_eq!(diagnostics(&text), [], "{name}");
        assert_eq!(support::edges(&network(&text), name).len(), 2);
    }
}
