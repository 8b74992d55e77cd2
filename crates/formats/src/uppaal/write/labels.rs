//! UPPAAL has no labels on locations, so a variable counts the processes that are at each label.

use std::collections::{BTreeMap, BTreeSet};

use tioco_model::{Edge, Location, Process};

use crate::export::Names;

#[derive(Default)]
struct Label {
    variable: String,
    /// The function that changes the variable, whose name a location may hide.
    counter: String,
    initial: usize,
    most: usize,
}

pub struct Labels(BTreeMap<String, Label>);

impl Labels {
    pub fn new(processes: &[Process], names: &mut Names) -> Self {
        let mut labels: BTreeMap<String, Label> = BTreeMap::new();
        for process in processes {
            let own: BTreeSet<_> =
                process.locations.iter().flat_map(|location| &location.labels).collect();
            // A label such as `P.idle` only repeats what the location's name says.
            for name in
                own.into_iter().filter(|name| !name.starts_with(&format!("{}.", process.name)))
            {
                let label = labels.entry(name.clone()).or_default();
                label.most += 1;
                label.initial += usize::from(
                    process.locations.iter().any(|own| own.initial && own.has_label(name)),
                );
            }
        }
        labels.iter_mut().for_each(|(name, label)| label.variable = names.claim(name));
        Self(labels)
    }

    pub fn name_counters(&mut self, names: &mut Names) {
        self.0
            .values_mut()
            .for_each(|label| label.counter = names.claim(&format!("count_{}", label.variable)));
    }

    pub fn declarations(&self) -> impl Iterator<Item = String> {
        self.0.values().map(|Label { variable, counter, initial, most }| {
            let step = if variable == "step" { "by" } else { "step" };
            format!("int[0,{most}] {variable} = {initial};\nvoid {counter}(int[-1,1] {step}) {{ {variable} += {step}; }}")
        })
    }

    /// The calls that keep the counts right when the edge is taken.
    pub fn updates(&self, locations: &[Location], edge: &Edge) -> Vec<String> {
        let [before, after] = [edge.source, edge.target]
            .map(|at| locations[at as usize].labels.iter().collect::<BTreeSet<_>>());
        let changes = before
            .difference(&after)
            .map(|name| (name, -1))
            .chain(after.difference(&before).map(|name| (name, 1)));
        changes
            .filter_map(|(name, step)| Some(format!("{}({step})", self.0.get(*name)?.counter)))
            .collect()
    }
}
