//! Terms in the notation that they are read in.

use tioco_model::time::format_duration;

use crate::signature::Part;
use crate::{Head, Kind, Object, OpId, Signature, SortId, Term};

impl Signature {
    pub fn show(&self, term: &Term) -> String {
        let each = || term.arguments().iter().map(|own| self.show(own));
        let head = match term {
            Term::Bool(truth) => return truth.to_string(),
            Term::Int(number) => return number.to_string(),
            Term::Text(text) => return serde_json::Value::from(&***text).to_string(),
            Term::Object(object) => return self.object_name(*object),
            Term::Var(_) => return "_".into(),
            Term::App(_) => term.head().expect("an application has a head"),
        };
        match (head, term.arguments()) {
            (Head::Generator(op) | Head::Operation(op) | Head::Port(op), arguments) => {
                self.show_call(op, arguments)
            }
            (Head::Null, _) => "null".into(),
            (Head::Par | Head::Seq | Head::Alt, _) => joined(term, &|call| self.show(call)),
            (Head::Event, [stimulus, observation, after, within]) => {
                let time = |word: &str, time: &Term| match time {
                    Term::Int(nanos) => format!(" {word} {}", format_duration(*nanos)),
                    _ => String::new(),
                };
                let (stimulus, observation) = (self.show(stimulus), self.show(observation));
                format!(
                    "{{{stimulus}{} with {observation}{}}}",
                    time("after", after),
                    time("within", within)
                )
            }
            (Head::True, _) => "T".into(),
            (Head::Then, _) => each().collect::<Vec<_>>().join(" "),
            (Head::Neg, [inner]) => format!("not({})", self.show(inner)),
            (Head::Both, _) => format!("({})", each().collect::<Vec<_>>().join(" and ")),
            _ => format!("{head:?}({})", each().collect::<Vec<_>>().join(", ")),
        }
    }

    /// As in `HML({insertCoin with null} T), true`.
    pub fn show_test(&self, formula: &Term, holds: bool) -> String {
        format!("HML({}), {holds}", self.show(formula))
    }

    fn show_call(&self, op: OpId, arguments: &[Term]) -> String {
        let op = self.op(op);
        let show = |(term, sort): (&Term, &SortId)| match (term, self.kind(*sort)) {
            (Term::Int(nanos), Kind::Duration) => format_duration(*nanos),
            _ => self.show(term),
        };
        let mut shown = arguments.iter().zip(&op.parameters).map(show);
        if op.parts[0] != Part::Hole && op.parts[1..].iter().all(|part| *part == Part::Hole) {
            let list = shown.collect::<Vec<_>>().join(", ");
            return if arguments.is_empty() {
                op.name.clone()
            } else {
                format!("{}({list})", op.name)
            };
        }
        let piece = |part: &Part| match part {
            Part::Word(word) => word.clone(),
            Part::Hole => {
                let text = shown.next().unwrap_or_default();
                if text.contains(' ') { format!("({text})") } else { text }
            }
        };
        op.parts.iter().map(piece).collect::<Vec<_>>().join(" ")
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
