use crate::{Tester, assert_has};

const VIRTUAL: &str = "time = 'virtual'\nignore = 'debug'";

#[test]
fn time_moves_by_what_the_program_answers() {
    let script = "read input; read wait; echo debug; echo '@at 30 debug'; \
                  read wait; echo \"@at 10 said \\\"$input $wait\\\"\"; read wait; echo @idle; read wait";
    let mut tester = Tester::shell(VIRTUAL, script);
    for _ in 0..2 {
        tester.send("set 5");
        assert_eq!(tester.wait(100), "said \"set 5 @wait 70\"");
        assert_eq!(tester.link.now(), 40);
        assert_eq!((tester.wait(9), tester.link.now()), (String::new(), 49));
        assert_eq!(tester.wait(0), "exited with status 0");
        assert!(tester.link.has_finished() && tester.timing.tolerance.is_exact());
        tester.restart();
    }
}

#[test]
fn breaches_of_the_protocol_are_named() {
    for (answer, expected) in [
        ("@at 101 ok", "past the end of the wait"),
        ("@at -1 ok", "not with `@at M OUTPUT` or `@idle`"),
        ("@at 5", "not with `@at M OUTPUT` or `@idle`"),
        ("@at 5 ", "not with `@at M OUTPUT` or `@idle`"),
        ("@at 5 oops", "printed `oops`, which is not an output"),
        ("ok", "use `--time real`"),
    ] {
        let script = format!("read wait; echo '{answer}'; read wait");
        assert_has(Tester::shell(VIRTUAL, &script).wait(100), expected);
    }
    let mute = Tester::shell("time = 'virtual'\ntimeout = '30ms'", "sleep 60").wait(1);
    assert_has(mute, "Limit(\"the program did not answer `@wait` within 30ms");
}
