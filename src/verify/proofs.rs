//! The obligations that the models alone decide.

use tioco::Error;
use tioco_engine::reach::{Health, Receptions, check_fit, check_model};
use tioco_engine::refine::Unproved;
use tioco_engine::{mealy, refine};
use tioco_model::mealy::{ComposeError, Mealy, find_misfit};
use tioco_model::{Direction, Network, Verdict};
use tioco_report::{
    Obligation, Report, Status, headline, of_comparison, of_fit, of_health, of_mealy_comparison,
};
use tioco_run::Models;

use super::margin::margin;
use super::system::{Model, System};
use crate::commands::{SamplingArgs, SearchArgs};
use crate::console;

const SOUND: &str = "each specification is sound in itself";
const FIT: &str = "the parts fit";

/// The first three steps of the argument. A step after one that fails is skipped.
pub fn prove(system: &System, search: SearchArgs) -> Result<Vec<Obligation>, Error> {
    let skipped = |claim: &str| Obligation::new(claim, Status::Skipped, "");
    let mut alone = soundness(system, search);
    let is_sound = alone.iter().all(|own| own.status != Status::Failed);
    let fit = if is_sound { fit(system, search)? } else { skipped(FIT) };
    // The search of the whole meets every fault that a part can have in this system.
    let mut sound = "no time-lock or range error";
    let components = alone.len() - usize::from(system.specification.is_some());
    for own in alone[..components].iter_mut().filter(|_| fit.status == Status::Proved) {
        if own.status == Status::Open {
            own.status = Status::Proved;
            sound = "no time-lock or range error, for some only with the inputs of this system";
        }
    }
    alone.retain(|own| own.status != Status::Proved);
    let sound = match alone.is_empty() {
        true => Obligation::new(SOUND, Status::Proved, sound),
        false => Obligation::of_children(SOUND, alone),
    };
    let refinement = system.specification.as_ref().map(|specification| {
        let claim = format!("{} refines {}", system.whole.network.name, specification.network.name);
        match fit.status {
            Status::Failed | Status::Skipped => Ok(skipped(&claim)),
            _ => refinement(&claim, system, specification, search),
        }
    });
    let margin = (fit.status == Status::Proved).then(|| margin(system, search));
    Ok([sound, fit].into_iter().chain(margin.flatten()).chain(refinement.transpose()?).collect())
}

/// One for each component that acts by itself, and then for the system's specification.
fn soundness(system: &System, search: SearchArgs) -> Vec<Obligation> {
    let parts = system.components.iter().filter(|own| !own.is_controller());
    let parts = parts.map(|own| (&own.name, &own.part.network));
    let specification = system.specification.iter().map(|own| (&own.network.name, &own.network));
    let mut warned = std::collections::HashSet::new();
    let check = |(name, network): (&String, &Network)| {
        let mut health = examine(network, search);
        let is_link = network.processes.iter().all(|own| tioco_lang::is_link(&own.span));
        health.dead_edges.retain(|own| {
            !is_link
                && own.labels.first().is_some_and(|label| warned.insert(label.span.to_string()))
        });
        console::diagnose(&health.dead_edges);
        let report = of_health(network, "fault", &health);
        Obligation::of_report(name, Status::Proved, String::new(), report)
    };
    parts.chain(specification).map(check).collect()
}

fn examine(network: &Network, search: SearchArgs) -> Health {
    check_model(network, Receptions::MustBeSpecified, &tioco::solver(), &mut search.limits())
}

fn fit(system: &System, search: SearchArgs) -> Result<Obligation, Error> {
    let report = match system.machines() {
        Some(machines) => fit_of_machines(&machines)?,
        None => {
            let closed = &system.closed;
            of_fit(closed, &check_fit(closed, &tioco::solver(), &mut search.limits()))
        }
    };
    let note = "no unspecified reception, and time never stops";
    Ok(Obligation::of_report(FIT, Status::Proved, note.into(), report))
}

pub fn fit_of_machines(machines: &[&Mealy]) -> Result<Report, Error> {
    // A machine on its own sends nothing to itself.
    let found = if machines.len() < 2 { Ok(None) } else { find_misfit(machines) };
    let (verdict, reason, details) = match found {
        Ok(None) => return Ok(Report::new(Verdict::Pass, String::new())),
        Ok(Some(misfit)) => {
            (Verdict::Fail, "the machines are not mutually accepting".into(), format!("{misfit}\n"))
        }
        Err(ComposeError::Misuse(error)) => return Err(error.into()),
        Err(error) => (Verdict::Inconclusive, error.to_string(), String::new()),
    };
    let mut report = Report::new(verdict, headline(verdict, &reason) + &details);
    report.json = report.json.with("reason", reason).with("details", details);
    Ok(report)
}

fn refinement(
    claim: &str,
    system: &System,
    specification: &Model,
    search: SearchArgs,
) -> Result<Obligation, Error> {
    if let (Some(own), Some(other)) = (&system.whole.machine, &specification.machine) {
        let outcome = mealy::compare(own, other, mealy::Relation::Cioco, mealy::DEFAULT_LIMIT);
        let report = of_mealy_comparison(claim, &outcome);
        return Ok(Obligation::of_report(claim, Status::Proved, String::new(), report));
    }
    let (whole, specification) = (&system.whole.network, &specification.network);
    let seen = as_seen_by(whole, specification, system.environment.as_ref());
    let specification = &allowing_the_rest(specification, &seen);
    let outcome = match &system.environment {
        None => refine::refines(whole, specification, &mut search.limits()),
        Some(environment) => {
            refine::conforms(&seen, specification, Some(environment), &mut search.limits())
        }
    };
    let mut report = of_comparison(claim, &outcome)?;
    // Sampling can refute what the search has left open, but never proves it.
    if let Err(Unproved::NotExact(_) | Unproved::Halted(_)) = outcome
        && seen.visible_names().all(|name| specification.visible_action(name).is_some())
    {
        let why = report.text.split_once('\n').map(|(_, why)| why.trim_end().to_string());
        let environment = system.environment.clone();
        let models =
            Models { environment, solver: tioco::solver(), ..Models::new(specification.clone()) };
        report = SamplingArgs::default().run(claim, why, (seen, models), &search).unwrap_or(report);
    }
    Ok(Obligation::of_report(claim, Status::Proved, String::new(), report))
}

/// The whole, with the outputs hidden that neither of the others mentions.
fn as_seen_by(whole: &Network, specification: &Network, environment: Option<&Network>) -> Network {
    let mut seen = whole.clone();
    for action in seen.actions.iter_mut().filter(|own| own.direction == Direction::Output) {
        let mut others = environment.into_iter().chain([specification]);
        if others.all(|other| other.visible_action(&action.name).is_none()) {
            action.direction = Direction::Internal;
        }
    }
    seen
}

/// The specification leaves free the outputs that only the environment mentions.
fn allowing_the_rest(specification: &Network, seen: &Network) -> Network {
    let outputs = seen.actions.iter().filter(|own| own.direction == Direction::Output);
    let rest =
        Vec::from_iter(outputs.filter(|it| specification.visible_action(&it.name).is_none()));
    let mut lenient = specification.clone();
    if !rest.is_empty() {
        lenient.send_freely(rest.into_iter());
    }
    lenient
}
