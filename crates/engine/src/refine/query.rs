//! Queries in ECDAR's syntax, such as `refinement: A || B <= S`.

use std::sync::Arc;

use tioco_model::{Diagnostic, Source, Span};

const KINDS: [&str; 3] = ["refinement", "consistency", "determinism"];
const MAX_DEPTH: usize = 100;

/// In the order in which Reveaal binds them, tightest first; j-Ecdar has the opposite order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operator {
    Conjunction,
    Composition,
    Quotient,
}

const OPERATORS: [(&str, Operator); 4] = [
    ("&&", Operator::Conjunction),
    ("||", Operator::Composition),
    ("\\\\", Operator::Quotient),
    ("//", Operator::Quotient),
];

#[derive(Clone, Debug)]
pub(super) struct System {
    /// Spelt in one way, so that equal systems have equal names.
    pub name: String,
    pub span: Span,
    /// `None` for a name that the caller resolves. A quotient has two operands.
    pub operator: Option<Operator>,
    pub operands: Vec<System>,
}

#[derive(Clone, Debug)]
pub(super) enum Question {
    Refinement(System, System),
    Consistency(System),
    Determinism(System),
}

/// One query.
#[derive(Clone, Debug)]
pub struct Claim {
    pub span: Span,
    pub(super) question: Question,
}

/// Whether a text starts as these queries do.
pub fn is_claim(text: &str) -> bool {
    let kind = text.split_once(':').map(|(kind, _)| kind.trim());
    kind.is_some_and(|kind| KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind)))
}

/// Reads queries that are separated by `;`.
pub fn read_claims(source: &Arc<Source>) -> Result<Vec<Claim>, Diagnostic> {
    let mut parser = Parser { source, at: 0 };
    let mut claims = vec![parser.claim()?];
    while parser.eat(";") {
        if !parser.rest().is_empty() && !parser.rest().starts_with(';') {
            claims.push(parser.claim()?);
        }
    }
    if parser.rest().is_empty() {
        Ok(claims)
    } else {
        Err(parser.expected("an operator, `;` or the end"))
    }
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.source.text[self.at..].trim_start()
    }

    fn start(&self) -> usize {
        self.source.text.len() - self.rest().len()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.at = self.start() + text.len();
        }
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let span = Span::new(self.source, self.start()..self.start() + 1);
        let error = Diagnostic::error(format!("expected {what}")).at(&span, "");
        match self.rest().starts_with('\\') && !self.rest().starts_with("\\\\") {
            true => error
                .help("the quotient is two backslashes; a shell keeps both within single quotes"),
            false => error,
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let word = &rest[..rest
            .find(|it: char| !it.is_alphanumeric() && !"_.".contains(it))
            .unwrap_or(rest.len())];
        self.at = self.start() + word.len();
        word
    }

    fn claim(&mut self) -> Result<Claim, Diagnostic> {
        let start = self.start();
        let kind = self.word().to_lowercase();
        if !KINDS.contains(&&*kind) {
            let error =
                Diagnostic::error("expected `refinement:`, `consistency:` or `determinism:`");
            return Err(error
                .at(&Span::new(self.source, start..self.at), "")
                .suggest(&kind, KINDS));
        }
        self.expect(":")?;
        let first = self.system(0)?;
        let question = match &*kind {
            "refinement" => {
                self.expect("<=").and_then(|()| Ok(Question::Refinement(first, self.system(0)?)))?
            }
            "consistency" => Question::Consistency(first),
            _ => Question::Determinism(first),
        };
        Ok(Claim { span: Span::new(self.source, start..self.at), question })
    }

    fn system(&mut self, depth: usize) -> Result<System, Diagnostic> {
        let start = self.start();
        let (mut operands, mut operators) = (vec![self.operand(depth)?], Vec::new());
        while let Some(&(_, operator)) = OPERATORS.iter().find(|(text, _)| self.eat(text)) {
            operators.push(operator);
            let chained = if operator == Operator::Quotient { operators.len() } else { 0 };
            operands.push(self.operand(depth + chained)?);
        }
        let span = Span::new(self.source, start..self.at);
        let Some(&operator) = operators.first() else { return Ok(operands.remove(0)) };
        if operators.iter().any(|&other| other != operator) {
            let reading = |reversed| grouped(&operands, &operators, reversed, &span).name;
            return Err(Diagnostic::error("different operators need brackets").at(&span, "").help(
                format!("Reveaal reads `{}`, and j-Ecdar `{}`", reading(false), reading(true)),
            ));
        }
        Ok(System::joined(operator, operands, &span))
    }

    fn operand(&mut self, depth: usize) -> Result<System, Diagnostic> {
        let start = self.start();
        if depth > MAX_DEPTH {
            let message = format!("this exceeds the limit of {MAX_DEPTH} levels of nesting");
            return Err(
                Diagnostic::error(message).at(&Span::new(self.source, start..start + 1), "")
            );
        }
        if self.eat("(") {
            let inner = self.system(depth + 1)?;
            return self.expect(")").map(|()| inner);
        }
        if self.word().is_empty() {
            return Err(self.expected("the name of a component or system"));
        }
        // Arguments are part of the name.
        let mut open = usize::from(self.eat("("));
        while open > 0 {
            self.at += self.source.text[self.at..]
                .find(['(', ')'])
                .unwrap_or(self.source.text.len() - self.at);
            open = if self.eat("(") { open + 1 } else { self.expect(")").map(|()| open - 1)? };
        }
        let span = Span::new(self.source, start..self.at);
        Ok(System { name: span.text().into(), span, operator: None, operands: Vec::new() })
    }
}

impl System {
    fn joined(operator: Operator, mut operands: Vec<Self>, span: &Span) -> Self {
        if operator == Operator::Quotient && operands.len() > 2 {
            let divisor = operands.split_off(operands.len() - 1);
            operands =
                std::iter::once(Self::joined(operator, operands, span)).chain(divisor).collect();
        }
        let spelt = |it: &Self| {
            if it.operator.is_some() { format!("({})", it.name) } else { it.name.clone() }
        };
        let names: Vec<_> = operands.iter().map(spelt).collect();
        let name = names.join(&format!(" {} ", OPERATORS[operator as usize].0));
        Self { name, span: span.clone(), operator: Some(operator), operands }
    }
}

/// A chain of different operators, as one of the two orders of binding groups it.
fn grouped(operands: &[System], operators: &[Operator], reversed: bool, span: &Span) -> System {
    let loosest = if reversed { operators.iter().min() } else { operators.iter().max() };
    let Some(&loosest) = loosest else { return operands[0].clone() };
    let mut start = 0;
    let parts = operators.split(|&operator| operator == loosest).map(|tighter| {
        start += tighter.len() + 1;
        grouped(&operands[start - tighter.len() - 1..start], tighter, reversed, span)
    });
    System::joined(loosest, parts.collect(), span)
}
