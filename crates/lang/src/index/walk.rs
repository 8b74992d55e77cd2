//! One pass over the typed tree, with the scopes that lowering has.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use logos::Logos;
use tioco_model::Source;

use super::{Index, Mention, Symbol, SymbolKind as Kind};
use crate::SyntaxKind;
use crate::syntax::Parser;
use crate::syntax::ast::{
    self, ActionName, At, Binder, Body, Carried, Declaration, Declared, Edges, Expr, ExprKind, Let,
    Name, Start, Statement, System, SystemKind,
};

type Scope<'a> = HashMap<&'a str, usize>;

#[derive(Default)]
struct Walk<'a> {
    text: &'a str,
    index: Index,
    /// Innermost last.
    scopes: Vec<Scope<'a>>,
    /// Where the construct ends whose names are being bound.
    end: usize,
    states: Scope<'a>,
    actions: Scope<'a>,
    fields: Scope<'a>,
    /// By function or component.
    parameters: HashMap<(usize, &'a str), usize>,
    /// Named arguments, whose callee may be declared further down.
    arguments: Vec<(Option<usize>, &'a Name)>,
}

pub(super) fn index(source: &Arc<Source>) -> Index {
    let mut parser = Parser::new(source);
    let declarations = parser.file();
    let mut walk = Walk { text: &source.text, ..Walk::default() };
    walk.scopes.push(Scope::new());
    walk.announce(&declarations, 0..source.text.len());
    for (at, declaration) in declarations.iter().enumerate() {
        walk.end = declarations.get(at + 1).map_or(source.text.len(), |next| next.name.at.start);
        walk.declaration(declaration);
    }
    for (callee, name) in std::mem::take(&mut walk.arguments) {
        match callee.and_then(|callee| walk.parameters.get(&(callee, name.text.as_str()))) {
            Some(&parameter) => walk.mention(name.at, parameter, false),
            None => _ = walk.shared(name, Kind::Field, false),
        }
    }
    let mut index = Index { has_syntax_errors: !parser.errors.is_empty(), ..walk.index };
    index.mentions.sort_by_key(|mention| mention.at.start);
    index
}

impl<'a> Walk<'a> {
    fn symbol(&mut self, name: &Name, kind: Kind, scope: Range<usize>) -> usize {
        self.index.symbols.push(Symbol { name: name.text.clone(), kind, scope, path: None });
        self.index.symbols.len() - 1
    }

    fn mention(&mut self, at: At, symbol: usize, declares: bool) {
        // The extent of a name in an expression includes the brackets around it.
        let mut tokens = SyntaxKind::lexer(&self.text[at.start..at.end]).spanned();
        let word = tokens.find(|(kind, _)| *kind == Ok(SyntaxKind::Word));
        let at = word.map(|(_, word)| at.start + word.start..at.start + word.end);
        self.index.mentions.extend(at.map(|at| Mention { at, symbol, declares }));
    }

    fn declare(&mut self, name: &'a Name, kind: Kind, scope: Range<usize>) -> usize {
        let innermost = self.scopes.len() - 1;
        let known = self.scopes[innermost].get(name.text.as_str()).filter(|_| kind != Kind::Local);
        let symbol = known.copied().unwrap_or_else(|| self.symbol(name, kind, scope));
        self.scopes[innermost].insert(&name.text, symbol);
        self.mention(name.at, symbol, true);
        symbol
    }

    fn bind(&mut self, name: &'a Name) -> Option<usize> {
        (name.text != "_").then(|| self.declare(name, Kind::Local, name.at.end..self.end))
    }

    /// An action or a field: one symbol for the whole file.
    fn shared(&mut self, name: &'a Name, kind: Kind, declares: bool) -> usize {
        let names = if kind == Kind::Action { &mut self.actions } else { &mut self.fields };
        let next = self.index.symbols.len();
        let symbol = *names.entry(&name.text).or_insert(next);
        if symbol == next {
            self.symbol(name, kind, 0..self.text.len());
        }
        self.mention(name.at, symbol, declares);
        symbol
    }

    fn lookup(&self, name: &str) -> Option<usize> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }

    fn block(&mut self, end: usize, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.end, end);
        self.scopes.push(Scope::new());
        walk(self);
        self.scopes.pop();
        self.end = outer;
    }

    /// Declarations can be used before they come.
    fn announce(&mut self, declarations: &'a [Declaration], scope: Range<usize>) {
        for Declaration { name, kind } in declarations {
            let own = match kind {
                Declared::Constant(..) => Kind::Constant,
                Declared::Alias(_) | Declared::Opaque => Kind::Type,
                Declared::Enum(_) | Declared::Record(_) => Kind::Type,
                Declared::Function(_) => Kind::Function,
                Declared::Variable(..) => Kind::Variable,
                Declared::Clock(_) => Kind::Clock,
                Declared::Import(_) => Kind::Import,
                Declared::Component(..) => Kind::Component,
                Declared::System(_) => Kind::System,
                Declared::Purpose(..) => Kind::Purpose,
            };
            let symbol = self.declare(name, own, scope.clone());
            match kind {
                Declared::Import(path) => self.index.symbols[symbol].path = Some(path.text.clone()),
                Declared::Enum(variants) => variants
                    .iter()
                    .for_each(|it| _ = self.declare(it, Kind::Variant, scope.clone())),
                _ => {}
            }
        }
    }

    fn declaration(&mut self, Declaration { name, kind }: &'a Declaration) {
        match kind {
            Declared::Constant(ty, value) => self.expressions(ty.iter().chain([value])),
            Declared::Variable(ty, Start::Value(value)) => self.expressions([ty, value]),
            Declared::Alias(ty) | Declared::Variable(ty, _) => self.expressions([ty]),
            Declared::Clock(size) => self.expressions(size),
            Declared::Opaque | Declared::Enum(_) | Declared::Import(_) => {}
            Declared::Record(fields) => self.fields(fields),
            Declared::Function(function) => self.block(function.end(), |walk| {
                walk.signature(name, &function.parameters);
                walk.expressions(function.result.iter().chain(&function.body));
            }),
            Declared::Component(parameters, body) => self.block(self.end, |walk| {
                walk.signature(name, parameters);
                walk.body(name, body);
            }),
            Declared::System(system) => self.system(system),
            Declared::Purpose(system, body) => {
                self.system(system);
                self.block(self.end, |walk| walk.body(name, body));
            }
        }
    }

    fn fields(&mut self, fields: &'a [Binder]) {
        for field in fields {
            self.shared(&field.name, Kind::Field, true);
            self.expression(&field.ty);
        }
    }

    fn signature(&mut self, owner: &Name, parameters: &'a [Binder]) {
        let owner = self.lookup(&owner.text);
        for parameter in parameters {
            if let Some((owner, symbol)) = owner.zip(self.binder(parameter)) {
                self.parameters.insert((owner, &parameter.name.text), symbol);
            }
        }
    }

    fn binder(&mut self, binder: &'a Binder) -> Option<usize> {
        self.expression(&binder.ty);
        self.bind(&binder.name)
    }

    fn binding(&mut self, binding: &'a Let) {
        self.expressions(binding.ty.iter().chain([&binding.value]));
        self.bind(&binding.name);
    }

    fn body(&mut self, owner: &Name, body: &'a Body) {
        let scope = owner.at.end..self.end;
        self.announce(&body.declarations, scope.clone());
        body.declarations.iter().for_each(|declaration| self.declaration(declaration));
        self.states.clear();
        for state in &body.states {
            let symbol = self.symbol(&state.name, Kind::State, scope.clone());
            self.states.insert(&state.name.text, symbol);
            self.mention(state.name.at, symbol, true);
        }
        for action in &body.actions {
            self.shared(&action.name, Kind::Action, true);
            self.block(action.name.at.end, |walk| {
                action.index.iter().for_each(|index| walk.action_index(index));
                walk.expressions(action.parameters.iter().map(|parameter| &parameter.ty));
            });
        }
        self.expressions(&body.initially);
        for state in &body.states {
            self.expressions(&state.invariant);
            self.edges(&state.edges);
        }
        self.edges(&body.always);
    }

    fn action_index(&mut self, index: &'a ast::Index) {
        match index {
            ast::Index::Each(binder) => _ = self.binder(binder),
            ast::Index::Any(name) => _ = self.bind(name),
            ast::Index::One(expr) => _ = self.expression(expr),
        }
    }

    fn edges(&mut self, edges: &'a [Edges]) {
        for edges in edges {
            match edges {
                Edges::One(edge) => self.block(edge.at.end, |walk| walk.edge(edge)),
                Edges::Either(edges) => self.edges(edges),
                Edges::For(binder, edges) => self.block(self.end, |walk| {
                    walk.binder(binder);
                    walk.edges(edges);
                }),
            }
        }
    }

    fn edge(&mut self, edge: &'a ast::Edge) {
        if edge.action.text != "tau" {
            self.shared(&edge.action, Kind::Action, false);
        }
        edge.index.iter().for_each(|index| self.action_index(index));
        for value in &edge.values {
            if let Carried::Bound(name) | Carried::Fresh(name) = value {
                self.bind(name);
            }
        }
        for value in &edge.values {
            if let Carried::Value(expr) = value {
                self.expression(expr);
            }
        }
        self.expressions(&edge.guard);
        self.statements(&edge.updates);
        if let Some(target) = &edge.target
            && let Some(&state) = self.states.get(target.text.as_str())
        {
            self.mention(target.at, state, false);
        }
    }

    fn statements(&mut self, statements: &'a [Statement]) {
        self.block(self.end, |walk| {
            for statement in statements {
                match statement {
                    Statement::Assign(target, value) => walk.expressions([target, value]),
                    Statement::Let(binding) => walk.binding(binding),
                    Statement::If(condition, then, otherwise) => {
                        walk.expression(condition);
                        walk.statements(then);
                        walk.statements(otherwise);
                    }
                    Statement::For(binder, body) => walk.block(walk.end, |walk| {
                        walk.binder(binder);
                        walk.statements(body);
                    }),
                }
            }
        });
    }

    fn expressions(&mut self, all: impl IntoIterator<Item = &'a Expr>) {
        all.into_iter().for_each(|expr| _ = self.expression(expr));
    }

    /// Gives the symbol of a plain name.
    fn expression(&mut self, expr: &'a Expr) -> Option<usize> {
        match &expr.kind {
            ExprKind::Name(name) => {
                return self.lookup(name).inspect(|&symbol| self.mention(expr.at, symbol, false));
            }
            ExprKind::Int(_) | ExprKind::Duration(_) | ExprKind::Bool(_) | ExprKind::Text(_) => {}
            ExprKind::Field(owner, name) => self.member(owner, name),
            ExprKind::Index(owner, indices) => {
                self.expressions([&**owner].into_iter().chain(indices))
            }
            ExprKind::Call(callee, arguments) => {
                let callee = self.expression(callee);
                let names = arguments.iter().filter_map(|argument| argument.name.as_ref());
                self.arguments.extend(names.map(|name| (callee, name)));
                self.expressions(arguments.iter().map(|argument| &argument.value));
            }
            ExprKind::List(all) | ExprKind::Logic(_, all) | ExprKind::Compare(all, _) => {
                self.expressions(all)
            }
            ExprKind::Repeat(pair) | ExprKind::Binary(_, pair) => self.expressions(&**pair),
            ExprKind::If(parts) => self.expressions(&**parts),
            ExprKind::Not(inner) | ExprKind::Negate(inner) | ExprKind::Complement(inner) => {
                self.expression(inner);
            }
            ExprKind::Quantified(_, binder, inner) | ExprKind::Sum(binder, inner) => {
                self.block(expr.at.end, |walk| {
                    walk.binder(binder);
                    walk.expression(inner);
                })
            }
            ExprKind::Block(bindings, result) => self.block(expr.at.end, |walk| {
                bindings.iter().for_each(|binding| walk.binding(binding));
                walk.expression(result);
            }),
        }
        None
    }

    fn member(&mut self, owner: &'a Expr, name: &'a Name) {
        match self.expression(owner).map(|symbol| (symbol, self.index.symbols[symbol].kind)) {
            Some((symbol, Kind::Import)) => {
                let at = name.at.start..name.at.end;
                self.index.imported.push(Mention { at, symbol, declares: false });
            }
            Some((_, Kind::Type)) => {
                let all = self.scopes.iter().rev().filter_map(|scope| scope.get(&*name.text));
                let mut declared = all.filter(|&&it| self.index.symbols[it].kind != Kind::Local);
                if let Some(&variant) = declared.next() {
                    self.mention(name.at, variant, false);
                }
            }
            _ => _ = self.shared(name, Kind::Field, false),
        }
    }

    fn system(&mut self, system: &'a System) {
        let (parts, actions): (&[System], &[ActionName]) = match &system.kind {
            SystemKind::Named(expr) => return self.expressions([expr]),
            SystemKind::Replicated(binder, replica) => {
                return self.block(system.at.end, |walk| {
                    walk.binder(binder);
                    walk.system(replica);
                });
            }
            SystemKind::Rename(inner, pairs) => {
                for (old, new) in pairs {
                    self.action_name(old, false);
                    self.action_name(new, true);
                }
                (std::slice::from_ref(inner), &[])
            }
            SystemKind::Timeout(parts, limit) => {
                self.expression(limit);
                (parts, &[])
            }
            SystemKind::Hide(inner, actions) => (std::slice::from_ref(inner), actions),
            SystemKind::Complete(inner) => (std::slice::from_ref(inner), &[]),
            SystemKind::Sequence(parts, actions) | SystemKind::Interrupt(parts, actions) => {
                (parts, actions)
            }
            SystemKind::Parallel(parts)
            | SystemKind::Choice(parts)
            | SystemKind::Mealy(_, parts)
            | SystemKind::Conjunction(parts)
            | SystemKind::Quotient(parts) => (parts, &[]),
        };
        parts.iter().for_each(|part| self.system(part));
        actions.iter().for_each(|action| self.action_name(action, false));
    }

    fn action_name(&mut self, action: &'a ActionName, declares: bool) {
        self.shared(&action.name, Kind::Action, declares);
        self.expressions(&action.index);
    }
}
