//! Testing Rust code in the same process.

use std::time::Duration;

use tioco::{Context, Input, Program, Test, Verdict};

use crate::harness::{ECHO, Folder};

struct Echo(fn(u8, &mut Context));

impl Program for Echo {
    fn input(&mut self, input: &Input, context: &mut Context) {
        assert_eq!(input.name(), "ping");
        self.0(input.arg(0), context);
    }

    fn wake(&mut self, context: &mut Context) {
        context.wake_in(Duration::ZERO);
    }
}

#[test]
fn whatever_a_program_does_gets_a_verdict() {
    let folder = Folder::new(ECHO);
    let test = Test::new(folder.path("m.tio").display().to_string()).steps(200);
    test.assert(|| Echo(|n, context| context.output(format!("pong {n}"))));
    let ends = |answer, verdict, part: &str| {
        let tested = test.run(|| Echo(answer)).unwrap();
        assert!(tested.verdict() == verdict && tested.to_string().contains(part), "{tested}");
    };
    ends(|n, _| panic!("no {n}"), Verdict::Fail, "panicked: no 0");
    ends(|_, context| context.output("pnog 1"), Verdict::Fail, "did you mean `pong`");
    ends(|_, context| context.output("ping 1"), Verdict::Fail, "it is an input");
    ends(|_, context| context.wake_in(Duration::MAX), Verdict::Fail, "was due by 10s");
    ends(|_, context| context.wake_at(Some(Duration::ZERO)), Verdict::Inconclusive, "timer rang");
}

#[test]
#[should_panic(expected = "cannot read missing.tio")]
fn a_test_that_cannot_run_does_not_pass() {
    Test::new("missing.tio").assert(|| Echo(|_, _| {}));
}
