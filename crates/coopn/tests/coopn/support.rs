//! Specifications from texts, and their tests as texts.

use tioco_coopn::intentions::{Options, Tally};
use tioco_coopn::net::Net;
use tioco_coopn::{Specification, Stop, Term};
use tioco_model::{Diagnostic, Source};
use tioco_solve::Solver;

pub fn example(name: &str) -> String {
    let read = |extension| {
        std::fs::read_to_string(format!("../../examples/{name}/{name}.{extension}")).unwrap()
    };
    read("coopn") + &read("satel")
}

pub fn read(text: &str) -> Result<Specification, Diagnostic> {
    Specification::read(&[Source::new("m", text)], None, &mut |_, _| Ok(None))
}

#[derive(Default)]
pub struct Request<'a> {
    pub intention: &'a str,
    pub pins: &'a [&'a str],
    pub options: Options,
    pub by_object: bool,
}

impl Request<'_> {
    pub fn stream(
        &self,
        text: &str,
        emit: &mut dyn FnMut(&Term, bool),
    ) -> Result<(Net, Tally), Stop> {
        let specification = read(text)?;
        let pins: Vec<_> = self.pins.iter().map(|own| own.to_string()).collect();
        let intentions = specification.intentions(None, &[self.intention.into()], &pins)?;
        let mut net = Net::new(specification.system(&intentions.focus)?, Solver::new());
        net.by_object = self.by_object;
        let logic = net.logic();
        let mut tallies = intentions.generate(&mut net, logic, self.options, &mut |test| {
            emit(test.formula, test.holds);
            true
        })?;
        Ok((net, tallies.remove(0)))
    }

    /// Each in HML, without the `HML(…)` around it and with `!` before a false one.
    pub fn tests(&self, text: &str) -> Result<Vec<String>, Stop> {
        let mut tests = Vec::new();
        let (net, tally) =
            self.stream(text, &mut |formula, holds| tests.push((formula.clone(), holds)))?;
        assert_eq!(tally.doubts, [""; 0]);
        let show = |(formula, holds): &(Term, bool)| {
            format!("{}{}", if *holds { "" } else { "!" }, net.system.signature.show(formula))
        };
        Ok(tests.iter().map(show).collect())
    }

    #[track_caller]
    pub fn count(&self, text: &str) -> usize {
        let (_, tally) = self.stream(text, &mut |_, _| {}).unwrap();
        assert_eq!(tally.doubts, [""; 0]);
        tally.positive
    }
}

pub fn ask(intention: &str) -> Request<'_> {
    Request { intention, ..Request::default() }
}

#[track_caller]
pub fn tests(text: &str, intention: &str) -> Vec<String> {
    ask(intention).tests(text).unwrap_or_else(|stop| panic!("{stop}"))
}
