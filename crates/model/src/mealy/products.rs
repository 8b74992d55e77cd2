//! The products of section 2 of Kanso and Chebaro, "Compositional testing for FSM-based models".
//!
//! In each, an input starts a fixed sequence of moves. Where a part lacks its move, the whole does.

use super::operator::{finish, require_own_inputs, require_parts, state_name, tuple, within_limit};
use super::{Builder, ComposeError, Mealy, Names, Table, Transition};
use crate::Diagnostic;

/// Each machine's output is the next one's input.
pub fn cascade(parts: &[&Mealy]) -> Result<Mealy, ComposeError> {
    require_parts("cascade", parts)?;
    parts.array_windows().try_for_each(|[from, to]| require_feeds(from, to))?;
    let order: Vec<_> = (0..parts.len()).collect();
    build("cascade", parts, &chains(parts, &order))
}

/// An input of either machine passes through that machine and then through the other.
pub fn double_cascade(first: &Mealy, second: &Mealy) -> Result<Mealy, ComposeError> {
    require_feeds(first, second)?;
    require_feeds(second, first)?;
    let parts = [first, second];
    let mut rules = chains(&parts, &[0, 1]);
    rules.extend(chains(&parts, &[1, 0]));
    build("double_cascade", &parts, &rules)
}

/// An input moves every machine that has it; several outputs form a tuple.
pub fn synchronous(parts: &[&Mealy]) -> Result<Mealy, ComposeError> {
    require_parts("synchronous", parts)?;
    let mut inputs = Names::default();
    for name in parts.iter().flat_map(|part| part.inputs().iter()) {
        inputs.intern(name);
    }
    let rule = |name: &str| {
        let owners = parts.iter().enumerate();
        let given = owners.filter_map(|(index, part)| Some((index, part.inputs().find(name)?)));
        Rule { input: name.into(), given: given.collect(), then: Vec::new() }
    };
    build("synchronous", parts, &inputs.iter().map(rule).collect::<Vec<_>>())
}

/// A tuple of inputs moves all machines at once.
pub fn cartesian(parts: &[&Mealy]) -> Result<Mealy, ComposeError> {
    require_parts("cartesian", parts)?;
    build("cartesian", parts, &tuples(parts, false)?)
}

/// An input moves its own machine, and a tuple of inputs moves several at once.
pub fn concurrent(parts: &[&Mealy]) -> Result<Mealy, ComposeError> {
    require_parts("concurrent", parts)?;
    require_own_inputs("concurrent", parts)?;
    let rules = tuples(parts, true)?;
    for rule in rules.iter().filter(|rule| rule.given.len() > 1) {
        if let Some(owner) = parts.iter().find(|part| part.inputs().find(&rule.input).is_some()) {
            let [first, second] = [0, 1].map(|at| parts[rule.given[at].0]);
            let message = format!(
                "`{}` is an input of `{}`, and also joins inputs of `{}` and `{}`",
                rule.input, owner.name, first.name, second.name
            );
            return Err(Diagnostic::error(message).at(&owner.span, "rename it here").into());
        }
    }
    build("concurrent", parts, &rules)
}

/// What one input of the whole does.
struct Rule {
    input: String,
    /// The parts that get an input from outside, with that input.
    given: Vec<(usize, u32)>,
    /// The parts through which the output then passes.
    then: Vec<usize>,
}

fn require_feeds(from: &Mealy, to: &Mealy) -> Result<(), Diagnostic> {
    let mut outputs = (0..).zip(from.outputs().iter());
    let Some((output, name)) = outputs.find(|(_, name)| to.inputs().find(name).is_none()) else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{name}` of `{}` is not an input of `{}`", from.name, to.name))
        .at(from.output_span(output), format!("`{}` sends it here", from.name))
        .at(&to.span, format!("`{}` comes next in the cascade", to.name))
        .suggest(name, to.inputs().iter()))
}

fn chains(parts: &[&Mealy], order: &[usize]) -> Vec<Rule> {
    let rule = |(input, name): (u32, &str)| Rule {
        input: name.into(),
        given: vec![(order[0], input)],
        then: order[1..].to_vec(),
    };
    (0..).zip(parts[order[0]].inputs().iter()).map(rule).collect()
}

fn tuples(parts: &[&Mealy], may_rest: bool) -> Result<Vec<Rule>, ComposeError> {
    let options = parts.iter().map(|part| part.inputs().count() as usize + usize::from(may_rest));
    within_limit(options.fold(1, usize::saturating_mul))?;
    let mut choices = vec![Vec::new()];
    for (index, part) in parts.iter().enumerate() {
        let earlier = if may_rest { choices.clone() } else { std::mem::take(&mut choices) };
        for choice in earlier {
            let longer = |input| [&choice[..], &[(index, input)]].concat();
            choices.extend((0..part.inputs().count()).map(longer));
        }
    }
    let rule = |given: Vec<(usize, u32)>| Rule {
        input: tuple(given.iter().map(|&(part, input)| parts[part].inputs().get(input))),
        given,
        then: Vec::new(),
    };
    Ok(choices.into_iter().filter(|given| !given.is_empty()).map(rule).collect())
}

type Moves = Vec<(usize, Transition)>;

impl Rule {
    /// Every way in which the parts can carry it out.
    fn runs(&self, parts: &[&Mealy], states: &[u32]) -> Result<Vec<Moves>, ComposeError> {
        let given = self.given.iter().map(|&(part, input)| (part, Some(input)));
        let mut runs = vec![Moves::new()];
        for (part, given) in given.chain(self.then.iter().map(|&part| (part, None))) {
            for run in std::mem::take(&mut runs) {
                let fed = || parts[part].inputs().find(output(parts, run.last()?));
                let Some(input) = given.or_else(fed) else { continue };
                let answers = parts[part].answers(states[part], input).iter();
                runs.extend(answers.map(|&answer| [&run[..], &[(part, answer)]].concat()));
                within_limit(runs.len())?;
            }
        }
        Ok(runs)
    }
}

fn output<'a>(parts: &[&'a Mealy], (part, transition): &(usize, Transition)) -> &'a str {
    parts[*part].outputs().get(transition.output)
}

fn build(operator: &str, parts: &[&Mealy], rules: &[Rule]) -> Result<Mealy, ComposeError> {
    let (mut builder, mut seen) = (Builder::default(), Table::default());
    seen.intern(&parts.iter().map(|part| part.initial()).collect::<Vec<_>>());
    let mut source = 0;
    while source < seen.count() {
        let states = seen.get(source).to_vec();
        builder.states.intern(&state_name(parts, &states));
        for rule in rules {
            let input = builder.inputs.intern(&rule.input);
            for run in rule.runs(parts, &states)? {
                let mut after = states.clone();
                for (part, transition) in &run {
                    after[*part] = transition.target;
                }
                let shown = run[rule.then.len()..].iter().map(|step| output(parts, step));
                let output = builder.outputs.intern(&tuple(shown));
                let spans = run.iter().flat_map(|(part, step)| parts[*part].spans(step)).cloned();
                builder.add(source, (input, output), seen.intern(&after), spans);
            }
            within_limit(builder.transition_count())?;
        }
        source += 1;
    }
    let mut involved = vec![Vec::new(); builder.inputs.count() as usize];
    for rule in rules {
        let own = &mut involved[builder.inputs.intern(&rule.input) as usize];
        own.extend(rule.given.iter().map(|&(part, _)| part).chain(rule.then.iter().copied()));
        own.sort_unstable();
        own.dedup();
    }
    Ok(finish(builder, operator, parts, involved))
}
