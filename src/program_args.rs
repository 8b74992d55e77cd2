//! The options that say which program to test, and how to talk to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco_model::Network;
use tioco_run::program::{self, Settings};
use tioco_run::{Link, LinkError};
use toml::{Table, Value};

use crate::project::{Project, with_suggestion};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Program")]
pub struct ProgramArgs {
    /// Take settings from this project file; options override them
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,
    /// The component of the project to run [default: the only one, or the model's namesake]
    #[arg(long, value_name = "NAME", requires = "project")]
    component: Option<String>,
    /// Whether the program runs on the wall clock, or answers `@wait` [default: real]
    #[arg(long, value_parser = ["real", "virtual"])]
    time: Option<String>,
    /// Call the program: HOST:PORT, unix:PATH, serial:PATH,BAUD, or udp://, mqtt:// or http://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    connect: Option<String>,
    /// Let the program call: PORT (on loopback), HOST:PORT, unix:PATH, or udp:// or http://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Where messages end: lines, layouts, or a length prefix such as u16 or varint [default: lines]
    #[arg(long, value_name = "KIND")]
    framing: Option<String>,
    /// What it counts as if the program closes a connection unasked [default: fail]
    #[arg(long, value_parser = ["fail", "inconclusive"])]
    on_loss: Option<String>,
    /// Open a named connection; repeat for several
    #[arg(long = "connection", value_name = "NAME[=ADDRESS]")]
    connections: Vec<String>,
    /// The longest that a message is under way, each way [default: 15ms]
    #[arg(long, value_name = "DURATION")]
    latency: Option<String>,
    /// How far a timestamp may be off [default: 0]
    #[arg(long, value_name = "DURATION")]
    resolution: Option<String>,
    /// How far the rate of the program's clock may be off, as in 100ppm or 0.01% [default: 0]
    #[arg(long, value_name = "RATE")]
    drift: Option<String>,
    /// How long the program may take to listen, be ready, read or answer `@wait` [default: 10s]
    #[arg(long, value_name = "DURATION")]
    program_timeout: Option<String>,
    /// Start the clock when the program prints this line
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    ready: Option<String>,
    /// What ends a line [default: lf]
    #[arg(long, value_parser = ["lf", "crlf", "cr"])]
    line_ending: Option<String>,
    /// How an input is written, as in 'set=SET key {value}'
    #[arg(long = "input", value_name = "ACTION=TEMPLATE", value_parser = pair)]
    inputs: Vec<(String, String)>,
    /// How an output is recognised, as in 'count=:{total}'
    #[arg(long = "output", value_name = "ACTION=PATTERN", value_parser = pair)]
    outputs: Vec<(String, String)>,
    /// How a bool or enum value is spelt in templates and patterns
    #[arg(long = "spell", value_name = "VALUE=TEXT", value_parser = pair)]
    spellings: Vec<(String, String)>,
    /// Lines that are no outputs, as in 'DEBUG {_}'
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    ignore: Vec<String>,
    /// Send this to reset the program, instead of restarting it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reset_send: Option<String>,
    /// Send this input to reset the program, instead of restarting it
    #[arg(long, value_name = "LINE")]
    reset_action: Option<String>,
    /// The answer to a reset
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    reset_expect: Option<String>,
    /// How long to wait after a reset
    #[arg(long, value_name = "DURATION")]
    reset_settle: Option<String>,
    /// Any setting of a component, in TOML, as in 'outputs.ok = { match = "+OK", after = "set" }'
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The program and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl ProgramArgs {
    /// The project that `--project` names, or an empty one.
    pub fn project(&self) -> Result<Project, LinkError> {
        self.project
            .as_deref()
            .map_or(Ok(Project::default()), Project::load)
            .map_err(LinkError::Setup)
    }

    /// The project file, and every word of the command that may be a file.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let project = self.project.iter().flat_map(|path| [path.clone(), path.join("tioco.toml")]);
        let named = self.project().unwrap_or_default().files();
        let own = Settings { command: self.command.clone(), ..Settings::default() };
        let given = self.settings(&Project::default(), "").unwrap_or(own).files("".as_ref());
        project.chain(named).chain(given)
    }

    pub fn open(
        &self,
        network: &Network,
        interrupted: Arc<AtomicBool>,
    ) -> Result<Box<dyn Link>, LinkError> {
        let settings = self.settings(&self.project()?, &network.name).map_err(LinkError::Setup)?;
        crate::workshop::build(&settings)?;
        program::open(&settings, network, interrupted)
    }

    /// For a CO-OPN context, of which `network` has only the name.
    pub fn dialogue(
        &self,
        network: &Network,
        interrupted: Arc<AtomicBool>,
    ) -> Result<program::Dialogue, LinkError> {
        // Each job of a suite opens a dialogue.
        static WARNED: std::sync::Once = std::sync::Once::new();
        WARNED.call_once(|| crate::commands::context::ignore([("time", self.time.is_some())]));
        let settings = self.settings(&self.project()?, &network.name).map_err(LinkError::Setup)?;
        crate::workshop::build(&settings)?;
        program::Dialogue::open(settings, network, interrupted)
    }

    /// Whether every link would lead to the same server.
    pub fn is_shared(&self, network: &Network) -> Result<bool, LinkError> {
        let settings = self.settings(&self.project()?, &network.name).map_err(LinkError::Setup)?;
        Ok(settings.has_one_place())
    }

    pub fn settings(&self, project: &Project, model: &str) -> Result<Settings, String> {
        let mut table = project.component(self.component.as_deref(), model)?;
        overlay(&mut table, self.named_options());
        for setting in &self.set {
            let invalid =
                |error: toml::de::Error| format!("in `--set {setting}`: {}", error.message());
            overlay(&mut table, setting.parse().map_err(invalid)?);
        }
        let has_time = table.contains_key("time");
        let mut settings: Settings =
            table.try_into().map_err(|error: toml::de::Error| with_suggestion(error.message()))?;
        if !has_time {
            settings.time = project.test.time.unwrap_or_default();
        }
        if self.command.is_empty() && !project.directory.as_os_str().is_empty() {
            settings.directory = Some(project.directory.clone());
        }
        Ok(settings)
    }

    /// The options, under the keys that a project file has for them.
    fn named_options(&self) -> Table {
        let text = |text: &Option<String>| text.clone().map(Value::from);
        let list = |list: &Vec<String>| (!list.is_empty()).then(|| list.clone().into());
        let map = |pairs: &[(String, String)]| {
            table(pairs.iter().map(|(key, value)| (key.as_str(), Some(value.clone().into()))))
        };
        let reset = table([
            ("send", text(&self.reset_send)),
            ("action", text(&self.reset_action)),
            ("expect", text(&self.reset_expect)),
            ("settle", text(&self.reset_settle)),
        ]);
        table([
            ("command", list(&self.command)),
            ("connect", text(&self.connect)),
            ("listen", text(&self.listen)),
            ("framing", text(&self.framing)),
            ("on-loss", text(&self.on_loss)),
            ("connections", list(&self.connections)),
            ("time", text(&self.time)),
            ("latency", text(&self.latency)),
            ("resolution", text(&self.resolution)),
            ("drift", text(&self.drift)),
            ("timeout", text(&self.program_timeout)),
            ("ready", text(&self.ready)),
            ("line-ending", text(&self.line_ending)),
            ("inputs", Some(map(&self.inputs).into())),
            ("outputs", Some(map(&self.outputs).into())),
            ("spellings", Some(map(&self.spellings).into())),
            ("ignore", list(&self.ignore)),
            ("reset", (!reset.is_empty()).then(|| reset.into())),
        ])
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected a name, `=` and a text")?;
    Ok((key.trim().into(), value.into()))
}

fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

/// Tables are merged key by key; any other value replaces the old one.
fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => overlay(old, new),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use tioco_run::program::{Duration, Time};

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        program: ProgramArgs,
    }

    fn settings(options: &[&str]) -> Result<Settings, String> {
        let folder = tempfile::tempdir().unwrap();
        let text = "[test]\ntime = 'virtual'\n[components.A]\ncommand = ['a']\nlatency = '1ms'\n\
                    reset = { send = 'R', expect = 'OK' }";
        std::fs::write(folder.path().join("tioco.toml"), text).unwrap();
        let start = ["tioco", "--project", folder.path().to_str().unwrap()];
        let program = Line::parse_from(start.iter().chain(options)).program;
        program.settings(&program.project().unwrap(), "Model")
    }

    #[test]
    fn options_override_the_project() {
        let own = settings(&[]).unwrap();
        assert_eq!((own.time, own.latency), (Time::Virtual, Some(Duration(1_000_000))));
        assert!(own.directory.is_some());

        let options = ["--time=real", "--reset-send=S", "--set=outputs.ok.match='+'", "--", "b"];
        let changed = settings(&options).unwrap();
        assert_eq!((changed.time, changed.directory), (Time::Real, None));
        assert_eq!(changed.command, ["b"]);
        assert_eq!(changed.outputs["ok"].0[0].template.as_deref(), Some("+"));
        let reset = changed.reset.unwrap();
        assert_eq!((reset.send.as_deref(), reset.expect.0.len()), (Some("S"), 1));
    }

    #[test]
    fn a_bad_option_is_named() {
        assert!(settings(&["--set=latncy='1ms'"]).unwrap_err().contains("did you mean `latency`?"));
        assert!(settings(&["--drift=5"]).unwrap_err().contains("`5` is not a drift"));
    }
}
