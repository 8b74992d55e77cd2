//! Full disks, closed pipes, signals, and files that were cut short or saved by other programs.

use std::fs;

use crate::folder::Folder;

const PROGRAM: &str = "--time virtual -- tioco simulate door.tio --time virtual --seed 1";

/// With a suite, its results and a trace.
fn prepared() -> Folder {
    let folder = Folder::with_examples();
    folder.expect("tioco generate door.tio --cover edges -o s.jsonl", 0, &[]);
    folder.expect(&format!("tioco run s.jsonl -o r.jsonl {PROGRAM}"), 0, &[]);
    let test = "tioco test door.tio --seed 1 --steps 20 --trace t.jsonl";
    folder.expect(&format!("{test} {PROGRAM}"), 0, &[]);
    folder
}

fn names(folder: &Folder) -> Vec<std::ffi::OsString> {
    let entries = fs::read_dir(folder.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names
}

#[test]
fn a_file_that_cannot_be_written_keeps_its_contents() {
    let folder = prepared();
    for (line, file) in [
        ("generate door.tio --cover edges -o old".into(), "old"),
        (format!("run s.jsonl -o old {PROGRAM}"), "old"),
        (format!("test door.tio --steps 20 --trace old {PROGRAM}"), "old"),
        (format!("replay door.tio t.jsonl --trace old {PROGRAM}"), "old"),
        ("monitor door.tio t.jsonl --html old".into(), "old"),
        ("report r.jsonl --junit old".into(), "old"),
        ("draw door.tio -o old.svg".into(), "old.svg"),
        ("export door.tio -o old.xml".into(), "old.xml"),
    ] {
        folder.write(file, "earlier");
        let before = names(&folder);
        folder.expect(&format!("ulimit -f 0; tioco {line}"), 2, &["cannot write old"]);
        assert_eq!((&*folder.read(file), names(&folder)), ("earlier", before), "{line}");
    }
}

#[test]
fn a_disk_that_fills_up_midway_leaves_what_can_be_used() {
    let folder = prepared();
    folder.expect(
        "tioco generate door.tio --purpose badge,unlock --max-tests 12 -o s.jsonl",
        0,
        &[],
    );
    folder.expect(&format!("tioco run s.jsonl -o r.jsonl {PROGRAM}"), 0, &[]);
    let whole = folder.read("r.jsonl");
    let first_two: usize = whole.split_inclusive('\n').take(2).map(str::len).sum();
    let blocks = (first_two + 20).div_ceil(512);
    assert!(blocks * 512 + 50 < whole.len());
    let run = format!("ulimit -f {blocks}; tioco run s.jsonl -o r.jsonl {PROGRAM}");
    folder.expect(&run, 2, &["cannot write r.jsonl", "none failed"]);
    folder.expect("tioco report r.jsonl", 3, &["were run"]);

    folder.expect("ulimit -f 4; tioco init new", 2, &["cannot write"]);
    folder.expect("tioco init new", 0, &[]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_closed_pipe_leaves_the_status_and_a_full_one_is_an_error() {
    use std::process::{Command, Stdio};

    let folder = prepared();
    for line in [
        "check door.tio",
        "conforms door.tio door.tio",
        &format!("test door.tio --steps 20 {PROGRAM}"),
        &format!("run s.jsonl {PROGRAM}"),
        "monitor door.tio t.jsonl --json",
        "generate door.tio --cover states -o other.jsonl",
        "report s.jsonl",
        "draw door.tio -o door.svg",
        "simulate door.tio --interactive",
        "completions bash",
    ] {
        let words = line.split(' ').map(|own| own.replace("tioco", crate::folder::TIOCO));
        let mut command = Command::new(crate::folder::TIOCO);
        command.args(words).current_dir(folder.path("")).stdin(Stdio::null());
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = command.stdout(writer).output().unwrap();
        assert!(closed.status.success(), "{line}: {closed:?}");
        folder.expect(&format!("tioco {line} < /dev/null > /dev/full"), 2, &["No space left"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_has_no_name_until_it_is_whole() {
    let (folder, half) = (Folder::empty(), [b'x'; 1 << 16]);
    folder.write("old", "earlier");
    tioco::files::write_atomically(&folder.path("old"), |file| {
        file.write_all(&half)?;
        // This is what a kill would leave.
        assert_eq!((&*folder.read("old"), names(&folder).len()), ("earlier", 1));
        file.write_all(&half)
    })
    .unwrap();
    assert_eq!((folder.read("old").len(), names(&folder).len()), (2 * half.len(), 1));
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_permissions() {
    let folder = prepared();
    folder.expect("touch real; chmod 640 real; ln -s real link; ln -s /dev/fd/1 out", 0, &[]);
    folder.expect("tioco report r.jsonl --junit link && ls -l real link", 0, &["-rw-r-----", "->"]);
    assert!(folder.read("real").contains("<testsuite"));
    folder.expect("mkdir d; ln -s new d/next; ln -s d/next dangling; ln -s loop loop", 0, &[]);
    folder.expect("tioco report r.jsonl --junit dangling && test -L dangling -a -L d/next", 0, &[]);
    assert!(folder.read("d/new").contains("<testsuite"));
    folder.expect("tioco report r.jsonl --junit loop", 2, &["cannot write loop"]);
    let both = ["<testsuite", "pass: ", "->"];
    folder.expect("tioco report r.jsonl --junit out > all && cat all && ls -l out", 0, &both);
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = prepared();
    folder.write("helper", "mine");
    folder.write("tioco.toml", "[components.A]\ncommand = ['cat']\nstop = ['sh', 'helper']");
    for line in [
        "ln s.jsonl twin; tioco run s.jsonl -o twin -- cat",
        "tioco monitor door.tio - --html t.jsonl < t.jsonl",
        "tioco test door.tio --project . --trace helper",
        "tioco test door.tio --trace helper -- cat --config=helper",
        "tioco generate door.tio --cover edges --extern 'sh helper' -o helper",
    ] {
        folder.expect(line, 2, &["will not be overwritten"]);
    }
    for line in ["run s.jsonl -o new --html ./new", "test door.tio --trace new --html new"] {
        folder.expect(&format!("tioco {line} -- cat"), 2, &["the same file"]);
    }
}

#[test]
fn saved_files_are_read_as_editors_leave_them() {
    let folder = prepared();
    for name in ["s.jsonl", "r.jsonl", "t.jsonl"] {
        let text = folder.read(name).replace('\n', "\r\n\r\n");
        folder.write(name, &format!("\u{feff}{}", text.trim_end()));
    }
    folder.expect(&format!("tioco run s.jsonl {PROGRAM}"), 0, &[]);
    folder.expect("tioco report r.jsonl", 0, &[]);
    folder.expect(&format!("tioco replay door.tio t.jsonl {PROGRAM}"), 0, &[]);

    let project = "\u{feff}[system]\r\nmodel = 'door.tio' # é\r\n[test]\r\nsteps = 20";
    let wide: Vec<_> = project.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path("tioco.toml"), wide).unwrap();
    folder.expect(&format!("tioco test --project . {PROGRAM}"), 0, &["20 steps"]);
}

#[test]
fn a_file_that_is_cut_short_or_endless_is_named_as_such() {
    let folder = prepared();
    let (suite, results) = (folder.read("s.jsonl"), folder.read("r.jsonl"));
    for end in [100, suite.len() - 9] {
        folder.write("cut", &suite[..end]);
        folder.expect("tioco run cut -- cat", 2, &["cut short"]);
    }
    let within_a_letter = [&results.as_bytes()[..results.len() - 9], &"é".as_bytes()[..1]].concat();
    fs::write(folder.path("cut"), within_a_letter).unwrap();
    folder.expect("tioco report cut", 3, &["were run"]);

    folder.expect("cat s.jsonl | tioco run /dev/stdin -- cat", 2, &["a pipe or a device"]);
    folder.expect("tioco mutate /dev/zero", 2, &["not JSON Lines"]);
    folder.expect("tioco simulate door.tio < /dev/zero", 2, &["limit of 16 MiB"]);
}

#[test]
fn junit_is_xml_whatever_the_program_prints() {
    let folder = prepared();
    let script = r#"printf "\357\277\276\357\277\277\033[1m\000]]>" >&2; echo "<&oops"; cat"#;
    let run = format!("tioco run s.jsonl --time virtual --junit j.xml -- sh -c '{script}'");
    folder.expect(&run, 1, &[]);
    let text = folder.read("j.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().starts_with(failure.attribute("message").unwrap()));
}

#[test]
fn bad_usage_is_json_too() {
    let text = Folder::empty().expect("tioco test --json --steps many 2> /dev/null", 2, &[]);
    let result: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(result["error"].as_str().unwrap().contains("--steps"));
}
