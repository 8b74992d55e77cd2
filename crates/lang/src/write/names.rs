//! The names of the written file, and the declarations of its types.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use logos::Logos;
use tioco_model::{EnumType, RecordType, Type};

use super::Written;
use crate::SyntaxKind;
use crate::syntax::OPERATORS;

/// Words that could be read as something else where a name of ours stands.
const RESERVED: &str = "abs always and any array blocked bool clock component const contains controller \
    delayable duration eager either else empty enum exists false fn for forall fresh front full if \
    imply import in initial initially input insert int lazy len let max min none not opaque \
    optional or output pop purpose push queue record remove return set some state sum system tau \
    text then true type value var when while _";

pub fn is_word(text: &str) -> bool {
    let mut lexer = SyntaxKind::lexer(text);
    lexer.next() == Some(Ok(SyntaxKind::Word)) && lexer.next().is_none()
}

#[derive(Clone, Default)]
pub struct Names {
    /// With the number of times that each was asked for.
    taken: HashMap<String, usize>,
}

impl Names {
    /// A word like `wanted` that nothing has taken.
    pub fn free(&self, wanted: &str) -> String {
        let stem = Self::word(wanted);
        let first = self.taken.get(&stem).map_or(1, |asked| asked + 1);
        let numbered = |serial| if serial == 1 { stem.clone() } else { format!("{stem}_{serial}") };
        (first..).map(numbered).find(|name| !self.taken.contains_key(name)).unwrap_or_default()
    }

    pub fn take(&mut self, wanted: &str) -> String {
        let name = self.free(wanted);
        self.taken.insert(name.clone(), 0);
        *self.taken.entry(Self::word(wanted)).or_default() += 1;
        self.taken.entry_ref(&name).and_modify(|asked| *asked = 1);
        name
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.entry_ref(name).or_insert(1);
    }

    fn word(wanted: &str) -> String {
        let pieces =
            wanted.split(|it: char| !is_word(&format!("a{it}"))).filter(|it| !it.is_empty());
        let word = pieces.collect::<Vec<_>>().join("_");
        if !is_word(&word) {
            format!("n{word}")
        } else if RESERVED.split(' ').chain(OPERATORS).any(|reserved| reserved == word) {
            word + "_"
        } else {
            word
        }
    }
}

/// The types that need a declaration, each after those that it uses.
#[derive(Default)]
pub struct Types {
    declared: Vec<(Type, String)>,
    /// The variants that more than one thing is named after.
    ambiguous: HashSet<String>,
}

impl Types {
    pub fn add(&mut self, ty: &Type, names: &mut Names) {
        match ty {
            _ if self.declared.iter().any(|(known, _)| known == ty) => return,
            Type::Array(inner, _)
            | Type::Queue(inner, _)
            | Type::Set(inner, _)
            | Type::Optional(inner) => {
                return self.add(inner, names);
            }
            Type::Record(record) => record.fields.iter().for_each(|(_, ty)| self.add(ty, names)),
            Type::Enum(_) | Type::Opaque(_) => {}
            _ => return,
        }
        self.declared.push((ty.clone(), names.take(&ty.to_string())));
    }

    /// Once every type is added, keeps other things from being named after a variant.
    pub fn reserve_variants(&mut self, names: &mut Names) {
        let variants: Vec<_> = self.enums().flat_map(|it| it.variants.clone()).collect();
        for variant in variants {
            if names.free(&variant) != variant {
                self.ambiguous.insert(variant.clone());
            }
            names.reserve(&variant);
        }
    }

    pub fn enums(&self) -> impl Iterator<Item = &Arc<EnumType>> {
        self.declared
            .iter()
            .filter_map(|(ty, _)| if let Type::Enum(it) = ty { Some(it) } else { None })
    }

    pub fn name(&self, ty: &Type) -> String {
        match ty {
            Type::Array(inner, length) => format!("array[{}, {length}]", self.name(inner)),
            Type::Queue(inner, room) => format!("queue[{}, {room}]", self.name(inner)),
            Type::Set(inner, room) => format!("set[{}, {room}]", self.name(inner)),
            Type::Optional(inner) => format!("optional[{}]", self.name(inner)),
            _ => match self.declared.iter().find(|(known, _)| known == ty) {
                Some((_, name)) => name.clone(),
                None => ty.to_string(),
            },
        }
    }

    pub fn variant(&self, names: &Arc<EnumType>, position: i64) -> Option<String> {
        let variant = names.variants.get(usize::try_from(position).ok()?)?;
        Some(match self.ambiguous.contains(variant) {
            true => format!("{}.{variant}", self.name(&Type::Enum(names.clone()))),
            false => variant.clone(),
        })
    }

    pub fn declarations(&self) -> Written<String> {
        let word = |text: &String| match is_word(text) {
            true => Ok(text.clone()),
            false => Err(format!("the name `{text}`")),
        };
        let declaration = |(ty, name): &(Type, String)| {
            let (keyword, members): (_, Written<Vec<_>>) = match ty {
                Type::Enum(it) => ("enum", it.variants.iter().map(word).collect()),
                Type::Record(it) => {
                    let field =
                        |(name, ty): &(_, _)| Ok(format!("{}: {}", word(name)?, self.name(ty)));
                    ("record", it.fields.iter().map(field).collect())
                }
                _ => return Ok(format!("opaque {name}\n")),
            };
            Ok(format!("{keyword} {name} {{ {} }}\n", members?.join(", ")))
        };
        self.declared.iter().map(declaration).collect()
    }
}

/// The type that a variable is written with. Compiled code handles an optional, a queue or a set
/// slot by slot, so each becomes a record with the same slots.
pub fn storage(ty: &Type, may_be_unused: bool) -> Type {
    let record = |name: &str, fields: [(&str, Type); 2]| {
        let fields = fields.map(|(field, ty)| (field.into(), ty)).into();
        Type::Record(Arc::new(RecordType { name: name.into(), fields }))
    };
    let counted = |name, element: &Type, room: u32| {
        let items = Type::Array(storage(element, true).into(), room);
        record(name, [("count", Type::Int { lo: 0, hi: room.into() }), ("items", items)])
    };
    match ty {
        Type::Int { lo, hi } if may_be_unused => Type::Int { lo: 0.min(*lo), hi: 0.max(*hi) },
        Type::Array(element, length) => {
            Type::Array(storage(element, may_be_unused).into(), *length)
        }
        Type::Optional(it) => {
            record("Optional", [("present", Type::Bool), ("item", storage(it, true))])
        }
        Type::Queue(element, room) => counted("Queue", element, *room),
        Type::Set(element, room) => counted("Set", element, *room),
        Type::Record(it) => {
            let field = |(name, ty): &(String, _)| (name.clone(), storage(ty, may_be_unused));
            let fields: Vec<_> = it.fields.iter().map(field).collect();
            let name =
                if fields == it.fields { it.name.clone() } else { format!("Stored{}", it.name) };
            Type::Record(Arc::new(RecordType { name, fields }))
        }
        _ => ty.clone(),
    }
}
