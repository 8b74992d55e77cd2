use std::fs;
use std::os::unix::fs::PermissionsExt;

use rand::{RngExt, SeedableRng};
use tioco_engine::Rng;
use tioco_lang::{SyntaxKind, parse};
use tioco_model::Source;

use crate::folder::{Folder, models, read};

const TIDY: &str = "\
// A comment.
const N = -1 + (2 - 3) * ~4
fn f(a: int[0, 9], b: bool) -> int {
  let c = if !b then a
    else 2
  c + min(
    a,
    1,
  )
}

component C(k: bool) {
  input  ask[i: bool](n: int[0, 9]),
    stop
  output no, yes(n: int)
  clock  x /* inline */
  var    v: array[int, 2] = [0; 2] // trailing

  initial state S while x <= 1s {
    no!            when x < 1ms -> S
    lazy yes!(v[0]) when !k -> S
    // Before the end.
  }
  state T {}
  always {
    ask[any i]?(n) when forall(j: bool) (j || n != 1)
      { v[0] := n } -> T
    stop? {
      if k {
        v[1] := -v[0]
      } else {
        x := 0
      }
    } -> S
  }
}
system All = hide(C(true) || for b: bool { C(b) }, no)
";

fn format(text: &str) -> String {
    tioco_lang::format(&Source::new("m.tio", text)).unwrap()
}

fn tokens(text: &str) -> Vec<(SyntaxKind, String)> {
    let tree = parse(&Source::new("m.tio", text)).0;
    let tokens = tree.descendants_with_tokens().filter_map(|it| it.into_token());
    tokens.map(|token| (token.kind(), token.text().into())).collect()
}

/// Other spaces, with the same line breaks.
fn scrambled(text: &str, rng: &mut Rng) -> String {
    let piece = |(kind, text): (SyntaxKind, String)| {
        let spaces = ["", " ", "\t", "   "][rng.random_range(0..4)];
        match kind {
            SyntaxKind::Space => format!("{} {spaces}", text.replace(' ', "")),
            _ => text + spaces,
        }
    };
    tokens(text).into_iter().map(piece).collect()
}

#[test]
fn the_layout_is_as_documented() {
    let tidy = TIDY.replace("no!            when x < 1ms", "no!             when x < 1ms");
    let tidy = tidy.replace("when !k -> S", "when !k      -> S");
    assert_eq!(format(TIDY), tidy);
    assert_eq!(format(&format!("\u{feff}\n\n{}\n\n", tidy.replace("\n\n", "\n\n\n"))), tidy);
    assert_eq!(format(&tidy.replace('\n', "\r\n")), tidy.replace('\n', "\r\n"));
    assert_eq!(format(""), "");
}

#[test]
fn only_spaces_change_and_only_once() {
    let outline = |text: &str| {
        let tree = parse(&Source::new("m.tio", text)).0;
        let words = tokens(text).into_iter().filter(|(kind, _)| *kind != SyntaxKind::Space);
        (tree.descendants().map(|node| node.kind()).collect::<Vec<_>>(), words.collect::<Vec<_>>())
    };
    let mut rng = Rng::seed_from_u64(1);
    for text in models().into_iter().chain([TIDY.into()]) {
        let formatted = format(&text);
        assert_eq!(outline(&formatted), outline(&text));
        assert_eq!(format(&formatted), formatted);
        assert_eq!(format(&scrambled(&text, &mut rng)), formatted);

        // Comments and line breaks anywhere, as far as the result still parses.
        for _ in 0..8 {
            let mut pieces: Vec<_> = tokens(&text).into_iter().map(|(_, text)| text).collect();
            for _ in 0..3 {
                let extra = [" /* a */", " // b\n", "\n", " /* c\n d */ "][rng.random_range(0..4)];
                pieces.insert(rng.random_range(0..pieces.len()), extra.into());
            }
            let text = pieces.concat();
            if let Ok(formatted) = tioco_lang::format(&Source::new("m.tio", &text)) {
                assert_eq!(outline(&formatted), outline(&text));
                assert_eq!(format(&formatted), formatted);
            }
        }
    }
}

#[test]
fn the_examples_are_formatted() {
    let files = walkdir::WalkDir::new("examples").into_iter().map(|it| it.unwrap().into_path());
    let models: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "tio")).collect();
    assert!(models.len() > 10);
    for path in models {
        assert_eq!(format(&read(&path)), read(&path), "{}", path.display());
    }
}

#[test]
fn files_are_changed_only_if_all_can_be_read() {
    let folder = Folder::empty();
    folder.write("a.tio", "const  A=1");
    folder.write("broken.tio", "const = 1");
    fs::write(folder.path("latin.tio"), b"const  A=1 // caf\xe9").unwrap();
    folder.expect("tioco fmt --check a.tio", 1, &["not formatted: a.tio"]);
    folder.expect("tioco fmt a.tio broken.tio", 2, &["broken.tio:1"]);
    folder.expect("tioco fmt a.tio latin.tio", 2, &["UTF-8"]);
    assert_eq!(folder.expect("tioco fmt - < a.tio", 0, &[]), "const A = 1\n");
    assert_eq!(folder.read("a.tio"), "const  A=1");

    folder.expect("chmod 600 a.tio && ln -s a.tio link.tio && tioco fmt link.tio", 0, &[]);
    assert_eq!(folder.read("a.tio"), "const A = 1\n");
    assert_eq!(fs::metadata(folder.path("a.tio")).unwrap().permissions().mode() & 0o777, 0o600);
    folder.expect("tioco fmt --check a.tio", 0, &["already formatted"]);
}
