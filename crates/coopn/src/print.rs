//! Terms in the notation that they are read in.

use tioco_model::time::format_duration;

use crate::signature::Part;
use crate::{Head, Kind, Object, OpId, Signature, Term};

impl Signature {
    pub fn show(&self, term: &Term) -> String {
        let mut text = String::new();
        self.write(&mut text, term);
        text
    }

    /// As in `HML({insertCoin with null} T), true`.
    pub fn show_test(&self, formula: &Term, holds: bool) -> String {
        let mut text = String::with_capacity(512) + "HML(";
        self.write(&mut text, formula);
        text + if holds { "), true" } else { "), false" }
    }

    fn write(&self, text: &mut String, term: &Term) {
        let head = match term {
            Term::Bool(truth) => return *text += &truth.to_string(),
            Term::Int(number) => return *text += &number.to_string(),
            Term::Text(own) => return *text += &serde_json::Value::from(&***own).to_string(),
            Term::Object(object) => return *text += &self.object_name(*object),
            Term::Var(_) => return *text += "_",
            Term::App(_) => term.head().expect("an application has a head"),
        };
        let mut list = |[opening, separator, closing]: [&str; 3]| {
            for (place, part) in term.arguments().iter().enumerate() {
                *text += if place == 0 { opening } else { separator };
                self.write(text, part);
            }
            *text += closing;
        };
        match (head, term.arguments()) {
            (Head::Generator(op) | Head::Operation(op) | Head::Port(op), arguments) => {
                self.write_call(text, op, arguments)
            }
            (Head::Null, _) => *text += "null",
            (Head::Par | Head::Seq | Head::Alt, _) => {
                *text += &joined(term, &|call| self.show(call))
            }
            (Head::Event, [stimulus, observation, after, within]) => {
                for (opening, calls, word, time) in
                    [("{", stimulus, " after ", after), (" with ", observation, " within ", within)]
                {
                    *text += opening;
                    self.write(text, calls);
                    if let Term::Int(nanos) = time {
                        text.extend([word, &format_duration(*nanos)]);
                    }
                }
                *text += "}";
            }
            (Head::True, _) => *text += "T",
            (Head::Then, _) => list(["", " ", ""]),
            (Head::Neg, _) => list(["not(", "", ")"]),
            (Head::Both, _) => list(["(", " and ", ")"]),
            _ => list([&format!("{head:?}("), ", ", ")"]),
        }
    }

    fn write_call(&self, text: &mut String, op: OpId, arguments: &[Term]) {
        let op = self.op(op);
        let argument = |text: &mut String, place: usize| match (
            &arguments[place],
            self.kind(op.parameters[place]),
        ) {
            (Term::Int(nanos), Kind::Duration) => *text += &format_duration(*nanos),
            (term, _) => self.write(text, term),
        };
        if op.parts[0] != Part::Hole && op.parts[1..].iter().all(|part| *part == Part::Hole) {
            *text += &op.name;
            for place in 0..arguments.len() {
                *text += if place == 0 { "(" } else { ", " };
                argument(text, place);
            }
            return text.extend((!arguments.is_empty()).then_some(')'));
        }
        let mut places = 0..arguments.len();
        for (index, part) in op.parts.iter().enumerate() {
            text.extend((index > 0).then_some(' '));
            let start = text.len();
            if let Some(word) = part.word() {
                *text += word;
            } else if let Some(place) = places.next() {
                argument(text, place);
                if text[start..].contains(' ') {
                    text.insert(start, '(');
                    text.push(')');
                }
            }
        }
    }

    pub(crate) fn object_name(&self, object: Object) -> String {
        match self.objects.iter().find(|own| own.1 == object) {
            Some((name, _)) => name.clone(),
            None => format!("{}#{}", self.sort(object.class).name, object.serial + 1),
        }
    }
}

/// The operators from the loosest to the tightest.
pub(crate) const OPERATORS: [(Head, &str); 3] =
    [(Head::Alt, "(+)"), (Head::Seq, ".."), (Head::Par, "//")];

/// Calls with the operators between them, and brackets where those are needed.
pub(crate) fn joined(term: &Term, show: &dyn Fn(&Term) -> String) -> String {
    let level = |term: &Term| OPERATORS.iter().position(|own| term.is(own.0));
    let Some(own) = level(term) else { return show(term) };
    let part = |part: &Term| match level(part) {
        Some(inner) if inner < own => format!("( {} )", joined(part, show)),
        _ => joined(part, show),
    };
    term.arguments().iter().map(part).collect::<Vec<_>>().join(&format!(" {} ", OPERATORS[own].1))
}
