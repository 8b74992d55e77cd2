//! Links to real processes and loopback servers. No test depends on how fast the host is.

mod connections;
mod framings;
mod process;
mod systems;
mod tcp;
mod virtual_time;
mod wire;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco_formats::Alphabet;
use tioco_model::Direction::{Input, Output};
use tioco_model::time::SECOND;
use tioco_model::{
    Action, Nanos, Network, Observed, Parameter, Record, Source, Span, Symbols, Timing, Type,
};
use tioco_run::program::{self, Settings};
use tioco_run::{Link, LinkError};

fn network() -> Network {
    let span = Span::new(&Source::new("test", ""), 0..0);
    let number = || ("n", Type::Int { lo: 0, hi: 9999 });
    let mut network = Network::new("Store", &span);
    for (name, direction, parameters) in [
        ("set", Input, vec![number()]),
        ("expire", Input, vec![("d", Type::Duration)]),
        ("exists", Input, vec![]),
        ("say", Input, vec![("text", Type::Text)]),
        ("push[0]", Input, vec![number()]),
        ("push[1]", Input, vec![number()]),
        ("pop[0]", Input, vec![number()]),
        ("pop[1]", Input, vec![number()]),
        ("ok", Output, vec![]),
        ("applied", Output, vec![("yes", Type::Bool)]),
        ("present", Output, vec![("yes", Type::Bool)]),
        ("said", Output, vec![("text", Type::Text)]),
        ("took", Output, vec![("d", Type::Duration)]),
        ("length[0]", Output, vec![number()]),
        ("length[1]", Output, vec![number()]),
        ("popped[0]", Output, vec![("n", Type::Optional(number().1.into()))]),
        ("popped[1]", Output, vec![("n", Type::Optional(number().1.into()))]),
    ] {
        let parameters =
            parameters.into_iter().map(|(name, ty)| Parameter { name: name.into(), ty }).collect();
        network.actions.push(Action {
            name: name.into(),
            direction,
            parameters,
            span: span.clone(),
        });
    }
    network
}

struct Tester {
    link: Box<dyn Link>,
    network: Network,
    symbols: Symbols,
    interrupted: Arc<AtomicBool>,
    timing: Timing,
    last: Option<Record>,
}

impl Tester {
    fn open(settings: &str, command: &[&str]) -> Result<Self, LinkError> {
        let mut settings: Settings = toml::from_str(settings).unwrap();
        settings.command = command.iter().map(|word| word.to_string()).collect();
        let (network, interrupted) = (network(), Arc::<AtomicBool>::default());
        let mut link = program::open(&settings, &network, interrupted.clone())?;
        let timing = link.start()?;
        Ok(Self { link, network, symbols: Symbols::default(), interrupted, timing, last: None })
    }

    fn shell(settings: &str, script: &str) -> Self {
        Self::open(settings, &["sh", "-c", script]).unwrap()
    }

    fn restart(&mut self) {
        self.last = None;
        self.timing = self.link.start().unwrap();
    }

    fn try_send(&mut self, line: &str) -> Result<String, LinkError> {
        let input = Alphabet::new(&self.network).parse_line(line, &mut self.symbols).unwrap();
        self.link.send(&input, &self.symbols).map(|record| self.show(record))
    }

    fn send(&mut self, line: &str) {
        assert_eq!(self.try_send(line).unwrap(), line);
    }

    /// The next output as on a line, a misbehaviour, a link's error, or nothing for silence.
    fn wait(&mut self, duration: Nanos) -> String {
        match self.link.wait(self.link.now() + duration, &mut self.symbols) {
            Ok(record) => self.show(record),
            Err(error) => format!("{error:?}"),
        }
    }

    fn next(&mut self) -> String {
        self.wait(30 * SECOND)
    }

    fn show(&mut self, record: Record) -> String {
        assert!(record.heard <= record.time && record.time <= record.until, "{record:?}");
        if let Some(last) = self.last.replace(record.clone()) {
            assert!(last.time <= record.time && last.heard <= record.heard, "{last:?} {record:?}");
        }
        match record.observed {
            Observed::Silence => String::new(),
            Observed::Misbehaviour(text) => text,
            Observed::Message(output) => {
                self.network.actions[output.action].to_line(&output.values, &self.symbols)
            }
        }
    }
}

#[track_caller]
fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "`{}` lacks `{part}`", text.as_ref());
}

fn refusal(settings: &str, command: &[&str]) -> String {
    format!("{:?}", Tester::open(settings, command).err().expect("it is refused"))
}

#[test]
#[ignore = "needs z3"]
fn z3_answers_a_script() {
    use tioco_solve::Oracle;
    let script = "(declare-const x Int) (assert (< x x)) (check-sat)";
    assert_eq!(tioco_run::Z3::default().ask(script).unwrap().trim(), "unsat");
}
