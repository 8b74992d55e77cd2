//! Functions that a program of the user's computes.

use crate::harness::Folder;

const FUNCTIONS: &str = r#"while read name a b; do case $name in
  check) echo $(((a * 31 + b) % 65521));;
  sign) echo "signed-$a" | tr -d '"';;
  halves) echo "[$((a / 16)),$((a % 16))]";;
esac; done"#;

const FRAMES: &str = "
extern fn check(a: int[0, 9999], b: int[0, 9999]) -> int[0, 65535]
component Receiver {
  input  frame(a: int[0, 9999], b: int[0, 9999], crc: int[0, 65535])
  output good, bad
  clock  x
  initial state Idle {
    frame?(a, b, crc) when crc == check(a, b) { x := 0 } -> Good
    frame?(a, b, crc) when crc != check(a, b) { x := 0 } -> Bad
  }
  state Good { good! when x <= 1s -> Idle }
  state Bad  { bad! when x <= 1s -> Idle }
}";

const TEST: &str = "test m.tio --project . --seed 1 --steps 80 --no-shrink --require-cover edges";

fn project(model: &str) -> Folder {
    let folder = Folder::new(model);
    folder.write("f.sh", FUNCTIONS);
    folder.write("tioco.toml", "system.extern = ['sh', 'f.sh']\ntest.time = 'virtual'");
    folder
}

/// A program in virtual time, from a script that sets `out` for the input `$name $a $b $c`.
fn program(script: &str) -> String {
    format!(
        "while read name a b c; do
           if [ $name != @wait ]; then {script}
           elif [ -n \"$out\" ]; then echo \"@at 0 $out\"; out=
           else echo @idle; fi
         done"
    )
}

#[test]
fn inputs_get_right_and_wrong_checksums() {
    let receiver = |factor| {
        program(&format!("[ $c = $(((a * {factor} + b) % 65521)) ] && out=good || out=bad"))
    };
    project(FRAMES).shell(TEST, &receiver(31)).ends(0, &[]);
    project(FRAMES).shell(TEST, &receiver(32)).ends(1, &["`bad`"]);
}

#[test]
fn a_key_is_derived_from_a_text_of_the_program() {
    let folder = project(
        "opaque Nonce
         extern fn sign(nonce: Nonce) -> text
         component Lock {
           input  knock, open(key: text)
           output challenge(nonce: Nonce), granted, denied
           clock  x
           var    nonce: Nonce
           var    right: bool
           initial state Shut { knock? { x := 0 } -> Asking }
           state Asking { challenge!(any n) when x <= 1s { nonce := n } -> Asked }
           state Asked { open?(key) { right := key == sign(nonce); x := 0 } -> Deciding }
           state Deciding {
             granted! when right && x <= 1s -> Shut
             denied! when !right && x <= 1s -> Shut
           }
         }",
    );
    let lock = program(
        r#"case $name$a in knock) n=$((n + 1)); out="challenge n$n";;
           "open\"signed-n$n\"") out=granted;; *) out=denied;; esac"#,
    );
    folder.shell(TEST, &lock).ends(0, &[]);
    folder.shell(TEST, &lock.replace("signed", "sealed")).ends(1, &["`denied`"]);
}

const HALVES: &str = "
extern fn halves(byte: int[0, 255]) -> array[int[0, 15], 2]
component Splitter {
  input byte(n: int[0, 255])
  initial state Start { byte?(n) when halves(n) == [10, 11] -> Found }
  state Found {}
}";

#[test]
fn an_analysis_asks_for_each_value_or_is_inconclusive() {
    let check = |model: &str, query: &str| {
        let mut tioco = std::process::Command::new(crate::harness::TIOCO);
        let folder = project(model);
        tioco.args(["check", "m.tio", "--extern", "sh f.sh", "--query", query]);
        tioco.current_dir(folder.path("")).output().unwrap().status.code()
    };
    assert_eq!(check(HALVES, "E<> Found"), Some(0));
    assert_eq!(check(&HALVES.replace("when", "when n != 171 &&"), "E<> Found"), Some(1));
    assert_eq!(check(FRAMES, "E<> Good"), Some(3));
}

#[test]
fn a_missing_or_broken_program_is_an_error() {
    let (folder, idle) = (project(FRAMES), program("out=bad"));
    folder.run("check m.tio --syntax-only", &[]).ends(0, &[]);
    folder.shell("test m.tio --time virtual", &idle).ends(2, &["`check` is extern", "--extern"]);
    folder.shell(&format!("{TEST} --extern false"), &idle).ends(2, &["exited with status 1"]);
    folder.shell(&format!("{TEST} --extern cat"), &idle).ends(2, &["answered `check "]);
    for file in ["out.tio", "out.xml"] {
        folder.run(&format!("export m.tio -o {file}"), &[]).ends(2, &["extern function"]);
    }
    let constant = project(&format!("{FRAMES}\nconst K = check(1, 2)"));
    constant.run("check m.tio --syntax-only", &[]).ends(2, &["known before the model runs"]);
}
