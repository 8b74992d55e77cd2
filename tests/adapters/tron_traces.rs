//! `tioco tron` with the TraceAdapter, and TRON's traces in `monitor`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::harness::{Folder, Run, TIOCO};

const PREAMBLE: &str = "input press(); output level(brightness); precision 1000; timeout 100;\n";

fn block(page: &'static str, language: &str) -> &'static str {
    page.split("```").find_map(|block| block.strip_prefix(language)).unwrap()
}

/// The lamp answers each press within two units.
pub fn lamp() -> Folder {
    let folder = Folder::new("");
    folder.write("m.xml", block(include_str!("../../docs/uppaal.md"), "xml"));
    folder.write("m.trn", PREAMBLE);
    folder
}

fn tron(folder: &Folder, options: &str, script: &str) -> Run {
    folder.write("script", script);
    let mut command = Command::new(TIOCO);
    command.args(["tron", "-qQ", "log", "m.xml", "-ITraceAdapter"]).args(options.split(' '));
    command.current_dir(folder.path("")).stdin(File::open(folder.path("script")).unwrap());
    Run::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn timestamps_are_widened_to_whole_units_but_not_in_a_log() {
    let folder = lamp();
    for (press, level, passes, is_exact) in [
        ("1.0", "2.0", true, true),
        ("1.0", "2.001", false, false),
        ("1.1", "2.8", true, false),
        ("1.1", "2.9", false, false),
        ("1900", "2099", true, false),
        ("0.999", "@3.5", false, false),
    ] {
        let script = format!("delay {press}; output press();\ndelay {level}; output level(1);");
        let line = if passes { "TEST PASSED" } else { "TEST FAILED: IUT failed to produce output" };
        tron(&folder, "-- -m m.trn", &script).ends(if passes { 0 } else { 2 }, &[line]);
        let monitored = folder.run("monitor m.xml script --preamble m.trn", &[]);
        monitored.ends(i32::from(!is_exact), &[if is_exact { "pass" } else { "script:2:" }]);
    }
    let late = "output press(); delay 3.0; output level(1);";
    tron(&folder, "-u 0,1000 -- -m m.trn", late).ends(0, &[]);
    tron(&folder, "-u 1000,0 -- -m m.trn", late).ends(0, &[]);
    tron(&folder, "-- -m m.trn", "output press(); output press();").ends(2, &["TEST FAILED"]);
    tron(&folder, "-- -m m.trn", "output press(); delay 0.5; output level(2);")
        .ends(2, &["`level 2` at 500us has the wrong value", "m.xml:", "unacceptable output"]);
    tron(&folder, "-- -m m.trn", "output press(); output level(9);").ends(2, &["outside"]);
}

#[test]
fn a_script_plays_the_program() {
    let folder = lamp();
    tron(&folder, "-X 1 -P eager", block(include_str!("../../docs/tron.md"), "trn")).ends(0, &[]);
    let round = |n: u32| format!("input press(); delay [0.0, 2.0]; output level({});\n", n % 4);
    let script: String = (1..2000).map(round).collect();
    for delays in ["eager", "lazy", "random", "2,5"] {
        tron(&folder, &format!("-P {delays} -X 3 -S stats -D {delays}.log -- m.trn"), &script)
            .ends(0, &["TEST PASSED: Time out", "Time elapsed: 100 tu = 0.100000s", "seed: 3"]);
        tron(&folder, "-- -m", &folder.read(&format!("{delays}.log"))).ends(0, &[]);
        folder.run(&format!("monitor m.xml {delays}.log"), &[]).ends(0, &[]);
        tron(&folder, &format!("-P {delays} -- -t m.trn"), "input press(); delay 200.0;")
            .ends(if delays == "lazy" { 0 } else { 2 }, &[]);
    }
    let stats = folder.read("stats");
    let inputs =
        |line: &str| line.strip_prefix("3 PASSED ")?.split(' ').next()?.parse::<u32>().ok();
    let inputs: Vec<_> = stats.lines().filter_map(inputs).collect();
    assert!(inputs[0] > inputs[3] && inputs[3] > inputs[2] && inputs[1] == 1, "{stats}");
    tron(&folder, "-P eager -- m.trn", "\ndelay 5.0, press()[1.0, 2.0];")
        .ends(3, &["TEST INCONCLUSIVE: standard input:2: the trace does not expect `press()`"]);
}

#[test]
fn an_emulation_makes_every_event_and_repeats_with_its_seed() {
    let folder = lamp();
    let run = |seed: u32| {
        tron(&folder, &format!("-X {seed} -D log -- -e m.trn"), "").ends(0, &["level(3)@"]).stdout
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1).lines().nth(4), run(2).lines().nth(4));
    folder.run("monitor m.xml log", &[]).ends(0, &[]);
}

#[test]
fn the_environment_s_own_troubles_are_inconclusive() {
    let folder = lamp();
    let model = folder.read("m.xml");
    let hurried = "<name>Ready</name><label kind=\"invariant\">y &lt;= 1</label>";
    let model =
        model.replace("<name>User</name>", "<name>User</name><declaration>clock y;</declaration>");
    folder.write("m.xml", &model.replace("<name>Ready</name>", hurried));
    tron(&folder, "-P eager -- m.trn", "input press(); delay 2.0; output level(1);")
        .ends(3, &["TEST INCONCLUSIVE: Tester failed to offer an input in time"]);
    tron(&folder, "-- -m m.trn", "").ends(3, &["exercised nothing"]);
}

#[test]
fn bad_usage_is_not_a_failed_test_and_idle_options_are_named() {
    let folder = lamp();
    for (options, script, message) in [
        ("-Z", "", "-Z"),
        ("-P soon", "", "eager, lazy"),
        ("-i dot", "", "`-i` is not supported"),
        ("-I lib.so", "", "shared libraries"),
        ("-D m.xml -- m.trn", "", "will not be overwritten"),
        ("-- -m", "delay 1.0;", "expected a preamble"),
        ("-- -m", "input; output dim(); precision 1; timeout 1;", "dim"),
        ("-- -m", "input; output level();\nprecision 0; timeout 1;", ":2: 0 is not between"),
        ("-- -m m.trn", "output press();\n\noutput\nlevel(1", ":3: the last statement has no `;`"),
        ("-- -m m.trn", "output level();", "does not fit"),
        ("-- -m m.trn", "delay [2.0, 1.0];", "ends before it begins"),
        ("-- m.trn", "output press();", "the tester's to send"),
    ] {
        let run = tron(&folder, options, script).ends(1, &[message]);
        assert!(!run.stdout.contains("TEST"));
    }
    tron(&folder, "-AU -F -1 -H 20,20 -v 29 -- m.trn -m", "\u{feff}// run\r\noutput press();\r\n")
        .ends(0, &["`-A` has no", "`-U`", "`-F`", "`-H`", "`-v 4`", "`-v 16`"]);
}

/// The benchmark `tron` runs all rows.
#[test]
#[ignore = "needs the corpus"]
fn recorded_verdicts_of_tron() {
    let corpus = Path::new(&std::env::var("TIOCO_CORPUS").unwrap()).join("tron/train-gate");
    let table = fs::read_to_string(corpus.join("verdicts.tsv")).unwrap();
    let rows = table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let rows: Vec<_> =
        rows.enumerate().filter(|(at, row)| at % 20 == 0 || row[2] != row[3]).collect();
    assert!(rows.len() > 140);
    for (_, row) in rows {
        let (model, trace) = (format!("models/{}", row[0]), format!("traces/{}", row[1]));
        let status = |arguments: &str| {
            let mut command = Command::new(TIOCO);
            command.args(arguments.split(' ')).stdin(File::open(corpus.join(&trace)).unwrap());
            command.current_dir(&corpus).output().unwrap().status.code().unwrap()
        };
        let widened = status(&format!("tron {model} -Q log -I TraceAdapter -- -m preamble.trn"));
        assert_eq!(widened, if row[2] == "true" { 0 } else { 2 }, "{row:?}");
        assert_eq!(
            status(&format!("monitor {model} {trace}")),
            i32::from(row[3] != "true"),
            "{row:?}"
        );
    }
}
