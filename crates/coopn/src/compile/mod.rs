//! From modules to sorts, equations, nets and intentions.

mod classes;
mod contexts;
mod declarations;
mod intentions;
mod interface;

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
pub use interface::Interface;
use tioco_model::{Diagnostic, Source};

use crate::intentions::Intention;
use crate::net::Class;
use crate::syntax::{
    Grammar, MAX_TOKENS, Module, ModuleKind, Notation, Section, Statement, Token, modules, split,
    too_many_tokens,
};
use crate::{Signature, SortId, Term};

const MAX_MODULE_NESTING: usize = 100;
/// Of modules, of sorts, of operations and ports, and of objects.
const MAX_DECLARED: usize = 10_000;
/// In the order of the library.
const BOOLEANS: usize = 0;
const PRIMITIVES: usize = 3;

static LIBRARY: LazyLock<Arc<Source>> =
    LazyLock::new(|| Source::new("the library", include_str!("library.coopn")));

type Compiled<T> = Result<T, Diagnostic>;

/// Finds the file that a module of this name is in, given the file that asks for it.
pub type Importer<'a> = &'a mut dyn FnMut(&str, &Source) -> Result<Option<Arc<Source>>, Diagnostic>;

/// Modules that have been checked.
pub struct Specification {
    signature: Signature,
    units: Vec<Unit>,
    classes: Vec<Class>,
    intentions: Vec<Intention>,
    /// How many axioms the classes have.
    axioms: u32,
    /// The unit that stands for every focus, if that is no context.
    interface: Option<usize>,
    pub warnings: Vec<Diagnostic>,
}

/// A module with all that it inherits, and what it declares.
struct Unit {
    module: Module,
    /// Itself, and all that it uses directly or not.
    visible: Vec<usize>,
    sorts: Vec<(String, SortId)>,
    notations: Vec<Notation>,
    methods: Vec<Notation>,
    gates: Vec<Notation>,
    /// A class's places, or a set's intentions.
    others: Vec<Notation>,
    variables: Vec<(Token, SortId)>,
    focus: Option<usize>,
}

struct Loader<'a> {
    importer: Importer<'a>,
    /// Read, and not yet compiled.
    waiting: Vec<Module>,
    /// Being compiled.
    open: Vec<String>,
    /// Read or inherited so far.
    tokens: usize,
}

impl Specification {
    /// With an `interface`, every set of intentions is about that and not about a context.
    pub fn read(
        sources: &[Arc<Source>],
        interface: Option<&mut Interface>,
        importer: Importer,
    ) -> Compiled<Self> {
        let mut specification = Self {
            signature: Signature::default(),
            units: Vec::new(),
            classes: Vec::new(),
            intentions: Vec::new(),
            axioms: 0,
            interface: None,
            warnings: Vec::new(),
        };
        let mut loader = Loader { importer, waiting: Vec::new(), open: Vec::new(), tokens: 0 };
        for module in modules(&LIBRARY)? {
            specification.compile(module, &mut loader)?;
        }
        interface.map(|interface| specification.declare_interface(interface)).transpose()?;
        sources.iter().try_for_each(|source| loader.add(source, &specification))?;
        while !loader.waiting.is_empty() {
            let module = loader.waiting.remove(0);
            specification.compile(module, &mut loader)?;
        }
        Ok(specification)
    }

    /// Whether the sources held no module.
    pub fn is_empty(&self) -> bool {
        self.units.iter().all(Unit::is_built_in)
    }

    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The user's module of this name, or else the library's.
    fn unit(&mut self, name: &Token, loader: &mut Loader) -> Compiled<usize> {
        if loader.open.contains(&name.text) {
            return Err(name.error(format!(
                "`{}` depends on itself, through `{}`",
                name.text,
                loader.open.join("`, `")
            )));
        }
        if let Some(known) = self
            .units
            .iter()
            .position(|unit| unit.module.name.is(&name.text) && !unit.is_built_in())
        {
            return Ok(known);
        }
        let is_waiting =
            |loader: &Loader| loader.waiting.iter().position(|own| own.name.is(&name.text));
        if is_waiting(loader).is_none() {
            let wanted = match &*name.text {
                "Char" | "MyChar" | "Chars" => "Characters",
                other => other,
            };
            let is_meant = |unit: &Unit| {
                unit.is_built_in()
                    && [wanted, &format!("{wanted}s")].contains(&&*unit.module.name.text)
            };
            if let Some(known) = self.units.iter().position(is_meant) {
                return Ok(known);
            }
            (loader.importer)(&name.text, &name.span.source)?
                .map(|source| loader.add(&source, self))
                .transpose()?;
        }
        let Some(waiting) = is_waiting(loader) else {
            let known = self
                .units
                .iter()
                .map(|unit| &unit.module)
                .chain(&loader.waiting)
                .map(|own| own.name.text.as_str());
            return Err(name
                .error(format!("there is no module `{}`", name.text))
                .suggest(&name.text, known));
        };
        let module = loader.waiting.remove(waiting);
        self.compile(module, loader)
    }

    fn compile(&mut self, mut module: Module, loader: &mut Loader) -> Compiled<usize> {
        if loader.open.len() == MAX_MODULE_NESTING {
            return Err(module.name.error(format!(
                "modules depend on each other more than {MAX_MODULE_NESTING} deep"
            )));
        }
        loader.open.push(module.name.text.clone());
        self.inherit(&mut module, loader)?;
        let mut used = Vec::from_iter((!self.units.is_empty()).then_some(BOOLEANS));
        for statement in &module.statements {
            let names = match statement.section {
                Section::Use => names(&statement.tokens)?,
                Section::Contexts | Section::External => {
                    vec![&statement.tokens[statement.tokens.len() - 1]]
                }
                _ => continue,
            };
            let names = match (statement.section, statement.tokens.iter().any(|own| own.is(":"))) {
                (Section::Contexts, false) => self::names(&statement.tokens)?,
                _ => names,
            };
            for name in names {
                used.push(self.unit(name, loader)?);
            }
        }
        let focus = module.focus.as_ref().map(|name| self.focus(name, loader)).transpose()?;
        used.extend(focus.into_iter().flat_map(|focus| [focus, PRIMITIVES]));
        loader.open.pop();

        let index = self.units.len();
        let (others, mut seen) =
            (used.iter().flat_map(|&unit| &self.units[unit].visible), HashSet::default());
        let visible =
            [index].into_iter().chain(others.copied().filter(|&own| seen.insert(own))).collect();
        let kind = module.kind;
        self.units.push(Unit { focus, ..Unit::new(module, visible) });
        self.declare(index)?;
        match kind {
            ModuleKind::Adt => self.equations(index)?,
            ModuleKind::Class => self.class(index)?,
            ModuleKind::Context => self.check_context(index)?,
            ModuleKind::Intentions => self.intention_set(index)?,
        }
        Ok(index)
    }

    fn focus(&mut self, name: &Token, loader: &mut Loader) -> Compiled<usize> {
        let unit = self.interface.map_or_else(|| self.unit(name, loader), Ok)?;
        match self.units[unit].module.kind {
            ModuleKind::Context => Ok(unit),
            _ => Err(name.error(format!("the focus `{}` is not a context", name.text))),
        }
    }

    /// Puts a renamed copy of each inherited module before the module's own statements.
    fn inherit(&mut self, module: &mut Module, loader: &mut Loader) -> Compiled<()> {
        let mut copied: Vec<Statement> = Vec::new();
        for statement in module.section(Section::Inherit) {
            for name in names(&statement.tokens)? {
                let parent = self.unit(name, loader)?;
                if self.units[parent].module.kind != module.kind {
                    return Err(name.error("a module inherits only from modules of its own kind"));
                }
                loader.count(&self.units[parent].module, name)?;
                copied.extend(self.units[parent].module.statements.iter().cloned());
            }
        }
        let mut renamings = Vec::new();
        for pair in module.section(Section::Rename).flat_map(|own| split(&own.tokens, ",")) {
            let words: Vec<_> = pair.iter().filter(|own| !own.is("_")).collect();
            let [old, _, new] = words[..] else {
                return Err(pair[0].error("expected `old -> new`"));
            };
            if !words[1].is("->")
                || !copied.iter().flat_map(|own| &own.tokens).any(|own| own.is(&old.text))
            {
                return Err(old.error(format!(
                    "nothing inherited is called `{}`, or `->` is missing",
                    old.text
                )));
            }
            renamings.push((old.text.clone(), new.clone()));
        }
        for token in copied.iter_mut().flat_map(|own| &mut own.tokens) {
            if let Some((_, new)) = renamings.iter().find(|own| token.is(&own.0)) {
                (token.text, token.lexeme) = (new.text.clone(), new.lexeme);
            }
        }
        module.statements.retain(|own| !matches!(own.section, Section::Inherit | Section::Rename));
        module.statements.splice(..0, copied);
        Ok(())
    }

    /// What a statement of a unit can see, and the variables among that. `first` come before those.
    fn grammar(
        &self,
        index: usize,
        tokens: &[Token],
        first: &[(Token, SortId)],
    ) -> (Grammar<'_>, Vec<(Token, SortId)>) {
        let unit = &self.units[index];
        let visible = || unit.visible.iter().map(|&own| (own == index, &self.units[own]));
        let is_used = |own: &&(Token, SortId)| {
            tokens.iter().any(|token| token.is(&own.0.text))
                && first.iter().all(|other| other.0.text != own.0.text)
        };
        let variables: Vec<_> =
            first.iter().chain(unit.variables.iter().filter(is_used)).cloned().collect();
        let focus = unit.focus.map(|own| &self.units[own]);
        let grammar = Grammar {
            signature: &self.signature,
            sorts: visible().flat_map(|(_, own)| &own.sorts).map(|own| own.1).collect(),
            notations: visible()
                .flat_map(|(is_own, own)| {
                    own.notations.iter().filter(move |own| is_own || own.is_public)
                })
                .collect(),
            names: (0..)
                .zip(&variables)
                .map(|(at, (name, sort))| (name.text.clone(), Term::Var(at), *sort))
                .collect(),
            focus: focus.map(|own| [public(&own.methods), public(&own.gates)]),
        };
        (grammar, variables)
    }
}

impl Loader<'_> {
    fn count(&mut self, module: &Module, place: &Token) -> Compiled<()> {
        self.tokens += module.statements.iter().map(|own| own.tokens.len()).sum::<usize>();
        if self.tokens > MAX_TOKENS { Err(place.error(too_many_tokens())) } else { Ok(()) }
    }

    fn add(&mut self, source: &Arc<Source>, specification: &Specification) -> Compiled<()> {
        for module in modules(source)? {
            has_room(specification.units.len() + self.waiting.len(), "modules", &module.name)?;
            self.count(&module, &module.name)?;
            let compiled =
                specification.units.iter().filter(|own| !own.is_built_in()).map(|own| &own.module);
            if let Some(other) =
                compiled.chain(&self.waiting).find(|own| own.name.is(&module.name.text))
            {
                let error = module
                    .name
                    .error(format!("there are two modules called `{}`", other.name.text));
                return Err(error.at(&other.name.span, "the other one"));
            }
            self.waiting.push(module);
        }
        Ok(())
    }
}

impl Unit {
    fn new(module: Module, visible: Vec<usize>) -> Self {
        let (notations, methods, gates, others) = Default::default();
        Self {
            module,
            visible,
            sorts: vec![],
            notations,
            methods,
            gates,
            others,
            variables: vec![],
            focus: None,
        }
    }

    fn is_built_in(&self) -> bool {
        is_from_library(&self.module.name)
    }
}

/// Whether `name` can be declared after `count` others.
fn has_room(count: usize, what: &str, name: &Token) -> Compiled<()> {
    if count < MAX_DECLARED {
        return Ok(());
    }
    Err(name.error(format!("there are more than {MAX_DECLARED} {what}, the limit")))
}

fn is_from_library(token: &Token) -> bool {
    Arc::ptr_eq(&token.span.source, &LIBRARY)
}

fn public(notations: &[Notation]) -> Vec<&Notation> {
    notations.iter().filter(|own| own.is_public).collect()
}

/// Single words, with commas between them.
fn names(tokens: &[Token]) -> Compiled<Vec<&Token>> {
    match split(tokens, ",").find_map(|list| list.get(1)) {
        Some(second) => Err(second.error("expected `,` or `;` before this")),
        None => Ok(split(tokens, ",").flatten().collect()),
    }
}
