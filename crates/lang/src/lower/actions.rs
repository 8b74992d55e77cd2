//! Actions and their indexed families.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tioco_model::{
    Action, Direction, EnumType, Network, Parameter, Participant, Port, Span, Sync, Type,
};

use super::scope::{Entity, Progress};
use super::types::{INTEGER, join, values_of};
use super::value::Constant;
use super::{Lowering, Role};
use crate::syntax::ast::{self, At, Index, Name};
use crate::{Reported, Result};

/// The actions of one name. A plain action is a family without an index, whose member is 0.
pub struct Family {
    pub index: Option<Type>,
    pub parameters: Vec<Parameter>,
    /// Where all its edges read the values, once one needs them.
    pub frame: Option<u32>,
    /// Empty if a declaration failed.
    pub members: BTreeMap<i64, Member>,
    /// The indices of the inputs and of the outputs, once an edge needs them.
    pub fitting: [OnceCell<Rc<[i64]>>; 2],
    pub span: Span,
}

pub struct Member {
    name: String,
    pub direction: Direction,
    span: Span,
    port: Option<u32>,
}

impl Family {
    fn new(index: Option<Type>, parameters: Vec<Parameter>, span: Span) -> Self {
        Self {
            index,
            parameters,
            frame: None,
            members: BTreeMap::new(),
            fitting: Default::default(),
            span,
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn declare(&mut self, action: &'a ast::Action) -> Result<()> {
        let declared = self.declare_members(action);
        if declared.is_err() {
            let failed = Family::new(None, Vec::new(), self.span(action.name.at));
            self.unit.families.insert(action.name.text.clone(), failed);
        }
        declared
    }

    fn declare_members(&mut self, action: &'a ast::Action) -> Result<()> {
        let (name, span) = (&action.name.text, self.span(action.name.at));
        let types = self.binder_types(&action.parameters);
        let indices =
            action.index.as_ref().map(|index| self.declared_indices(index)).transpose()?;
        let types = types?;
        let mut named = action.parameters.iter().zip(&types);
        if let Some((parameter, _)) = named.find(|(_, ty)| has_two_nulls(ty)) {
            let message = "two values of this parameter would both be written `null`";
            return self.fail_with(message, parameter.ty.at, "put the inner type in a record");
        }
        let named = action.parameters.iter().zip(types);
        let parameters =
            named.map(|(it, ty)| Parameter { name: it.name.text.clone(), ty }).collect();
        let (index, values) = indices.map_or((None, 0..=0), |(ty, values)| (Some(ty), values));
        let mut family = Family::new(index, parameters, span.clone());
        if let Some(earlier) = self.unit.families.remove(name) {
            family = self.extended(earlier, family, &action.name)?;
        }
        for value in values.clone() {
            self.spend(4 + family.parameters.len(), action.name.at)?;
            let name = match &family.index {
                Some(ty) => {
                    format!("{name}[{}]", Constant::scalar(ty.clone(), value).spelt(&self.texts))
                }
                None => name.clone(),
            };
            let member =
                Member { name, direction: action.direction, span: span.clone(), port: None };
            match family.members.insert(value, member) {
                Some(first) if self.unit.role != Role::Trial => {
                    let error =
                        self.error(format!("`{}` is declared twice", first.name), action.name.at);
                    return Err(self.bad_value(error.at(&first.span, "first here")));
                }
                _ => {}
            }
        }
        self.unit.families.insert(name.clone(), family);
        values.for_each(|value| _ = self.port(name, value));
        Ok(())
    }

    fn declared_indices(
        &mut self,
        index: &'a Index,
    ) -> Result<(Type, std::ops::RangeInclusive<i64>)> {
        let (ty, at) = match index {
            Index::Each(binder) => (self.ty(&binder.ty)?, binder.ty.at),
            Index::Any(name) => {
                return self.fail_with("an index needs a type", name.at, "write `[i: Id]`");
            }
            Index::One(expr) => match self.as_type(expr)? {
                Some(ty) => (ty, expr.at),
                None => {
                    return self.member_index(expr).map(|it| (it.ty, it.slots[0]..=it.slots[0]));
                }
            },
        };
        self.countable(&ty, at).map(|values| (ty, values))
    }

    pub(super) fn member_index(&mut self, expr: &'a ast::Expr) -> Result<Constant> {
        let index = self.constant(expr, None, expr.at)?;
        match values_of(&index.ty) {
            Some(_) => Ok(index),
            None => self.mismatch(&INTEGER, &index.ty, expr.at),
        }
    }

    /// The earlier family, if the later declaration can add members to it.
    fn extended(&mut self, earlier: Family, later: Family, name: &Name) -> Result<Family> {
        if earlier.members.is_empty() {
            return Err(Reported);
        }
        let index = earlier.index.as_ref().zip(later.index.as_ref()).and_then(|(a, b)| join(a, b));
        let same_values =
            earlier.parameters.iter().map(|it| &it.ty).eq(later.parameters.iter().map(|it| &it.ty));
        let message = match index {
            Some(_) if same_values => return Ok(Family { index, ..earlier }),
            Some(_) => format!("the members of `{}` have different parameters", name.text),
            None => format!("`{}` is declared twice", name.text),
        };
        Err(self.report(self.error(message, name.at).at(&earlier.span, "first here")))
    }

    /// The port of a member that exists, which becomes an action of the network on first use.
    pub(super) fn port(&mut self, family: &str, index: i64) -> u32 {
        let (network, watches) = (&mut self.unit.network, self.unit.role == Role::Purpose);
        let family = self.unit.families.get_mut(family).expect("the caller found the family");
        let member = family.members.get_mut(&index).expect("the caller found the member");
        *member.port.get_or_insert_with(|| {
            let direction = if watches { Direction::Input } else { member.direction };
            let (name, span) = (member.name.clone(), member.span.clone());
            let port = Port { name: name.clone(), direction, span: span.clone() };
            network.actions.push(Action {
                name,
                direction,
                parameters: family.parameters.clone(),
                span,
            });
            add_port(network, port, Some(network.actions.len() - 1))
        })
    }

    pub(super) fn tau_port(&mut self, at: At) -> u32 {
        let port = Port { name: "tau".into(), direction: Direction::Internal, span: self.span(at) };
        *self.unit.tau_port.get_or_insert_with(|| add_port(&mut self.unit.network, port, None))
    }

    /// The port for the `blocked` edges with the label of `port`.
    pub(super) fn blocked_port(&mut self, port: u32) -> u32 {
        let network = &mut self.unit.network;
        *self.unit.blocked_ports.entry(port).or_insert_with(|| {
            let own = network.syncs.iter().find(|sync| sync.participants[0].port == port);
            network.add_blocked_port(own.and_then(|sync| sync.action))
        })
    }

    pub(super) fn unknown_action(&mut self, name: &Name) -> Reported {
        let help = match self.unit.role {
            Role::Purpose => "a purpose takes its actions from its system",
            _ => "declare it with `input` or `output`",
        };
        let error = self.error(format!("unknown action `{}`", name.text), name.at).help(help);
        let known = self.unit.families.keys().map(String::as_str).chain(["tau"]);
        let error = self.suggesting(error, &name.text, known);
        self.report(error)
    }

    /// Regroups the actions of a system into families, for a purpose.
    pub(super) fn watch(&mut self, system: &Network) {
        let mut families: BTreeMap<&str, Vec<(&str, &Action)>> = BTreeMap::new();
        for action in &system.actions {
            let indexed = action.name.strip_suffix(']').and_then(|name| name.split_once('['));
            let (family, index) = indexed.unwrap_or((&action.name, ""));
            families.entry(family).or_default().push((index, action));
        }
        for (name, mut members) in families {
            let words: Vec<_> = members.iter().map(|&(index, _)| index).collect();
            let (index, values) = match words.iter().position(|word| word.is_empty()) {
                Some(plain) => {
                    members.swap(0, plain);
                    (None, vec![0])
                }
                None => {
                    let (ty, values) =
                        self.read_indices(&words).unwrap_or_else(|| unseen_enum(name, &words));
                    (Some(ty), values)
                }
            };
            let first = members[0].1;
            let mut family = Family::new(index, first.parameters.clone(), first.span.clone());
            for (value, (_, action)) in values.into_iter().zip(members) {
                let (name, span) = (action.name.clone(), action.span.clone());
                family
                    .members
                    .insert(value, Member { name, direction: action.direction, span, port: None });
            }
            self.unit.families.insert(name.into(), family);
        }
    }

    /// The type and the values that indices spelt like this have.
    fn read_indices(&self, words: &[&str]) -> Option<(Type, Vec<i64>)> {
        if let Ok(values) =
            words.iter().map(|word| word.parse()).collect::<std::result::Result<Vec<i64>, _>>()
        {
            return Some((
                Type::Int { lo: *values.iter().min()?, hi: *values.iter().max()? },
                values,
            ));
        }
        let declarations = self.files.iter().flat_map(|file| &file.declarations);
        let enums =
            declarations.filter_map(|it| match self.resolved.get(&std::ptr::from_ref(it)) {
                Some(Progress::Done(Ok(Entity::Type(ty @ Type::Enum(_))))) => Some(ty),
                _ => None,
            });
        enums.chain([&Type::Bool]).find_map(|ty| {
            let spelt: Vec<_> = values_of(ty)?
                .map(|value| Constant::scalar(ty.clone(), value).spelt(&self.texts))
                .collect();
            let values = words
                .iter()
                .map(|word| spelt.iter().position(|own| own == word).map(|at| at as i64));
            Some((ty.clone(), values.collect::<Option<_>>()?))
        })
    }
}

/// Stands in for an enum that the purpose cannot name, such as one inside a component.
fn unseen_enum(family: &str, words: &[&str]) -> (Type, Vec<i64>) {
    let variants = words.iter().map(ToString::to_string).collect();
    let ty = EnumType { name: format!("the index of {family}"), variants };
    let position = |word| words.iter().position(|own| own == word).unwrap_or(0) as i64;
    (Type::Enum(ty.into()), words.iter().map(position).collect())
}

fn add_port(network: &mut Network, port: Port, action: Option<usize>) -> u32 {
    let ports = &mut network.processes[0].ports;
    ports.push(port);
    let port = ports.len() as u32 - 1;
    network.syncs.push(Sync::new(action, vec![Participant { process: 0, port, optional: false }]));
    port
}

fn has_two_nulls(ty: &Type) -> bool {
    match ty {
        Type::Optional(inner) => match &**inner {
            Type::Optional(_) => true,
            Type::Enum(names) => names.variants.iter().any(|name| name == "null"),
            other => has_two_nulls(other),
        },
        Type::Array(inner, _) | Type::Queue(inner, _) | Type::Set(inner, _) => has_two_nulls(inner),
        Type::Record(record) => record.fields.iter().any(|(_, field)| has_two_nulls(field)),
        _ => false,
    }
}
