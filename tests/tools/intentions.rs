//! Intentions and CO-OPN contexts, from the command line to real programs.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::folder::{Folder, TIOCO, read};

/// With the examples' models, and their programs as `./vending` and so on.
fn folder() -> Folder {
    let folder = Folder::empty();
    for (name, language) in
        [("vending", "coopn"), ("banking", "coopn"), ("taxation", "coopn"), ("door", "tio")]
    {
        for file in [format!("{name}.{language}"), format!("{name}.satel")] {
            folder.write(&file, &read(format!("examples/{name}/{file}")));
        }
        let program = Path::new(TIOCO).with_file_name("examples").join(name);
        assert!(program.exists(), "run `cargo build --examples`, or `cargo test` without `--test`");
        symlink(program, folder.path(name)).unwrap();
    }
    folder
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = read(format!("docs/{page}.md"));
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().into())
        .collect()
}

fn set(focus: &str, axioms: &str, variables: &str) -> String {
    format!(
        "TestIntentionSet S Focus {focus}; Intentions it; Axioms {axioms} Variables {variables} f : primitiveHML; obs : primitiveObservation; End S;"
    )
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    let folder = folder();
    folder.write("sales.satel", &blocks("intentions", "satel")[0]);
    folder.write("store.coopn", &blocks("coopn", "coopn")[0]);
    let sessions = [blocks("intentions", "console"), blocks("coopn", "console")].concat().concat();
    for exchange in sessions.split("$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap();
        let (_, printed) = folder.shell(command);
        assert!(
            shown.lines().all(|line| printed.lines().any(|own| own == line)),
            "`{command}` printed:\n{printed}"
        );
    }
}

#[test]
fn the_suites_pass_the_programs_and_fail_their_faulty_variants() {
    let folder = folder();
    let cases = [
        ("vending", "", "--intention SellDrink --by-object", 20, &["wants-a-coin-more"][..]),
        ("vending", "", "--intention SellTwice", 5, &["keeps-the-credit"]),
        (
            "banking",
            "",
            "--intention insertPasswords --intention withdrawMoney --intention anyAmount",
            7,
            &["overdraws-by-one", "blocks-too-early"],
        ),
        ("taxation", ":Quiet", "", 80, &["lets-a-second-taxer-in", "cannot-correct-late"]),
    ];
    for (name, context, options, tests, faults) in cases {
        folder.expect(&format!("tioco check {name}.coopn --syntax-only"), 0, &[]);
        folder.expect(&format!("tioco generate {name}.coopn{context} --intentions {name}.satel {options} -o s.jsonl"), 0, &[&format!("wrote {tests} tests")]);
        folder.expect(
            &format!("tioco run s.jsonl --jobs 2 -- ./{name}"),
            0,
            &[&format!("{tests} of {tests} tests passed")],
        );
        for fault in faults {
            folder.expect(
                &format!("tioco run s.jsonl -- ./{name} --fault {fault}"),
                1,
                &["expected: ", &format!("{name}.coopn:")],
            );
        }
    }
}

#[test]
fn online_tests_agree_with_the_programs_and_shrink_a_failure() {
    let folder = folder();
    for (model, program) in [
        ("vending.coopn --simultaneous 2", "vending"),
        ("banking.coopn", "banking"),
        ("taxation.coopn:Quiet", "taxation"),
    ] {
        folder.expect(
            &format!("tioco test {model} --seed 1 --steps 300 -- ./{program}"),
            0,
            &["300 steps judged"],
        );
    }
    let report = folder.expect(
        "tioco test vending.coopn --seed 1 --json -- ./vending --fault wants-a-coin-more",
        1,
        &[],
    );
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(report["trace"].as_array().unwrap().len() <= 4, "{report}");
    folder.expect(
        "tioco test vending.coopn --steps 2 --require-cover edges -- ./vending",
        3,
        &["never fired"],
    );
    folder.expect(
        "tioco test vending.coopn --purpose P -- ./vending",
        2,
        &["`--purpose` does not apply"],
    );
    folder.expect("tioco export vending.coopn -o m.xml", 2, &["CO-OPN specification"]);
}

#[test]
fn branches_refusals_and_simultaneous_calls_run() {
    let folder = folder();
    let axioms = "uniformity(u) => HML({login(d) // login(e) with obs} (not({login(d) with obs} T) and {login(u) with askChallenge(newChal a 1)} T)) in it;";
    folder.write("s.satel", &set("BankingServer", axioms, "u : user;"));
    folder.expect(
        "tioco generate banking.coopn --intentions s.satel -o s.jsonl",
        0,
        &["wrote 1 test"],
    );
    folder.expect("tioco run s.jsonl -- ./banking", 0, &[]);
    folder.expect(
        "tioco report s.jsonl",
        0,
        &["it: HML({login d // login e with", "(not({login d with"],
    );

    // The formula stays true under each of these, but the context allows none of them.
    folder.write("s.satel", &set("DVM", "not(<buyDrink(milk) with notEnoughDrinks>) in it;", ""));
    folder.expect("tioco generate vending.coopn --intentions s.satel -o s.jsonl", 0, &[]);
    for (script, cause) in [
        ("exit 7", "status 7"),
        ("echo @refused", "refused"),
        ("printf \"notEnoughMoney\\nnotEnoughDrinks\\n\"", "a second line"),
        ("echo oops", "not a gate"),
        ("echo distributeDrink 7", "sorts `drink`"),
    ] {
        folder.expect(
            &format!("tioco run s.jsonl -- sh -c 'read line; {script}'"),
            1,
            &[cause, "expected: notEnoughMoney"],
        );
    }
    folder.expect(
        "tioco run s.jsonl --retries 0 --program-timeout 50ms -- sh -c 'cat >/dev/null'",
        3,
        &["did not answer"],
    );

    folder.write("s.satel", &set("DVM", "<insertCoin> <buyDrink(milk) with obs> in it;", ""));
    folder.expect(
        "tioco generate vending.coopn --intentions s.satel --negative -o s.jsonl",
        0,
        &["8 tests, 7 of them negative"],
    );
    folder.expect("tioco run s.jsonl -- ./vending", 0, &["8 passed"]);
}

#[test]
fn another_choice_that_the_context_allows_is_inconclusive() {
    let folder = Folder::empty();
    folder.write(
        "Coin.coopn",
        "Context Coin; Gates heads, tails; Method toss; Axiom toss With heads (+) tails; End Coin;",
    );
    folder.write("s.satel", &set("Coin", "<toss with heads> in it;", ""));
    folder.expect(
        "tioco generate s.satel --intentions s.satel -o s.jsonl && rm Coin.coopn",
        0,
        &[],
    );
    folder.expect("tioco run s.jsonl -- sh -c 'read line; echo heads'", 0, &[]);
    folder.expect(
        "tioco run s.jsonl -- sh -c 'read line; echo tails'",
        3,
        &["allowed, but not those"],
    );
}

#[test]
fn what_follows_the_last_answer_is_judged() {
    let folder = Folder::empty();
    folder.write(
        "Bell.coopn",
        "Context Bell; Gate ring; Method push; Axiom push With ring; End Bell;",
    );
    folder.write("s.satel", &set("Bell", "<push with ring> in it;", ""));
    folder.expect("tioco generate s.satel --intentions s.satel -o s.jsonl", 0, &[]);
    let late = "later wrote a further line, `ring`";
    let reset = "--reset-send push --reset-expect ring";
    for (options, script, status, part) in [
        ("", "read l; echo ring; sleep 0.1; echo ring", 1, late),
        ("", "read l; echo ring; sleep 0.1; exit 9", 1, "and then exited with status 9"),
        ("", "read l; echo ring; (sleep 0.1; echo ring) & read l", 1, late),
        (
            &format!("{reset} --latency 2s"),
            "read l; echo ring; read l; echo ring; sleep 0.1; echo ring",
            1,
            late,
        ),
        ("", "while read l; do echo ring; done; echo ring", 0, "1 of 1"),
        ("", "while read l; do echo ring; done; exit 1", 0, "1 of 1"),
        ("--ignore done", "read l; echo ring; sleep 0.05; echo done", 0, "1 of 1"),
    ] {
        folder.expect(&format!("tioco run s.jsonl {options} -- sh -c '{script}'"), status, &[part]);
    }
    let program = "sh -c 'read l; echo ring; sleep 0.1; echo ring'";
    let expected = "expected: ring, and nothing more  (Bell.coopn:1)";
    folder.expect(
        &format!("tioco test Bell.coopn --steps 1 --seed 1 -- {program}"),
        1,
        &[late, expected],
    );
    folder.expect("tioco monitor Bell.coopn Bell-1.trace.jsonl", 1, &[late]);
}

#[test]
fn a_saved_run_can_be_judged_and_replayed() {
    let folder = folder();
    let faulty = "./vending --fault wants-a-coin-more";
    folder.expect(
        &format!("tioco test vending.coopn --seed 1 -- {faulty}"),
        1,
        &["DVM-1.trace.jsonl"],
    );
    let answered = ["answered `notEnoughMoney`"];
    folder.expect("tioco monitor vending.coopn DVM-1.trace.jsonl", 1, &answered);
    folder.expect(
        &format!("tioco replay vending.coopn DVM-1.trace.jsonl -- {faulty}"),
        1,
        &answered,
    );
    folder.expect("tioco replay vending.coopn DVM-1.trace.jsonl -- ./vending", 0, &[]);

    let test = "tioco test banking.coopn --seed 1 --steps 60 --simultaneous 2 --trace";
    folder.expect(&format!("{test} banking.coopn -- ./banking"), 2, &["will not be overwritten"]);
    folder.expect(&format!("{test} a.jsonl -- ./banking"), 0, &[]);
    folder.expect("tioco monitor banking.coopn a.jsonl", 0, &[]);
    folder.expect("tioco replay banking.coopn a.jsonl --trace b.jsonl -- ./banking", 0, &[]);
    assert!(folder.read("a.jsonl").lines().skip(1).eq(folder.read("b.jsonl").lines().skip(1)));
}

#[test]
fn options_about_time_and_search_get_a_warning() {
    let folder = folder();
    for (command, option, rest) in [
        ("test", "time", "virtual --steps 5 -- ./vending"),
        ("simulate", "time", "virtual"),
        ("simulate", "pace", "latest"),
        ("check", "whole", ""),
        ("check", "max-memory", "1"),
    ] {
        let line = format!("tioco {command} vending.coopn --{option} {rest} < /dev/null");
        folder.expect(&line, 0, &[&format!("`--{option}` has no effect")]);
    }
}

#[test]
fn logs_of_a_context() {
    let folder = folder();
    let line = |action: &str, arguments: &str| {
        format!("{{\"t\":0,\"action\":\"{action}\",\"args\":[{arguments}]}}\n")
    };
    let (challenge, logins) = (
        line("askChallenge", r#"["newChal","a",1]"#),
        line("login", r#""d""#) + &line("//", "") + &line("login", r#""e""#),
    );
    let logs = [
        (
            format!(
                "{logins}{challenge}{challenge}{}{}",
                line("logout", r#""d""#),
                line("@refused", "")
            ),
            0,
            "2 steps",
        ),
        (format!("{logins}{challenge}"), 3, "ends before"),
        (format!("{logins}{challenge}{}", line("logout", r#""d""#)), 1, "line 1"),
        (line("login", r#""d""#) + &line("@null", ""), 1, "answered `@null`"),
        (line("login", r#""d""#) + &line("askChallenge", "5"), 1, "sorts `challenge`"),
        (line("login", "5"), 2, "log:1: `login` takes"),
        (challenge.clone(), 2, "must follow"),
        (String::new(), 3, "no call"),
    ];
    for (log, status, part) in logs {
        folder.write("log", &log);
        folder.expect("tioco monitor banking.coopn log", status, &[part]);
    }
    let options = [
        "latency 1ms",
        "resolution 1ms",
        "drift 1ppm",
        "max-states 5",
        "env x",
        "by x",
        "keep-going",
        "start anywhere",
        "max-lost 1",
        "preamble x",
        "time-unit 1s",
    ];
    for option in options {
        let refusal = format!("`--{}` does not apply", option.split(' ').next().unwrap());
        folder.expect(&format!("tioco monitor banking.coopn log --{option}"), 2, &[&refusal]);
    }
    folder.write(
        "log",
        "time,action,args\n2,buyDrink,water\n3,insertCoin,\n4,insertCoin,\n2,notEnoughMoney,\n",
    );
    folder.expect("tioco monitor vending.coopn log", 2, &["log:5"]);
    folder.expect("tioco monitor vending.coopn log --reorder", 0, &["3 steps"]);
}

#[test]
fn files_without_a_context_are_checked() {
    let folder = folder();
    folder.expect("tioco check vending.satel", 0, &["`DVM` is well formed"]);
    folder.write("a.coopn", "");
    folder.expect("tioco check a.coopn", 2, &["no module"]);
    folder.write("a.coopn", "ADT A; Use Naturals; Operation f _ : natural -> natural;\nAxiom f x = succ f x; Where x : natural; End A;");
    folder.expect("tioco check a.coopn", 2, &["does not end", "a.coopn:2"]);
}

#[test]
fn a_run_is_held_to_the_times_of_its_intention() {
    let folder = folder();
    let run = |axiom: &str, printed: &str, pace: &str, status: i32, cause: &str| {
        folder.write("s.satel", &set("Reader", &format!("{axiom} in it;"), "w : duration;"));
        folder.expect(
            "tioco generate door.tio:Reader --intentions s.satel --hml -o s.jsonl",
            0,
            &[printed],
        );
        let program = format!("tioco simulate door.tio:Reader --time virtual --pace {pace}");
        folder.expect(&format!("tioco run s.jsonl --time virtual -- {program}"), status, &[cause]);
    };
    for axiom in
        ["<badge(1) with unlock within 30ms>", "w <= 30ms => <badge(1) with unlock within w>"]
    {
        run(axiom, "within 30ms", "earliest", 0, "1 of 1");
        run(axiom, "within 30ms", "latest", 3, "`unlock` came 50ms later than the intention asks");
    }
    // The delay counts from the end of the window, whenever the answer came.
    for pace in ["earliest", "latest"] {
        run(
            "<badge(1) with unlock within 80ms> <open after 7ms with alarm>",
            "after 7ms",
            pace,
            0,
            "1 of 1",
        );
    }
}

#[test]
fn intentions_over_timed_automata() {
    let folder = folder();
    let printed = [
        "{badge(500) with alarm} {badge(7) after 0s with null} T",
        "{badge(500) with alarm} {badge(7) after 200ms with unlock .. lock} T",
        "{badge(1) with unlock within 80ms} {open after 50ms with alarm} {close with lock} T",
    ];
    folder.expect(
        "tioco generate door.tio:Reader --intentions door.satel --hml -o s.jsonl",
        0,
        &printed,
    );
    folder.expect(
        "tioco run s.jsonl --time virtual -- ./door --virtual --pace earliest",
        0,
        &["6 of 6 tests passed"],
    );

    // No card is unlocked in under 20ms, and no time is left for a visitor after 200ms.
    for axiom in [
        "uniformity(n) => <badge(n) with unlock within 19ms>",
        "<badge(1) with unlock within 20ms> <open after 200ms with obs>",
    ] {
        folder.write("s.satel", &set("Reader", &format!("{axiom} in it;"), "n : integer;"));
        assert_ne!(
            folder.shell("tioco generate door.tio:Reader --intentions s.satel --hml").0,
            Some(0),
            "{axiom}"
        );
    }
    folder.write(
        "s.satel",
        &set("Reader", "n >= 98, n < 102 => <badge(n) with obs> in it;", "n : natural;"),
    );
    folder.expect(
        "tioco generate door.tio:Reader --intentions s.satel --hml",
        0,
        &["wrote 4 tests", "badge(101) with refuse(Expired)"],
    );
    folder.write("s.satel", &set("Reader", "not(<open>) in it;", ""));
    folder.expect(
        "tioco generate door.tio:Reader --intentions s.satel --hml",
        2,
        &["CO-OPN contexts only"],
    );
}

#[test]
fn wide_values_texts_and_programs_that_never_fall_silent() {
    let folder = Folder::empty();
    let model = "component Meter {
      input set(who: text, n: int[0, 4000000000]) output tick, over(who: text)
      clock x  var last: text  var owed: bool = false
      initial state On {
        set?(who, n) when n > 3999999990 && who != \"root\" { last := who; owed := true } -> On
        set?(who, n) when n <= 3999999990 || who == \"root\" -> On
        tick! when x == 1s && !owed { x := 0 } -> On
        over!(last) when x == 1s && owed { x := 0; owed := false } -> On
      }
    }";
    folder.write("m.tio", model);
    folder.write(
        "s.satel",
        &set(
            "Meter",
            "subUniformity(who, n) => <set(who, n) with obs> in it;",
            "who : text; n : integer;",
        ),
    );
    folder.expect("tioco generate m.tio --intentions s.satel --hml", 3, &["never falls silent"]);
    let printed =
        ["{set(\"text-1\", 3999999991) with over(\"text-1\") .. tick} T", "with tick .. tick} T"];
    folder.expect(
        "tioco generate m.tio --intentions s.satel --within 2500ms --hml -o s.jsonl",
        0,
        &printed,
    );
    folder.expect(
        "tioco run s.jsonl --time virtual -- tioco simulate m.tio --time virtual",
        0,
        &[],
    );
}

#[test]
fn intentions_over_mealy_and_uppaal_models() {
    let folder = Folder::empty();
    folder.write("m.dot", "digraph m { __start0 -> a; a -> b [label=\"log in / ok\"]; b -> b [label=\"log in / busy\"]; b -> a [label=\"quit / ok\"]; }");
    folder.write("s.satel", &set("m", "depth(f) = 2 => <\"log in\" with ok> . f in it;", ""));
    folder.expect(
        "tioco generate m.dot --intentions s.satel --hml -o s.jsonl",
        0,
        &["wrote 3 tests", "{quit with ok} {\"log in\" with ok} T"],
    );
    folder.expect(
        "tioco run s.jsonl --time virtual -- tioco simulate m.dot --time virtual",
        0,
        &["3 of 3"],
    );

    folder.write("lamp.xml", &blocks("uppaal", "xml")[0]);
    folder.write("s.satel", &set("Lamp", "depth(f) = 2 => f in it;", ""));
    let channels = "--input-channel press --output-channel 'level(brightness)'";
    folder.expect(
        &format!("tioco generate lamp.xml {channels} --intentions s.satel --hml -o s.jsonl"),
        0,
        &["{press with level(1)} {press with level(2)} T"],
    );
    folder.expect(
        &format!(
            "tioco run s.jsonl --time virtual -- tioco simulate lamp.xml {channels} --time virtual"
        ),
        0,
        &["1 of 1"],
    );
}
