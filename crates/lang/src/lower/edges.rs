//! Written edges, and the edges that each expands to.

use hashbrown::HashMap;
use tioco_model::{BinOp, Condition, Direction, Edge, Expr, Stmt, Type, Urgency};

use super::types::join;
use super::value::{Constant, Subject};
use super::{Lowering, Role};
use crate::limits::MAX_EDGES;
use crate::syntax::ast::{self, At, Edges, Index, Mark, Name};
use crate::{Reported, Result};

/// The locations by name.
pub type Targets<'a> = HashMap<&'a str, u32>;

/// An edge that has no source yet.
#[derive(Clone)]
pub struct Draft<'a> {
    pub edge: Edge,
    pub written: &'a ast::Edge,
    /// Its deadline is neither marked nor shared through `either`.
    pub is_unmarked: bool,
}

/// The edges of one state, or of `always`.
#[derive(Default)]
pub struct Drafts<'a> {
    pub edges: Vec<Draft<'a>>,
    pub groups: u32,
}

impl<'a> Lowering<'a> {
    pub(super) fn drafts(&mut self, edges: &'a [Edges], targets: &Targets) -> Result<Drafts<'a>> {
        let mut drafts = Drafts::default();
        self.add_drafts(edges, targets, None, &mut drafts).map(|()| drafts)
    }

    fn add_drafts(
        &mut self,
        edges: &'a [Edges],
        targets: &Targets,
        either: Option<u32>,
        drafts: &mut Drafts<'a>,
    ) -> Result<()> {
        let added = self.all(edges, |it, edges| {
            let mut group = || {
                either.unwrap_or_else(|| {
                    drafts.groups += 1;
                    drafts.groups - 1
                })
            };
            match edges {
                Edges::Either(edges) => it.add_drafts(edges, targets, Some(group()), drafts),
                Edges::For(binder, edges) => {
                    it.each(binder, |it| it.add_drafts(edges, targets, either, drafts)).map(drop)
                }
                Edges::One(written) => {
                    let (urgency, target) =
                        (it.urgency(written, group), it.destination(written, targets));
                    let (edges, urgency, target) = (it.expand(written)?, urgency?, target?);
                    it.count_edges(edges.len(), written.at)?;
                    let is_unmarked = written.mark.is_none() && either.is_none();
                    for edge in edges {
                        it.refuse_open_start(&edge.guard, urgency, written)?;
                        let port =
                            if written.is_blocked { it.blocked_port(edge.port) } else { edge.port };
                        drafts.edges.push(Draft {
                            edge: Edge { urgency, target, port, ..edge },
                            written,
                            is_unmarked,
                        });
                    }
                    Ok(())
                }
            }
        });
        added.map(drop)
    }

    pub(super) fn count_edges(&mut self, count: usize, at: At) -> Result<()> {
        let before = self.spent.edges;
        self.spent.edges += count;
        match self.spent.edges {
            ..=MAX_EDGES => self.spend(4 * count, at),
            _ if before > MAX_EDGES => Err(Reported),
            _ => self
                .fail(format!("the system expands to more than {MAX_EDGES} edges, the limit"), at),
        }
    }

    fn urgency(&mut self, edge: &ast::Edge, group: impl FnOnce() -> u32) -> Result<Urgency> {
        let is_purpose = self.unit.role == Role::Purpose;
        match (edge.mark, is_purpose || edge.direction == Direction::Input) {
            (None, true) | (Some((Mark::Lazy, _)), false) => Ok(Urgency::Lazy),
            (None | Some((Mark::Delayable, _)), false) => Ok(Urgency::Delayable { group: group() }),
            (Some((Mark::Eager, _)), false) => Ok(Urgency::Eager),
            (Some((_, at)), true) => {
                let what = if is_purpose { "a purpose" } else { "an input" };
                self.fail_with(
                    format!("{what} has no deadline"),
                    at,
                    format!("remove {}", self.quote(at)),
                )
            }
        }
    }

    fn refuse_open_start(
        &mut self,
        guard: &Condition,
        urgency: Urgency,
        edge: &ast::Edge,
    ) -> Result<()> {
        if urgency == Urgency::Eager
            && guard.clock_bounds().iter().any(|bound| bound.left.base == 0 && bound.strict)
        {
            let at = edge.guard.as_ref().map_or(edge.at, |guard| guard.at);
            let message = "an `eager` edge with a strict lower bound has no first instant";
            return self.fail_with(message, at, "write `>=` instead of `>`");
        }
        Ok(())
    }

    /// Any location will do for an edge that stays, since each copy gets its own.
    fn destination(&mut self, edge: &ast::Edge, targets: &Targets) -> Result<u32> {
        let Some(name) = &edge.target else { return Ok(0) };
        targets.get(name.text.as_str()).copied().ok_or_else(|| {
            let error = self.error(format!("unknown state `{}`", name.text), name.at);
            self.report(self.suggesting(error, &name.text, targets.keys().copied()))
        })
    }

    /// One edge for each member of the family that the label can stand for. An edge whose guard
    /// is plainly false is left out.
    fn expand(&mut self, edge: &'a ast::Edge) -> Result<Vec<Edge>> {
        let mut edges = if edge.direction != Direction::Internal {
            self.expand_members(edge)?
        } else if self.unit.role == Role::Purpose {
            return self.fail_with(
                "a purpose has no `tau`",
                edge.label,
                "it moves only with its system",
            );
        } else {
            vec![Edge { port: self.tau_port(edge.label), ..self.block(|it| it.edge_body(edge))? }]
        };
        edges.retain(|edge| edge.guard != Condition::FALSE);
        self.usage.note_edge(edge, !edges.is_empty());
        Ok(edges)
    }

    fn expand_members(&mut self, edge: &'a ast::Edge) -> Result<Vec<Edge>> {
        let name = &edge.action;
        let Some(family) = self.unit.families.get(&name.text) else {
            return Err(self.unknown_action(name));
        };
        let watches = self.unit.role == Role::Purpose;
        let fitting = family
            .members
            .iter()
            .filter(|(_, member)| watches || member.direction == edge.direction);
        let members = family.fitting[usize::from(edge.direction == Direction::Output)]
            .get_or_init(|| fitting.map(|(&index, _)| index).collect());
        let (members, ty) = (members.clone(), family.index.clone());
        if members.is_empty() {
            return self.wrong_direction(edge);
        }
        match (&edge.index, ty) {
            (None, None) => Ok(vec![self.member_edge(edge, 0)?]),
            (Some(Index::One(index)), Some(ty)) => {
                self.block(|it| it.selected(edge, index, &ty, &members))
            }
            (Some(Index::Any(bound)), Some(ty)) => {
                self.each_member(edge, bound, &ty, members.to_vec())
            }
            (Some(Index::Each(binder)), Some(index)) => {
                let ty = self.ty(&binder.ty)?;
                if join(&index, &ty).is_none() {
                    return self.mismatch(&index, &ty, binder.ty.at);
                }
                let values = self.countable(&ty, binder.ty.at)?;
                if let Some(missing) =
                    values.clone().find(|value| members.binary_search(value).is_err())
                {
                    return self.no_member(edge, &ty, missing, binder.ty.at);
                }
                self.each_member(edge, &binder.name, &ty, values.collect())
            }
            (Some(_), None) => self.fail(format!("`{}` has no index", name.text), edge.label),
            (None, Some(_)) => {
                let help =
                    format!("write `{0}[e]` for one member, or `{0}[any i]` for each", name.text);
                self.fail_with(format!("`{}` needs an index", name.text), edge.label, help)
            }
        }
    }

    fn wrong_direction<T>(&mut self, edge: &ast::Edge) -> Result<T> {
        let (name, family) = (&edge.action.text, &self.unit.families[&edge.action.text]);
        if family.members.is_empty() {
            return Err(Reported);
        }
        let (is, sign) =
            if edge.direction == Direction::Input { ("output", '!') } else { ("input", '?') };
        let error = self
            .error(format!("`{name}` is an {is}"), edge.label)
            .at(&family.span, "declared here");
        let error = error.help(format!("write `{name}{sign}`"));
        Err(if family.index.is_some() { self.bad_value(error) } else { self.report(error) })
    }

    fn no_member<T>(&mut self, edge: &ast::Edge, ty: &Type, index: i64, at: At) -> Result<T> {
        let index = Constant::scalar(ty.clone(), index).spelt(&self.texts);
        let kind = match edge.direction {
            _ if self.unit.role == Role::Purpose => "action",
            Direction::Input => "input",
            _ => "output",
        };
        let error = self.error(format!("there is no {kind} `{}[{index}]`", edge.action.text), at);
        Err(self.bad_value(error.at(&self.unit.families[&edge.action.text].span, "declared here")))
    }

    fn each_member(
        &mut self,
        edge: &'a ast::Edge,
        bound: &'a Name,
        ty: &Type,
        members: Vec<i64>,
    ) -> Result<Vec<Edge>> {
        members
            .into_iter()
            .map(|index| self.given(bound, ty, index, |it| it.member_edge(edge, index)))
            .collect()
    }

    fn member_edge(&mut self, edge: &'a ast::Edge, index: i64) -> Result<Edge> {
        Ok(Edge {
            port: self.port(&edge.action.text, index),
            ..self.block(|it| it.edge_body(edge))?
        })
    }

    /// The edges of a label whose index is an expression.
    fn selected(
        &mut self,
        edge: &'a ast::Edge,
        index: &'a ast::Expr,
        ty: &Type,
        members: &[i64],
    ) -> Result<Vec<Edge>> {
        let before = self.spent.code;
        let body = self.edge_body(edge);
        let value = self.lenient_if(true, |it| it.expr(index, Some(ty)))?;
        if join(ty, &value.ty).is_none() {
            return self.mismatch(ty, &value.ty, index.at);
        }
        let (body, cost) = (body?, self.spent.code - before);
        let chosen = match value.into_expr() {
            _ if body.guard == Condition::FALSE => return Ok(Vec::new()),
            Expr::Const(member) if members.binary_search(&member).is_ok() => {
                return Ok(vec![Edge { port: self.port(&edge.action.text, member), ..body }]);
            }
            Expr::Const(missing) => return self.no_member(edge, ty, missing, index.at),
            chosen => self.checked_member(chosen, members, edge.action.at, index.at)?,
        };
        self.spend((cost + 4).saturating_mul(members.len()), edge.label)?;
        let for_member = |&member: &i64| {
            let is_chosen =
                Condition::Data(Expr::binary(BinOp::Eq, chosen.clone(), Expr::Const(member)));
            Edge {
                port: self.port(&edge.action.text, member),
                guard: body.guard.clone().and(is_chosen),
                ..body.clone()
            }
        };
        Ok(members.iter().map(for_member).collect())
    }

    fn checked_member(&mut self, index: Expr, members: &[i64], name: At, at: At) -> Result<Expr> {
        let (first, last) = (members[0], members[members.len() - 1]);
        if last.abs_diff(first) < members.len() as u64 {
            return self.bounded(index, first, last, &Subject::new("the index of ", name, at));
        }
        self.spend(members.len() * members.len(), at)?;
        let exists = Expr::any(
            members.iter().map(|&it| Expr::binary(BinOp::Eq, index.clone(), Expr::Const(it))),
        );
        let exists = self.bounded(
            exists,
            1,
            1,
            &Subject::new("the number of members with this index in ", name, at),
        )?;
        Ok(index.after(vec![Stmt::Evaluate(exists)]))
    }
}
