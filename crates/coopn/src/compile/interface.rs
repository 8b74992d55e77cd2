//! The inputs and outputs of a model in another language, as a focus for intentions.

use tioco_model::{Direction, Network, Source, Type};

use super::{BOOLEANS, Compiled, PRIMITIVES, Specification, Unit};
use crate::signature::Part;
use crate::syntax::{Build, Module, ModuleKind, Notation, tokens};
use crate::{Head, Kind, OpId, Signature, SortId};

pub struct Interface<'a> {
    network: &'a Network,
    /// By action, once a specification has been read with it. Each slot of a value is one parameter.
    pub ports: Vec<Option<OpId>>,
}

impl<'a> Interface<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, ports: Vec::new() }
    }
}

impl Specification {
    pub(super) fn declare_interface(&mut self, interface: &mut Interface) -> Compiled<()> {
        let (network, index) = (interface.network, self.units.len());
        let name = crate::syntax::Token {
            text: String::new(),
            ..self.units[BOOLEANS].module.name.clone()
        };
        let module =
            Module { kind: ModuleKind::Context, name, focus: None, statements: Vec::new() };
        let mut unit = Unit::new(module, vec![index, BOOLEANS, PRIMITIVES]);
        unit.sorts =
            vec![("natural".into(), Signature::NATURAL), ("text".into(), Signature::STRING)];
        self.signature.sorts[Signature::INTEGER as usize].subsorts.push(Signature::NATURAL);
        let literals =
            network.literals.all().into_iter().filter_map(|own| network.literals.text(own));
        self.signature.texts.extend(literals.map(String::from));
        for action in &network.actions {
            if !action.is_visible() {
                interface.ports.push(None);
                continue;
            }
            let mut parameters = Vec::new();
            action
                .parameters
                .iter()
                .for_each(|own| self.add_slots(&own.ty, &mut unit, &action.span, &mut parameters));
            // A name that is more than a word can always be written in quotes.
            let quoted = serde_json::Value::from(&*action.name).to_string();
            let words = tokens(&Source::new("", &*action.name)).unwrap_or_default();
            let is_plain =
                matches!(&words[..], [only] if only.is(&action.name)) || action.name.ends_with(']');
            let form = |words: Vec<String>| {
                words
                    .into_iter()
                    .map(Part::Word)
                    .chain(parameters.iter().map(|_| Part::Hole))
                    .collect::<Vec<_>>()
            };
            let shown = form(vec![if is_plain { action.name.clone() } else { quoted.clone() }]);
            let op = self.signature.add_op(
                shown,
                parameters.clone(),
                Signature::OBSERVATION,
                &action.span,
            );
            interface.ports.push(Some(op));
            let list = if action.direction == Direction::Input {
                &mut unit.methods
            } else {
                &mut unit.gates
            };
            for words in [words.into_iter().map(|own| own.text).collect(), vec![quoted]]
                .into_iter()
                .filter(|own: &Vec<_>| !own.is_empty())
            {
                let (parameters, build) = (parameters.clone(), Build::Apply(Head::Port(op)));
                list.push(Notation {
                    parts: form(words),
                    parameters,
                    result: Signature::OBSERVATION,
                    build,
                    is_public: true,
                });
            }
        }
        self.units.push(unit);
        self.interface = Some(index);
        Ok(())
    }

    fn add_slots(
        &mut self,
        ty: &Type,
        unit: &mut Unit,
        span: &tioco_model::Span,
        sorts: &mut Vec<SortId>,
    ) {
        let mut repeat = |element: &Type, count: u32, sorts: &mut Vec<SortId>| {
            (0..count).for_each(|_| self.add_slots(element, unit, span, sorts))
        };
        match ty {
            Type::Bool => sorts.push(Signature::BOOLEAN),
            Type::Int { .. } => sorts.push(Signature::INTEGER),
            Type::Duration => sorts.push(Signature::DURATION),
            Type::Text | Type::Opaque(_) => sorts.push(Signature::STRING),
            Type::Record(record) => record.fields.iter().for_each(|own| repeat(&own.1, 1, sorts)),
            Type::Array(element, length) => repeat(element, *length, sorts),
            Type::Optional(value) => {
                sorts.push(Signature::BOOLEAN);
                repeat(value, 1, sorts);
            }
            Type::Queue(element, room) | Type::Set(element, room) => {
                sorts.push(Signature::INTEGER);
                repeat(element, *room, sorts);
            }
            Type::Enum(names) => {
                let is_same = |own: &&(String, SortId)| {
                    let generators = self.signature.sort(own.1).generators.iter();
                    own.0 == names.name
                        && generators.map(|&op| &self.signature.op(op).name).eq(&names.variants)
                };
                if let Some(known) = unit.sorts.iter().find(is_same) {
                    return sorts.push(known.1);
                }
                let sort = self.signature.add_sort(&names.name, Kind::Algebraic);
                for variant in &names.variants {
                    let parts = vec![Part::Word(variant.clone())];
                    let op = self.signature.add_op(parts.clone(), Vec::new(), sort, span);
                    self.signature.sorts[sort as usize].generators.push(op);
                    let build = Build::Apply(Head::Generator(op));
                    unit.notations.push(Notation {
                        parts,
                        parameters: Vec::new(),
                        result: sort,
                        build,
                        is_public: true,
                    });
                }
                unit.sorts.push((names.name.clone(), sort));
                sorts.push(sort);
            }
        }
    }
}
