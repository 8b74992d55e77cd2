use std::path::Path;

use tioco::files::read_source;
use tioco::{Error, Interface, ModelFile};
use tioco_engine::mealy;
use tioco_engine::refine::{self, Checker, Outcome, Unproved, read_claims};
use tioco_formats::read_dot;
use tioco_model::mealy::Mealy;
use tioco_model::{Conventions, Network, Source};
use tioco_report::{Report, of_comparison, of_mealy_comparison};
use tioco_run::Models;

use super::judging::InterfaceArgs;
use super::sampling::SamplingArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit};
use crate::console;

/// Compare a model with its specification
#[derive(clap::Args)]
#[command(after_help = "Example: tioco conforms door.tio:Entrance door.tio:Promise")]
pub struct Conforms {
    /// PATH or PATH:Name
    #[arg(value_name = "IMPL")]
    implementation: String,
    /// PATH or PATH:Name
    #[arg(value_name = "SPEC")]
    specification: String,
    /// [default: tioco, or cioco on Mealy machines]
    #[arg(long, value_name = "R", ignore_case = true, value_parser = relations())]
    relation: Option<String>,
    /// Only the runs that this model of the environment takes part in count (tioco only)
    #[arg(long, value_name = "MODEL")]
    env: Option<String>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    interface: InterfaceArgs,
}

fn relations() -> Vec<&'static str> {
    ["tioco", "refinement"]
        .into_iter()
        .chain(mealy::Relation::ALL.map(mealy::Relation::name))
        .collect()
}

fn is_mealy(model: &str) -> bool {
    let extension = Path::new(model).extension().unwrap_or_default();
    ["dot", "gv"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_tio(model: &str) -> bool {
    let (path, _) = tioco::split_model(model, Path::exists);
    Path::new(path).extension().is_some_and(|it| it.eq_ignore_ascii_case("tio"))
}

impl Conforms {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let are_dot = is_mealy(&self.implementation) && is_mealy(&self.specification);
        let models = [&self.implementation, &self.specification];
        let [own, other] = models.map(|model| {
            (!are_dot && (is_tio(model) || is_mealy(model)))
                .then(|| ModelFile::open(model))
                .transpose()
        });
        let files = [own?, other?];
        let machines = match files.each_ref().map(|file| file.as_ref()?.mealy_machine()) {
            [Some(own), Some(other)] if self.env.is_none() => Some([own.clone(), other.clone()]),
            _ => None,
        };
        let are_mealy = are_dot || machines.is_some();
        let default = if are_mealy { "cioco" } else { "tioco" };
        let relation = self.relation.as_deref().unwrap_or(default).to_lowercase();
        let given = [("env", self.env.is_some()), ("sample", self.sampling.sample.is_some())];
        if let Some((option, _)) = given.iter().find(|(_, given)| *given && relation != "tioco") {
            let message = format!("`--{option}` goes with tioco, not with {relation}");
            return Err(Error::new(message).into());
        }
        let needs_none = are_mealy || is_tio(&self.implementation) && is_tio(&self.specification);
        if self.interface.is_given() && needs_none {
            return Err(Error::new("these two models take no options for other formats").into());
        }
        let report = match relation.parse() {
            Ok(relation) if are_mealy => self.compare_machines(machines, relation)?,
            Ok(_) => {
                let message = format!(
                    "{relation} compares two Mealy machines, given as .dot files or systems of them"
                );
                return Err(Error::new(message).into());
            }
            Err(_) => self.compare_timed(&relation, files)?,
        };
        Ok(Conclusion::Report(report))
    }

    fn read_machines(&self) -> Result<[Mealy; 2], Error> {
        let read = |path: &str| Ok::<_, Error>(read_dot(&read_source(Path::new(path))?)?);
        // Reading takes longer than comparing.
        let (implementation, specification) = std::thread::scope(|scope| {
            let other = scope.spawn(|| read(&self.specification));
            (read(&self.implementation), other.join().expect("reading does not panic"))
        });
        Ok([implementation?, specification?])
    }

    fn compare_machines(
        &self,
        machines: Option<[Mealy; 2]>,
        relation: mealy::Relation,
    ) -> Result<Report, Error> {
        let [implementation, specification] = machines.map_or_else(|| self.read_machines(), Ok)?;
        let outcome =
            mealy::compare(&implementation, &specification, relation, mealy::DEFAULT_LIMIT);
        let claim = format!("{relation} of {} to {}", self.implementation, self.specification);
        Ok(of_mealy_comparison(&claim, &outcome))
    }

    /// The options for other formats apply to the side that has such a format.
    fn open(&self, model: &str, opened: Option<ModelFile>) -> Result<(ModelFile, Network), Error> {
        if !is_tio(model) && self.interface.is_given() {
            let mut file = opened.map_or_else(|| ModelFile::open(model), Ok)?;
            let (network, _) = self.interface.sides(&mut file, false)?;
            return Ok((file, network));
        }
        let file = opened.map_or_else(|| ModelFile::open_for_claims(model), Ok)?;
        let network = file.network()?;
        Ok((file, network))
    }

    fn compare_timed(
        &self,
        relation: &str,
        [own, other]: [Option<ModelFile>; 2],
    ) -> Result<Report, Exit> {
        let (own_file, mut own) = self.open(&self.implementation, own)?;
        let (other_file, other) = self.open(&self.specification, other)?;
        let (mut other, context) = other.into_sides();
        if own.is_projection() || context.is_some() && (relation != "tioco" || self.env.is_some()) {
            let message =
                "a projection serves as the specification or as the environment, under tioco";
            return Err(Error::new(message).into());
        }
        console::diagnose(&own_file.warnings);
        if other_file.paths != own_file.paths {
            console::diagnose(&other_file.warnings);
        }
        if own.name == other.name {
            (own.name, other.name) = (self.implementation.clone(), self.specification.clone());
        }
        let is_ecdar = own_file.ecdar().and(other_file.ecdar()).is_some();
        // A bare name is a model in the specification's file.
        let around = |name| {
            let file = other_file.sibling(name).unwrap_or_else(|| ModelFile::open_for_claims(name));
            file?.environment(&Interface::default())
        };
        let environment = self.env.as_deref().map(around).transpose()?.or(context);
        let claim = format!("{relation} of {} to {}", own.name, other.name);
        let outcome = match relation {
            "tioco" => return self.conforms(&claim, [own, other], environment),
            _ if is_ecdar => self.refines_in_ecdar(&own, &other),
            _ => refine::refines(&own, &other, &mut self.search.limits()),
        };
        Ok(of_comparison(&claim, &outcome)?)
    }

    fn conforms(
        &self,
        claim: &str,
        [own, other]: [Network; 2],
        environment: Option<Network>,
    ) -> Result<Report, Exit> {
        let why = match self.sampling.sample {
            Some(_) => refine::fit_for_conformance(&own, &other).map(|()| None)?,
            None => {
                let limits = &mut self.search.limits();
                match refine::conforms(&own, &other, environment.as_ref(), limits) {
                    Err(Unproved::NotExact(choice)) => Some(choice.to_string()),
                    outcome => return Ok(of_comparison(claim, &outcome)?),
                }
            }
        };
        let models = Models { environment, solver: tioco::solver(), ..Models::new(other) };
        self.sampling.run(claim, why, (own, models), &self.search)
    }

    fn refines_in_ecdar(&self, own: &Network, other: &Network) -> Outcome {
        let claims = read_claims(&Source::new("the comparison", "refinement: IMPL <= SPEC"))?;
        let mut resolve = |name: &str, _: &_| Ok(if name == "IMPL" { own } else { other }.clone());
        Checker::new(Conventions::Ecdar, &mut resolve, self.search.limits()).decide(&claims[0])
    }
}
