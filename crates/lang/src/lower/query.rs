//! Queries, whose names come from a finished network.

use std::mem::swap;

use tioco_model::{Address, BinOp, Expr, Formula, Network, Place, Query, Type};

use super::scope::Entity;
use super::value::Value;
use super::{Lowering, Role};
use crate::Result;
use crate::syntax::ast::{self, Connective, ExprKind, Name, Question};

impl<'a> Lowering<'a> {
    pub fn query(&mut self, network: &mut Network, question: &'a Question) -> Result<Query> {
        swap(network, &mut self.unit.network);
        self.unit.role = Role::Query;
        self.context.sees_members = true;
        self.unit.scratch_ranges = vec![(i64::MIN, i64::MAX); self.unit.network.scratch.len()];
        self.observe();
        let query = match question {
            Question::Possibly(p) => self.formula(p).map(Query::Possibly),
            Question::Invariantly(p) => self.formula(p).map(Query::Invariantly),
            Question::Eventually(p) => self.formula(p).map(Query::Eventually),
            Question::PotentiallyAlways(p) => self.formula(p).map(Query::PotentiallyAlways),
            Question::LeadsTo(p, q) => {
                self.formula(p).and_then(|p| Ok(Query::LeadsTo(p, self.formula(q)?)))
            }
        };
        swap(network, &mut self.unit.network);
        query
    }

    /// Names the states, variables and clocks, with and without their process.
    fn observe(&mut self) {
        let (network, given) = (&self.unit.network, &mut self.unit.given);
        let mut add = |name: &str, entity: Entity<'a>| {
            let short = name.rsplit_once('.').map(|(_, short)| short);
            for name in short.into_iter().chain([name]) {
                given.entry_ref(name).or_default().push(entity.clone());
            }
        };
        for process in &network.processes {
            for (location, index) in process.locations.iter().zip(0..) {
                let is_here =
                    Expr::binary(BinOp::Eq, Place::state(process.slot).load(), Expr::Const(index));
                add(
                    &format!("{}.{}", process.name, location.name),
                    Entity::Bound(Value::scalar(Type::Bool, is_here)),
                );
            }
        }
        for variable in &network.variables {
            let place = Place::new(Address::State(variable.slot), variable.ty.width());
            add(&variable.name, Entity::Variable(variable.ty.clone(), place));
        }
        let mut first = 1;
        for clocks in network
            .clocks
            .chunk_by(|a, b| array_of(&a.name).is_some() && array_of(&a.name) == array_of(&b.name))
        {
            let (name, length) = (&clocks[0].name, clocks.len() as u32);
            add(
                array_of(name).unwrap_or(name),
                Entity::Clock(first, array_of(name).map(|_| length)),
            );
            first += length;
        }
    }

    /// `owner.name`, if `owner` is a process.
    pub(super) fn observed(
        &mut self,
        owner: &'a ast::Expr,
        name: &Name,
    ) -> Result<Option<Entity<'a>>> {
        let Some(process) = self.process_name(owner)? else { return Ok(None) };
        let prefix = format!("{process}.");
        if let Some(found) = self.unit.given.get(&format!("{prefix}{}", name.text)) {
            return Ok(found.last().cloned());
        }
        let processes = self.unit.network.processes.iter().map(|process| process.name.as_str());
        let error = if processes.clone().any(|known| known == process) {
            let known = self.unit.given.keys().filter_map(|known| known.strip_prefix(&prefix));
            let message = format!("`{process}` has no state, variable or clock `{}`", name.text);
            self.error(message, name.at).suggest(&name.text, known)
        } else {
            let head = if let ExprKind::Call(callee, _) = &owner.kind { callee } else { owner };
            let error = self
                .error(format!("unknown process `{process}`"), owner.at)
                .suggest(&process, processes);
            match self.path(head, None)? {
                None if super::calls::built_in(head).is_none() => error,
                Some(Entity::Component(_)) => error,
                _ => return Ok(None),
            }
        };
        Err(self.report(error))
    }

    /// How a process would be named, if `expr` can be one.
    fn process_name(&mut self, expr: &'a ast::Expr) -> Result<Option<String>> {
        let ExprKind::Call(callee, arguments) = &expr.kind else {
            return Ok(expr.as_name().map(Into::into));
        };
        let Some(name) = callee.as_name().filter(|_| super::calls::built_in(callee).is_none())
        else {
            return Ok(None);
        };
        let arguments = match self.path(callee, None)? {
            Some(Entity::Component(component)) => {
                self.arguments(component, callee.at, arguments, expr.at)?
            }
            None => self.all(arguments, |it, argument| {
                it.constant(&argument.value, None, argument.value.at).map(Entity::Constant)
            })?,
            Some(_) => return Ok(None),
        };
        Ok(Some(self.instance_name(name, &arguments)))
    }

    fn formula(&mut self, expr: &'a ast::Expr) -> Result<Formula> {
        let connected = |connective, parts| match connective {
            Connective::All => Formula::All(parts),
            Connective::Any => Formula::Any(parts),
        };
        self.deeper(expr.at, |it| match &expr.kind {
            ExprKind::Name(name) if name == "deadlock" => Ok(Formula::Deadlocked(true)),
            ExprKind::Not(inner) if mentions_deadlock(inner) => {
                it.formula(inner).map(Formula::negated)
            }
            ExprKind::Logic(connective, parts) if mentions_deadlock(expr) => {
                Ok(connected(*connective, it.all(parts, Self::formula)?))
            }
            ExprKind::Quantified(connective, binder, body) if mentions_deadlock(body) => {
                Ok(connected(*connective, it.each(binder, |it| it.formula(body))?))
            }
            _ => {
                let condition = it.condition(expr)?;
                // Durations are in nanoseconds here, and an imported network may count otherwise.
                if !condition.clock_bounds().is_empty() {
                    it.unit.network.refine_time_unit(1);
                }
                Ok(Formula::Holds(condition))
            }
        })
    }
}

fn array_of(clock: &str) -> Option<&str> {
    Some(clock.strip_suffix(']')?.rsplit_once('[')?.0)
}

fn mentions_deadlock(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ExprKind::Not(inner) | ExprKind::Quantified(_, _, inner) => mentions_deadlock(inner),
        ExprKind::Logic(_, parts) => parts.iter().any(mentions_deadlock),
        _ => expr.as_name() == Some("deadlock"),
    }
}
