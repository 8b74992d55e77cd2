use std::path::{Path, PathBuf};

use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco::{Error, ModelFile};
use tioco_engine::assemble::{Assembly, Controller, Scope, assemble};
use tioco_engine::reach::{Limits, check_fit, check_query};
use tioco_model::{Diagnostic, Formula, Network, Query, Verdict};
use tioco_report::{Report, narrowing_text, of_conflicts, of_controllers, of_fit, of_query};

use super::search_args::SearchArgs;
use super::{Conclusion, Exit};
use crate::console;

/// Write the most permissive controller under which a system's parts work together
#[derive(clap::Args)]
#[command(after_help = "Example: tioco assemble window.tio -o assembled.tio")]
pub struct Assemble {
    /// PATH or PATH:Name, a system in a .tio file
    model: String,
    /// The .tio file to write, with the controller and `system Assembled`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Solve one game on the product of the parts, rather than on small groups of them
    #[arg(long)]
    whole: bool,
    #[command(flatten)]
    search: SearchArgs,
}

impl Assemble {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let file = ModelFile::open(&self.model)?;
        console::diagnose(&file.warnings);
        refuse_to_overwrite(&self.output, &file.paths)?;
        if !file.has_handshakes() {
            return Err(
                Error::new("`assemble` takes a system of timed components in a .tio file").into()
            );
        }
        let (network, import) = (file.network()?, self.import(&file)?);
        let scope = if self.whole { Scope::Whole } else { Scope::Best };
        let mut limits = self.search.limits();
        let controllers =
            match assemble(&network, scope, &tioco::solver(), &mut limits).map_err(Exit::of)? {
                Assembly::Controlled(controllers) => controllers,
                Assembly::Impossible { parts, conflicts } => {
                    let example = example(&parts, &mut limits);
                    return Ok(Conclusion::Report(of_conflicts(&parts, &conflicts, example)));
                }
            };
        let text = text(&import, file.name(), &controllers)?;
        write_atomically(&self.output, |file| file.write_all(text.as_bytes()))?;
        let path = self.output.display().to_string();
        Ok(Conclusion::Report(of_controllers(&network.name, &controllers, &path)))
    }

    /// The path of the model's file, as the written file has to spell it.
    fn import(&self, file: &ModelFile) -> Result<String, Error> {
        let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
        if !file.name().is_none_or(is_plain) {
            return Err(Diagnostic::error("`assemble` takes a system that has a name")
                .help("declare it in the file, as in `system Whole = A || B`")
                .into());
        }
        let path = &self.model[..self.model.len() - file.name().map_or(0, |name| name.len() + 1)];
        let folder = |path: &Path| {
            let folder =
                path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
            folder
                .canonicalize()
                .map_err(|error| Error::new(format!("cannot use {}: {error}", folder.display())))
        };
        let (from, to) = (folder(&self.output)?, folder(Path::new(path))?);
        let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
        let mut relative: PathBuf = from.components().skip(shared).map(|_| "..").collect();
        relative.extend(to.components().skip(shared));
        relative.extend(Path::new(path).file_name());
        // Folders that have only the root in common are seldom moved together.
        let path = if shared > 1 {
            relative
        } else {
            to.join(Path::new(path).file_name().unwrap_or_default())
        };
        Ok(path.display().to_string())
    }
}

fn text(
    import: &str,
    system: Option<&str>,
    controllers: &[Controller],
) -> Result<String, Diagnostic> {
    let comment = |controller: &Controller| {
        let narrowings =
            controller.narrowings.iter().map(|it| format!("- {}.", narrowing_text(it)));
        let first = format!("Follows {}, and narrows these windows:", controller.parts.join(", "));
        [first].into_iter().chain(narrowings).collect()
    };
    let commented: Vec<_> = controllers.iter().map(|it| (&it.network, comment(it))).collect();
    tioco_lang::write_assembly(import, system, &commented)
}

/// One way in which the parts go wrong on their own.
fn example(parts: &Network, limits: &mut Limits) -> Option<Report> {
    let is_telling = |report: &Report| report.verdict == Verdict::Fail;
    let misfit = of_fit(parts, &check_fit(parts, &tioco::solver(), limits));
    Some(misfit).filter(is_telling).or_else(|| {
        let is_over = parts.processes.iter().flat_map(|process| {
            let slot = tioco_model::Place::state(process.slot);
            process.edges.iter().map(move |edge| {
                let at = i64::from(edge.source);
                slot.clone().load().within(at, at).negated()
            })
        });
        let is_over = Formula::Holds(tioco_model::Condition::Data(tioco_model::Expr::all(is_over)));
        let query = Query::Invariantly(Formula::Any(vec![is_over, Formula::Deadlocked(false)]));
        let answer = check_query(parts, &query, &tioco::solver(), limits);
        Some(of_query(parts, "freedom from deadlock", &answer)).filter(is_telling)
    })
}
