//! Follows pages of the manual. A `console` block has commands after `$`, each with some of the
//! lines that it prints, in which `…` stands for anything. A `diff FILE` block is an edit.

use crate::folder::{Folder, read};

fn follow(page: &str, folder: &Folder) {
    let (text, mut commands) = (read(page), 0);
    for block in text.split("```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        if let Some(file) = kind.strip_prefix("diff ") {
            edit(folder, file, body);
        } else if kind == "console" {
            for session in format!("\n{body}").split("\n$ ").skip(1) {
                run(folder, session);
                commands += 1;
            }
        }
    }
    assert!(commands > 0, "{page} has no commands");
}

fn edit(folder: &Folder, file: &str, diff: &str) {
    let [old, new] = ['+', '-'].map(|other| {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect::<String>()
    });
    let text = folder.read(file);
    assert_eq!(text.matches(&old).count(), 1, "{file} should have this once:\n{old}");
    folder.write(file, &text.replace(&old, &new));
}

fn run(folder: &Folder, session: &str) {
    let (command, shown) = session.split_once('\n').unwrap_or((session, ""));
    let command = &command.replace("cargo run --release --", "tioco");
    let fails = shown.lines().any(|line| line.starts_with("fail:"));
    // On a busy host, a test on the wall clock may be inconclusive.
    let mut attempts = (0..5).map(|_| folder.shell(command));
    let (status, printed) = attempts.find(|(status, _)| *status != Some(3)).expect(command);
    assert_eq!(status, Some(fails.into()), "`{command}` printed:\n{printed}");
    let mut lines = printed.lines();
    for wanted in shown.lines().map(str::trim).filter(|line| !matches!(*line, "" | "…")) {
        let is_found = lines.any(|line| fits(wanted, line.trim()));
        assert!(is_found, "`{wanted}` is not in what `{command}` printed:\n{printed}");
    }
}

fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|tail| fits(rest, tail))
    })
}

#[test]
#[ignore = "needs Python"]
fn the_tutorial_works_from_an_empty_folder() {
    follow("docs/tutorial.md", &Folder::empty());
}

#[test]
#[ignore = "needs a host that keeps time"]
fn the_readme_works() {
    let folder = Folder::empty();
    let copy = format!("mkdir target && cp -r '{}/examples' .", env!("CARGO_MANIFEST_DIR"));
    folder.expect(&format!("{copy} && rm -rf examples/lift/.tioco"), 0, &[]);
    follow("README.md", &folder);
}

#[test]
fn the_examples_of_the_commands_work() {
    follow("docs/commands.md", &Folder::with_examples());
}

#[test]
fn each_command_has_an_example_and_a_row_in_the_manual() {
    let (folder, manual) = (Folder::empty(), read("docs/commands.md"));
    let help = folder.expect("tioco --help", 0, &[]);
    let rows = help.split_once("Commands:\n").unwrap().1.lines().take_while(|it| !it.is_empty());
    for name in rows.filter_map(|row| row.split_whitespace().next()).filter(|it| *it != "help") {
        folder.expect(&format!("tioco {name} --help"), 0, &["\nExample"]);
        assert!(manual.contains(&format!("| `{name}")), "`{name}` is not in docs/commands.md");
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    };
    let files = [".", "docs"].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let pages = files.map(|it| it.unwrap().path());
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        // Backticks enclose code, which has no links.
        let prose: String = read(&page).split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_place = |line: &str| line.starts_with('#') && anchor(line) == place;
            if !file.exists() || !place.is_empty() && !read(&file).lines().any(is_place) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn piped_output_is_plain_and_quiet() {
    let folder = Folder::with_examples();
    let test =
        "tioco test door.tio --time virtual --steps 50 -- tioco simulate door.tio --time virtual";
    assert!(!folder.expect(test, 0, &["pass: "]).contains(['\x1b', '\r']));
    assert_eq!(folder.expect(&format!("{test} >/dev/null"), 0, &[]), "");
    let check = "CLICOLOR_FORCE=1 tioco check door.tio";
    assert!(folder.expect(check, 0, &[]).contains('\x1b'));
    assert!(!folder.expect(&format!("NO_COLOR=1 {check}"), 0, &[]).contains('\x1b'));
}

#[test]
fn the_examples_of_large_systems_projections_and_controllers_work() {
    for page in ["docs/checking.md", "docs/composition.md", "docs/assembly.md"] {
        let folder = Folder::empty();
        folder.expect(&format!("ln -s '{}/examples' .", env!("CARGO_MANIFEST_DIR")), 0, &[]);
        follow(page, &folder);
    }
}

#[test]
fn shells_get_completions() {
    for shell in ["bash", "zsh", "fish"] {
        Folder::empty().expect(
            &format!("tioco completions {shell}"),
            0,
            &["verify", "require-cover"],
        );
    }
}
