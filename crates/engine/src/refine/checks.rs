//! The checks on whole networks.

use tioco_model::{Action, Conventions, Diagnostic, Direction, Network};

use super::explain::explain;
use super::game::Game;
use super::parts::{Coupling, Group, Split};
use super::product::{IMPLEMENTATION, Product, Relation};
use super::search::{Finding, Goal, Search};
use super::{Outcome, Unproved};
use crate::Halt;
use crate::reach::{Limits, keep_representatives, may_spin};

/// Whether, under the inputs that `specification` accepts, `implementation` accepts them too,
/// gives only outputs and delays that it allows, and cannot be forced to stop time.
pub fn refines(implementation: &Network, specification: &Network, limits: &mut Limits) -> Outcome {
    fit_alphabets(implementation, specification)?;
    by_parts(implementation, specification, Coupling::None, &mut |implementation, specification| {
        let product = Product::new(implementation, Some(specification), None, Relation::Refinement);
        hold_without_time_lock(&mut product?, false, limits)?
    })
}

/// Refinement between systems that are known to be consistent and deterministic.
pub(super) fn simulates(
    implementation: &Network,
    specification: &Network,
    [implementation_is_enabled, specification_is_enabled]: [bool; 2],
    limits: &mut Limits,
) -> Outcome {
    let both = implementation_is_enabled && specification_is_enabled;
    let coupling = if both { Coupling::Actions } else { Coupling::None };
    by_parts(implementation, specification, coupling, &mut |implementation, specification| {
        let mut product =
            Product::new(implementation, Some(specification), None, Relation::Refinement)?;
        let goal = if implementation_is_enabled { Goal::Simulation } else { Goal::Nothing };
        hold(&mut product, goal, limits).map(drop)
    })
}

/// Whether, after every timed trace of `specification` that `environment` can take part in, each
/// output and delay of `implementation` is one that `specification` allows. It is
/// undecided for an implementation that can be forced to stop time.
pub fn conforms(
    implementation: &Network,
    specification: &Network,
    environment: Option<&Network>,
    limits: &mut Limits,
) -> Outcome {
    in_tioco_products([implementation, specification], environment, &mut |product| {
        conforms_in(product, limits)
    })
}

/// As [`conforms`], without asking whether `implementation` keeps time going.
pub fn has_no_failing_trace(
    implementation: &Network,
    specification: &Network,
    environment: Option<&Network>,
    limits: &mut Limits,
) -> Outcome {
    in_tioco_products([implementation, specification], environment, &mut |mut product| {
        hold(&mut product, Goal::Nothing, limits).map(drop)
    })
}

fn in_tioco_products(
    [implementation, specification]: [&Network; 2],
    environment: Option<&Network>,
    check: &mut dyn FnMut(Product) -> Outcome,
) -> Outcome {
    fit_for_conformance(implementation, specification)?;
    if let Some(environment) = environment {
        let mut mirrored =
            namesakes(specification, environment).chain(namesakes(implementation, environment));
        mirrored.try_for_each(|(own, other)| own.check_mirrored_by(other))?;
        let is_stray = |action: &&Action| {
            action.direction == Direction::Output
                && specification.visible_action(&action.name).is_none()
        };
        if let Some(stray) = environment.actions.iter().find(is_stray) {
            let message = format!("`{}` has no input `{}`", specification.name, stray.name);
            return Err(Diagnostic::error(message)
                .at(&stray.span, "the environment sends it")
                .into());
        }
        let (specification, environment) = (Some(specification.clone()), Some(environment.clone()));
        let product =
            Product::new(implementation.clone(), specification, environment, Relation::Tioco)?;
        return check(product);
    }
    by_parts(implementation, specification, Coupling::None, &mut |implementation, specification| {
        check(Product::new(implementation, Some(specification), None, Relation::Tioco)?)
    })
}

/// A model that stops time conforms to anything, which says nothing about a program.
fn conforms_in(mut product: Product, limits: &mut Limits) -> Outcome {
    hold_without_time_lock(&mut product, false, limits)?.map_err(|unproved| match unproved {
        Unproved::Refuted(time_lock) => Halt::limit(time_lock.reason.to_string()).into(),
        other => other,
    })
}

/// Actions of one name must agree in direction and parameters.
pub fn fit_for_conformance(
    implementation: &Network,
    specification: &Network,
) -> Result<(), Diagnostic> {
    namesakes(implementation, specification).try_for_each(|(own, other)| {
        if own.direction != other.direction {
            return Err(opposed(own, other));
        }
        own.check_parameters(other)
    })
}

pub(super) fn consistent(mut network: Network, limits: &mut Limits) -> Outcome {
    keep_representatives(&mut network, &[]);
    let mut product = Product::new(network, None, None, Relation::Refinement)?;
    hold_without_time_lock(&mut product, true, limits)?
}

pub(super) fn deterministic(
    network: Network,
    conventions: Conventions,
    limits: &mut Limits,
) -> Outcome {
    let mut product = Product::new(network, None, None, Relation::Refinement)?;
    let starts = product.starts().map_err(|halt| match (halt, conventions) {
        (Halt::Error(cannot_start), Conventions::Ecdar) => Unproved::ill_formed(*cannot_start),
        (halt, _) => halt.into(),
    });
    if starts?.len() > 1 {
        let network = product.sides[IMPLEMENTATION].network();
        let message =
            format!("`{}` is not deterministic: it has several initial states", network.name);
        return Err(Unproved::ill_formed(Diagnostic::error(message).at(&network.span, "")));
    }
    hold(&mut product, Goal::Ambiguity, limits).map(drop)
}

/// Searches the whole product, and tells whether the implementation was ever stuck.
fn hold(product: &mut Product, goal: Goal, limits: &mut Limits) -> Result<bool, Unproved> {
    let mut search = Search::new(product, goal);
    let finding = search.run(limits)?;
    let (not_exact, met_stuck) = (search.not_exact, search.met_stuck);
    match (finding, not_exact) {
        (Some(finding), _) => Err(refuted(product, &finding)),
        (None, Some(choice)) => Err(Unproved::NotExact(Box::new(choice))),
        (None, None) => Ok(met_stuck),
    }
}

fn refuted(product: &mut Product, finding: &Finding) -> Unproved {
    explain(product, finding)
        .map_or_else(Unproved::Halted, |found| Unproved::Refuted(Box::new(found)))
}

/// The outer result is about the specification, the inner one about time-locks. Most systems are
/// never stuck at all and plainly cannot spin, and then there is no game to solve. For a system that
/// `is_alone`, endless steps count as progress.
fn hold_without_time_lock(
    product: &mut Product,
    is_alone: bool,
    limits: &mut Limits,
) -> Result<Outcome, Unproved> {
    let met_stuck = match is_alone {
        true => Search::new(product, Goal::AnyStuck(true)).run(limits)?.is_some(),
        false => hold(product, Goal::AnyStuck(false), limits)?,
    };
    let may_spin = !is_alone && may_spin(product.sides[IMPLEMENTATION].network());
    if !met_stuck && !may_spin {
        return Ok(Ok(()));
    }
    let mut game = Game::default();
    hold(product, Goal::Recording(&mut game), limits)?;
    if met_stuck {
        game.solve(product, limits)?;
    }
    let starts = product.starts()?;
    if game.is_lost(&starts, product.dim) {
        let lost = || Halt::limit("time can stop, but no run that shows it was found").into();
        return Ok(hold(product, Goal::Losing(&game), limits).and_then(|_| Err(lost())));
    }
    if may_spin && let Some(step) = game.find_spin(product, &starts, limits)? {
        let name = &product.sides[IMPLEMENTATION].network().name;
        let reason = format!(
            "no run breaks the specification, but `{name}` can be forced to stop time by endless steps, as at {step}"
        );
        return Ok(Err(Halt::limit(reason).into()));
    }
    Ok(Ok(()))
}

/// Tries matching parts first. A part that fails proves nothing by itself, so the whole is then
/// searched: first with only that part's inputs, which most often shows the fault at once.
fn by_parts(
    implementation: &Network,
    specification: &Network,
    coupling: Coupling,
    check: &mut dyn FnMut(Network, Network) -> Outcome,
) -> Outcome {
    if let Some(split) = Split::of([implementation, specification], coupling) {
        let fails = |group: &&Group| {
            let [own, other] = split.slices(group);
            check(own, other).is_err()
        };
        let Some(failing) = split.groups.iter().find(fails) else { return Ok(()) };
        let [own, other] = split.with_only_inputs_of(failing);
        if let refuted @ Err(Unproved::Refuted(_)) = check(own, other) {
            return refuted;
        }
    }
    check(implementation.clone(), specification.clone())
}

fn namesakes<'a>(
    first: &'a Network,
    second: &'a Network,
) -> impl Iterator<Item = (&'a Action, &'a Action)> {
    let visible =
        |network: &'a Network| network.actions.iter().filter(|action| action.is_visible());
    let by_name: hashbrown::HashMap<_, _> = visible(second).map(|it| (&it.name, it)).collect();
    visible(first).filter_map(move |own| Some((own, *by_name.get(&own.name)?)))
}

fn opposed(own: &Action, other: &Action) -> Diagnostic {
    let kind = |it: &Action| {
        if it.direction == Direction::Input { "an input here" } else { "an output here" }
    };
    Diagnostic::error(format!("`{}` is an input on one side and an output on the other", own.name))
        .at(&own.span, kind(own))
        .at(&other.span, kind(other))
}

/// The refining side may have fewer inputs and more outputs.
pub(super) fn fit_alphabets(implementation: &Network, specification: &Network) -> Outcome {
    for (own, other) in namesakes(implementation, specification) {
        if own.direction != other.direction {
            return Err(Unproved::ill_formed(opposed(own, other)));
        }
        own.check_parameters(other)?;
    }
    for (owner, other, direction, kind) in [
        (implementation, specification, Direction::Input, "input"),
        (specification, implementation, Direction::Output, "output"),
    ] {
        let known: hashbrown::HashSet<_> = other.visible_names().collect();
        let is_missing =
            |action: &&Action| action.direction == direction && !known.contains(&*action.name);
        if let Some(action) = owner.actions.iter().find(is_missing) {
            let message = format!(
                "`{}` has the {kind} `{}`, but `{}` does not",
                owner.name, action.name, other.name
            );
            let error = Diagnostic::error(message)
                .at(&action.span, "declared here")
                .at(&other.span, "missing here");
            return Err(Unproved::ill_formed(
                error.help("the refining side may have fewer inputs and more outputs"),
            ));
        }
    }
    Ok(())
}
