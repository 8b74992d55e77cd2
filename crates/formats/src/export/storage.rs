//! Where each slot and clock lives in the exported model.

use std::collections::BTreeMap;

use tioco_model::{Type, Variable, Visitor};

use super::plain::{Plain, Scratch};
use super::simplify::hull;
use super::usage::Cells;
use super::{Cell, Names, Target, Usage};
use crate::clike::Result;

/// A declared variable, constant or clock.
pub struct Home {
    pub name: String,
    /// `None` if it is not an array.
    pub length: Option<u32>,
    pub bounds: (i64, i64),
    pub initial: Vec<i64>,
    pub meta: bool,
}

impl Home {
    pub(super) fn new(name: String, width: u32, bounds: (i64, i64)) -> Self {
        Self {
            name,
            length: (width > 1).then_some(width),
            bounds,
            initial: Vec::new(),
            meta: false,
        }
    }
}

/// By their first cells.
pub type Homes = BTreeMap<Cell, Home>;

pub(super) fn homes(plain: &Plain, names: &mut Names) -> Result<Homes> {
    let usage = Usage::of(|usage| usage.network(&plain.network));
    let mut homes = Homes::new();
    for variable in &plain.network.variables {
        add_variable(plain.target, variable, &usage.indexed, names, &mut homes)?;
    }
    let family = |name: &str| {
        name.find('[').filter(|_| name.ends_with(']')).map(|at| name[..at].to_string())
    };
    let mut first = 1;
    for clocks in plain
        .network
        .clocks
        .chunk_by(|a, b| family(&a.name).is_some() && family(&a.name) == family(&b.name))
    {
        let name = names.claim(&family(&clocks[0].name).unwrap_or_else(|| clocks[0].name.clone()));
        homes.insert(Cell::Clock(first), Home::new(name, clocks.len() as u32, (0, 0)));
        first += clocks.len() as u32;
    }
    for (first, last) in
        scratch_runs(&usage.indexed).into_iter().filter(|_| plain.target == Target::Uppaal)
    {
        let constant = |cell: &Scratch| {
            if let Scratch::Constant(value) = cell {
                i32::try_from(*value).ok().map(i64::from)
            } else {
                None
            }
        };
        if let Some(initial) = plain.scratch[first as usize..=last as usize]
            .iter()
            .map(constant)
            .collect::<Option<Vec<_>>>()
        {
            let bounds =
                initial.iter().map(|&value| (value, value)).reduce(hull).unwrap_or_default();
            homes.insert(
                Cell::Scratch(first),
                Home { initial, ..Home::new(names.claim("table"), last - first + 1, bounds) },
            );
        }
    }
    Ok(homes)
}

/// The runs of scratch slots, with those that overlap merged.
pub(super) fn scratch_runs(cells: &Cells) -> Vec<(u32, u32)> {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for run in &cells.0 {
        let &(Cell::Scratch(first), Cell::Scratch(last)) = run else { continue };
        match runs.last_mut() {
            Some(before) if first <= before.1 => before.1 = before.1.max(last),
            _ => runs.push((first, last)),
        }
    }
    runs
}

/// One array if the variable is one or is indexed, and otherwise one integer for each slot.
fn add_variable(
    target: Target,
    variable: &Variable,
    indexed: &Cells,
    names: &mut Names,
    homes: &mut Homes,
) -> Result<()> {
    let bounds: Vec<_> = variable.ty.slots().iter().map(|slot| (slot.lo, slot.hi)).collect();
    let (initial, meta) = (variable.initial.clone().unwrap_or_default(), variable.meta);
    let all = bounds.iter().copied().reduce(hull).unwrap_or_default();
    if i32::try_from(all.0).is_err() || i32::try_from(all.1).is_err() {
        let kind = if variable.ty == Type::Duration {
            "variables that hold durations"
        } else {
            "variables beyond 32 bits"
        };
        return Err(target.refuse(&format!("{kind} (`{}`)", variable.name), &variable.span));
    }
    let (first, width) = (Cell::State(variable.slot), bounds.len() as u32);
    let is_indexed = indexed
        .0
        .range((first, first)..(Cell::State(variable.slot + width), first))
        .next()
        .is_some();
    let is_list = matches!(&variable.ty, Type::Array(element, _) if element.width() == 1);
    // TChecker starts all elements of an array with one value.
    let can_start = target == Target::Uppaal || initial.iter().all(|&value| value == initial[0]);
    if width == 1 || width > 1 && (is_indexed || is_list) && can_start {
        homes.insert(
            first,
            Home { initial, meta, ..Home::new(names.claim(&variable.name), width, all) },
        );
        return Ok(());
    }
    for (at, suffix) in suffixes(&variable.ty).into_iter().enumerate() {
        let home = Home::new(names.claim(&format!("{}{suffix}", variable.name)), 1, bounds[at]);
        homes.insert(
            Cell::State(variable.slot + at as u32),
            Home { initial: vec![initial[at]], meta, ..home },
        );
    }
    Ok(())
}

/// What follows a variable's name in the name of each of its slots.
fn suffixes(ty: &Type) -> Vec<String> {
    let within = |part: String, ty: &Type| {
        suffixes(ty).into_iter().map(move |rest| format!(".{part}{rest}"))
    };
    let repeated = |ty, count: u32| (0..count).flat_map(move |index| within(index.to_string(), ty));
    match ty {
        Type::Record(record) => {
            record.fields.iter().flat_map(|(name, ty)| within(name.clone(), ty)).collect()
        }
        Type::Array(element, length) => repeated(element, *length).collect(),
        Type::Optional(value) => {
            [".present".into()].into_iter().chain(within("value".into(), value)).collect()
        }
        Type::Queue(element, room) | Type::Set(element, room) => {
            [".length".into()].into_iter().chain(repeated(element, *room)).collect()
        }
        _ => vec![String::new()],
    }
}
