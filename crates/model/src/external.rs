//! Functions that a model declares and something outside it computes: `extern fn`.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;

use crate::{Action, Slot, Symbols, Type, Values};

const MAX_REMEMBERED: usize = 1 << 16;

static PROVIDER: OnceLock<Box<dyn Provider>> = OnceLock::new();

/// Computes every `extern fn` in this process. The same call must always give the same result.
pub trait Provider: Send + Sync {
    /// `line` is the function's name and arguments, as an action is written on a line.
    fn call(&self, line: &str, result: &Type, symbols: &mut Symbols) -> Result<Values, String>;
}

/// The first provider stays, so that no result changes during a run.
pub fn provide(provider: impl Provider + 'static) {
    _ = PROVIDER.set(Box::new(provider));
}

#[derive(Debug)]
pub struct External {
    /// Its name and parameters.
    head: Action,
    slots: Vec<Slot>,
    result: Type,
    answers: Mutex<HashMap<Values, Values>>,
}

/// By its declaration, which says nothing of what it computes.
impl Hash for External {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.head, &self.result).hash(state);
    }
}

impl External {
    pub fn new(head: Action, result: Type) -> Self {
        Self { slots: head.slots(), head, result, answers: Mutex::default() }
    }

    pub fn name(&self) -> &str {
        &self.head.name
    }

    pub fn result(&self) -> &Type {
        &self.result
    }

    pub(crate) fn has_texts(&self) -> bool {
        self.slots.iter().chain(&self.result.slots()).any(|slot| slot.symbol.is_some())
    }

    /// The first argument chooses a slot of the result; the others are the parameters' slots.
    pub fn call(&self, arguments: &[i64]) -> Result<i64, String> {
        let (slot, arguments, name) = (arguments[0] as usize, &arguments[1..], self.name());
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers.get(arguments) {
            return Ok(answer[slot]);
        } else if !self.slots.iter().zip(arguments).all(|(own, it)| (own.lo..=own.hi).contains(it))
        {
            return Err(format!("an argument of `{name}` is outside its type"));
        }
        let provider = PROVIDER.get().ok_or_else(|| {
            format!("`{name}` is extern: name its program with `--extern`, or in the project file")
        })?;
        let mut symbols = Symbols::default();
        let line = self.head.to_line(arguments, &symbols);
        let answer = provider.call(&line, &self.result, &mut symbols)?;
        if answers.len() == MAX_REMEMBERED {
            answers.clear();
        }
        Ok(answers.entry(arguments.into()).or_insert(answer)[slot])
    }
}
