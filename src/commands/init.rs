use std::fs;
use std::io::Write;
use std::path::PathBuf;

use clap::ValueEnum;
use tioco::Error;
use tioco::files::write_atomically;
use tioco_model::{Source, Verdict};
use tioco_report::{Report, headline};

use super::{Conclusion, Exit};

/// Start a project: a small model, a program for it, and a tioco.toml
#[derive(clap::Args)]
#[command(after_help = "Example: tioco init --language c")]
pub struct Init {
    /// Made if it does not exist
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The language of the program
    #[arg(long, visible_alias = "lang", value_enum, ignore_case = true, default_value = "python")]
    language: Language,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Python,
    C,
    Rust,
}

const PROJECT: &str = r#"# `tioco verify` checks the model, and tests the program against it.

[system]
model = "lamp.tio:Lamp"

[test]
# For the wall clock, write "real" here, and take "--virtual" out of the command.
time = "virtual"
# Inputs, outputs and waits in all. More of them find rarer faults.
steps = 500

[components.Lamp]
"#;

impl Language {
    /// The program and its adapter, each with its name, and the settings that run them.
    fn parts(self) -> ([(&'static str, String); 2], &'static str) {
        match self {
            Self::Python => (
                [
                    ("lamp.py", include_str!("../../examples/lamp/lamp.py").into()),
                    ("tioco.py", include_str!("../../adapters/python/tioco.py").into()),
                ],
                "command = [\"python3\", \"lamp.py\", \"--virtual\"]\n",
            ),
            Self::C => (
                [
                    ("lamp.c", include_str!("../../examples/lamp/lamp.c").into()),
                    ("tioco.h", include_str!("../../adapters/c/tioco.h").into()),
                ],
                "build = [\"cc\", \"lamp.c\", \"-o\", \".tioco/lamp\"]\n\
                 command = [\".tioco/lamp\", \"--virtual\"]\n",
            ),
            Self::Rust => (
                [
                    (
                        "lamp.rs",
                        include_str!("../../examples/lamp/lamp.rs")
                            .replace("#[path = \"../../adapters/rust/tioco.rs\"]\n", ""),
                    ),
                    ("tioco.rs", include_str!("../../adapters/rust/tioco.rs").into()),
                ],
                "build = [\"rustc\", \"--edition=2021\", \"lamp.rs\", \"-o\", \".tioco/lamp\"]\n\
                 command = [\".tioco/lamp\", \"--virtual\"]\n",
            ),
        }
    }
}

impl Init {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let ([program, adapter], commands) = self.language.parts();
        let sources = format!(
            "# A pass is reused while these are unchanged.\nsources = [{:?}, {:?}]\n",
            program.0, adapter.0
        );
        // Checking goes through every length of time, so a first project has few.
        let model = include_str!("../../examples/lamp/lamp.tio").replace("600", "30");
        let files = [
            ("tioco.toml", [PROJECT, commands, &sources].concat()),
            ("lamp.tio", tioco_lang::format(&Source::new("lamp.tio", model))?),
            program,
            adapter,
        ];
        let names = files.each_ref().map(|(name, _)| *name);
        let mut paths = names.iter().map(|name| self.folder.join(name));
        if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
            let taken = taken.display();
            return Err(
                Error::new(format!("{taken} exists already, so nothing was written")).into()
            );
        }
        let folder = self.folder.display().to_string();
        fs::create_dir_all(&self.folder)
            .map_err(|error| Error::new(format!("cannot make {folder}: {error}")))?;
        for (count, (name, text)) in files.iter().enumerate() {
            let write = |file: &mut dyn Write| file.write_all(text.as_bytes());
            // Half a project would keep the next attempt from writing.
            write_atomically(&self.folder.join(name), write).inspect_err(|_| {
                names[..count].iter().for_each(|own| _ = fs::remove_file(self.folder.join(own)))
            })?;
        }
        let next =
            if folder == "." { "tioco verify".into() } else { format!("tioco verify {folder}") };
        let text = headline(Verdict::Pass, &format!("wrote {}", names.join(", ")));
        let mut report = Report::new(Verdict::Pass, format!("{text}next: {next}\n"));
        report.json.set("files", names);
        Ok(Conclusion::Report(report))
    }
}
