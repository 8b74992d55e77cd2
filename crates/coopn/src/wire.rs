//! Calls and values as they are written on a line.

use serde_json::Value;

use crate::print::{OPERATORS, joined};
use crate::signature::Part;
use crate::{Head, Kind, Object, OpId, Signature, SortId, Term};

const MAX_BRACKETS: usize = 64;
const MAX_CALLS: usize = 1000;

/// The methods or the gates of a context.
#[derive(Clone, Copy)]
pub struct Wire<'a> {
    pub(crate) signature: &'a Signature,
    pub(crate) ports: &'a [OpId],
    /// `method` or `gate`.
    pub(crate) what: &'static str,
}

impl Wire<'_> {
    /// The answer to a stimulus that is taken without a call of any gate.
    pub const NULL: &'static str = "@null";
    /// The answer to a stimulus that is not taken.
    pub const REFUSED: &'static str = "@refused";

    /// Each with its name on a line.
    pub fn ports(&self) -> impl Iterator<Item = (String, OpId)> {
        self.ports.iter().map(|&op| (self.name(op, self.ports), op))
    }

    /// The first word, or all of them if one of the `others` starts alike.
    fn name(&self, op: OpId, others: &[OpId]) -> String {
        let own = self.signature.op(op);
        match others.iter().any(|&other| other != op && self.signature.op(other).name == own.name) {
            true => own.parts.iter().filter_map(Part::word).collect::<Vec<_>>().join("_"),
            false => own.name.clone(),
        }
    }

    fn generator_name(&self, op: OpId) -> String {
        self.name(op, &self.signature.sort(self.signature.op(op).result).generators)
    }

    pub fn write(&self, calls: &Term) -> String {
        joined(calls, &|call| {
            let Some(Head::Port(op)) = call.head() else { return Self::NULL.into() };
            let word = |value: &Term| match (value, self.json(value)) {
                (Term::App(_) | Term::Object(_), Value::String(bare)) if is_bare(&bare) => bare,
                (_, json) => json.to_string(),
            };
            let words =
                [self.name(op, self.ports)].into_iter().chain(call.arguments().iter().map(word));
            words.collect::<Vec<_>>().join(" ")
        })
    }

    /// Each call in the order written: its name, and its values as JSON.
    pub fn json_calls(&self, calls: &Term) -> Vec<(String, Vec<String>)> {
        let parts = calls.arguments().iter();
        let Some(Head::Port(op)) = calls.head() else {
            return parts.flat_map(|part| self.json_calls(part)).collect();
        };
        vec![(self.name(op, self.ports), parts.map(|own| self.json(own).to_string()).collect())]
    }

    fn json(&self, value: &Term) -> Value {
        match (value, value.head()) {
            (Term::Bool(truth), _) => (*truth).into(),
            (Term::Int(number), _) => (*number).into(),
            (Term::Text(text), _) => text.as_str().into(),
            (Term::Object(object), _) => self.signature.object_name(*object).into(),
            (_, Some(Head::Generator(op))) => {
                let name = self.generator_name(op);
                if value.arguments().is_empty() {
                    let number = name.parse::<u64>().ok().filter(|own| own.to_string() == name);
                    return number.map_or(name.into(), Value::from);
                }
                [name.into()]
                    .into_iter()
                    .chain(value.arguments().iter().map(|own| self.json(own)))
                    .collect()
            }
            _ => Value::Null,
        }
    }

    /// Calls joined by operators.
    pub fn read(&self, line: &str) -> Result<Term, String> {
        let words = words(line)?;
        if words.iter().filter(|own| OPERATORS.iter().any(|(_, word)| own.is(word))).count()
            >= MAX_CALLS
        {
            return Err(format!("there are more than {MAX_CALLS} calls"));
        }
        let mut rest = &words[..];
        let calls = self.level(&mut rest, 0)?;
        if rest.is_empty() {
            Ok(calls)
        } else {
            Err("a bracket is closed that was not opened".into())
        }
    }

    fn level(&self, rest: &mut &[Word], depth: usize) -> Result<Term, String> {
        let mut parts = Vec::new();
        let (head, operator) = OPERATORS[depth % 3];
        loop {
            parts.push(match head {
                Head::Par if take(rest, "(") => {
                    if depth > 3 * MAX_BRACKETS {
                        return Err(format!("brackets nest deeper than {MAX_BRACKETS}"));
                    }
                    let inner = self.level(rest, depth + 1)?;
                    take(rest, ")").then_some(inner).ok_or("a bracket is not closed")?
                }
                Head::Par if take(rest, Self::NULL) => Term::null(),
                Head::Par => {
                    let ends =
                        |own: &Word| own.is(")") || OPERATORS.iter().any(|(_, word)| own.is(word));
                    let (call, after) =
                        rest.split_at(rest.iter().position(ends).unwrap_or(rest.len()));
                    *rest = after;
                    let (name, values) = call.split_first().ok_or("a call is missing")?;
                    let values: Vec<_> = values.iter().map(|own| own.value.clone()).collect();
                    self.call(name.text, &values)?
                }
                _ => self.level(rest, depth + 1)?,
            });
            if !take(rest, operator) {
                return Ok(Term::join(head, parts));
            }
        }
    }

    pub fn read_stimulus(&self, line: &str) -> Result<Term, String> {
        let calls = self.read(line)?;
        let is_plain = !calls.is(Head::Null)
            && calls.parts(Head::Par).iter().all(|own| matches!(own.head(), Some(Head::Port(_))));
        if is_plain {
            Ok(calls)
        } else {
            Err("a stimulus is one call, or calls joined by `//`".into())
        }
    }

    /// `values` is a JSON array.
    pub fn call_of_json(&self, name: &str, values: &str) -> Result<Term, String> {
        self.call(name, &serde_json::from_str::<Vec<_>>(values).map_err(|error| error.to_string())?)
    }

    fn call(&self, name: &str, values: &[Value]) -> Result<Term, String> {
        let named: Vec<_> = self.ports().filter(|own| own.0 == name).map(|own| own.1).collect();
        let Some(&first) = named.first() else {
            let known: Vec<_> = self.ports().map(|own| own.0).collect();
            let closest = tioco_model::closest_name(name, known.iter().map(String::as_str));
            let hint = closest.map(|own| format!(" (did you mean `{own}`?)")).unwrap_or_default();
            return Err(format!("`{name:.60}` is not a {}{hint}", self.what));
        };
        named.iter().find_map(|&op| self.applied(Head::Port(op), op, values)).ok_or_else(|| {
            let sorts = self.signature.op(first).parameters.iter();
            let sorts: Vec<_> =
                sorts.map(|&sort| self.signature.sort(sort).name.as_str()).collect();
            match sorts.is_empty() {
                true => format!("`{name}` takes no values"),
                false => format!("`{name}` takes values of the sorts `{}`", sorts.join(" ")),
            }
        })
    }

    fn applied(&self, head: Head, op: OpId, values: &[Value]) -> Option<Term> {
        let sorts =
            Some(&self.signature.op(op).parameters).filter(|own| own.len() == values.len())?;
        let arguments = sorts.iter().zip(values).map(|(&sort, value)| self.value(sort, value));
        Some(Term::app(head, arguments.collect::<Option<Vec<_>>>()?))
    }

    fn value(&self, sort: SortId, value: &Value) -> Option<Term> {
        let name = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let of_sort = |sort: SortId| match self.signature.kind(sort) {
            Kind::Truth => value.as_bool().map(Term::Bool),
            Kind::Natural | Kind::Duration => value.as_i64().filter(|own| *own >= 0).map(Term::Int),
            Kind::Integer => value.as_i64().map(Term::Int),
            Kind::Text => value.as_str().map(|text| Term::Text(text.to_string().into())),
            Kind::Object => {
                let (name, prefix) = (name(value), format!("{}#", self.signature.sort(sort).name));
                let declared =
                    self.signature.objects.iter().find(|own| own.0 == name && own.1.class == sort);
                let serial = || name.strip_prefix(&prefix)?.parse::<u32>().ok()?.checked_sub(1);
                declared
                    .map(|own| own.1.serial)
                    .or_else(serial)
                    .map(|serial| Term::Object(Object { class: sort, serial }))
            }
            _ => {
                let (first, rest) =
                    value.as_array().map_or(Some((value, &[][..])), |own| own.split_first())?;
                let generators = self.signature.sort(sort).generators.iter();
                let wanted = name(first);
                let mut named = generators.filter(|&&op| self.generator_name(op) == wanted);
                named.find_map(|&op| self.applied(Head::Generator(op), op, rest))
            }
        };
        self.signature.below(sort).into_iter().find_map(of_sort)
    }
}

fn is_bare(word: &str) -> bool {
    !word.starts_with(['"', '[', '{', '(', ')']) && OPERATORS.iter().all(|own| own.1 != word)
}

struct Word<'a> {
    text: &'a str,
    value: Value,
}

impl Word<'_> {
    fn is(&self, text: &str) -> bool {
        self.text == text
    }
}

fn take(rest: &mut &[Word], text: &str) -> bool {
    let is_next = rest.first().is_some_and(|word| word.is(text));
    *rest = &rest[usize::from(is_next)..];
    is_next
}

/// Splits at spaces and around brackets, except within JSON.
fn words(line: &str) -> Result<Vec<Word<'_>>, String> {
    let (mut words, mut rest) = (Vec::new(), line.trim());
    while !rest.is_empty() {
        let length = if rest.starts_with(['"', '[', '{']) {
            let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            stream.next().and_then(Result::ok).ok_or("a value is not valid JSON")?;
            stream.byte_offset()
        } else if rest.starts_with("(+)") {
            3
        } else {
            rest.find(|own: char| own.is_whitespace() || "()".contains(own))
                .unwrap_or(rest.len())
                .max(1)
        };
        let text = &rest[..length];
        words
            .push(Word { text, value: serde_json::from_str(text).unwrap_or_else(|_| text.into()) });
        rest = rest[length..].trim_start();
    }
    Ok(words)
}
