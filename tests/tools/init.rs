use crate::folder::Folder;

/// `slip` makes the lamp go out a millisecond late.
fn passes_until_it_is_broken(language: &str, program: &str, slip: (&str, &str)) {
    let folder = Folder::empty();
    folder.expect(&format!("tioco init new --language {language}"), 0, &["tioco verify new"]);
    let text = folder.expect(
        "cd new && tioco verify --steps 300 && tioco fmt --check lamp.tio",
        0,
        &["6 of 6 edges"],
    );
    assert!(!text.contains("warning"), "{text}");
    let program = format!("new/{program}");
    folder.write(&program, &folder.read(&program).replace(slip.0, slip.1));
    folder.expect("tioco verify new --no-shrink", 1, &["`off`"]);
}

#[test]
fn a_project_in_rust() {
    passes_until_it_is_broken("rust", "lamp.rs", ("from_millis(100)", "from_millis(101)"));
}

#[test]
#[ignore = "needs a C compiler"]
fn a_project_in_c() {
    passes_until_it_is_broken("C", "lamp.c", ("100 * TIOCO_MS", "101 * TIOCO_MS"));
}

#[test]
#[ignore = "needs Python"]
fn a_project_in_python() {
    passes_until_it_is_broken("python", "lamp.py", ("sleep(0.1)", "sleep(0.101)"));
}

#[test]
fn nothing_is_overwritten() {
    let folder = Folder::empty();
    folder.write("lamp.py", "mine");
    folder.expect("tioco init", 2, &["lamp.py exists already"]);
    assert_eq!(folder.expect("ls; cat lamp.py", 0, &[]), "lamp.py\nmine");
}
