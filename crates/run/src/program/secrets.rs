//! Credentials: read from the environment, and kept out of all that a link hands back.

use std::cell::RefCell;
use std::sync::LazyLock;

use hashbrown::{HashMap, HashSet};
use regex::Regex;
use tioco_model::{Message, Nanos, Network, Observed, Record, Symbols, Timing};

use super::framing::hex;
use super::wire::url_encoded;
use crate::{HoldUp, Link, LinkError};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\$(\w+)\}").expect("a valid regex"));

/// Each form in which a secret may come back, with what is shown instead. The longest is first.
#[derive(Default)]
pub(super) struct Secrets(RefCell<Vec<(String, String)>>);

impl Secrets {
    pub fn get(&self, name: &str) -> Result<String, String> {
        let value = std::env::var(name).unwrap_or_default();
        if value.is_empty() {
            return Err(format!("the environment variable `{name}` is not set, or is empty"));
        } else if value.contains(['\r', '\n']) {
            return Err(format!("the environment variable `{name}` has a line break"));
        }
        let json = serde_json::Value::from(&*value).to_string();
        let forms = [
            value.clone(),
            json[1..json.len() - 1].into(),
            url_encoded(&value),
            hex(value.as_bytes()),
            hex::encode(&value),
        ];
        let mut known = self.0.borrow_mut();
        known.extend(forms.map(|form| (form, format!("{{${name}}}"))));
        known.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
        known.dedup();
        Ok(value)
    }

    /// Replaces each `{$NAME}`.
    pub fn fill(&self, text: &str) -> Result<String, String> {
        let (mut filled, mut done) = (String::new(), 0);
        for found in VARIABLE.captures_iter(text) {
            filled += &text[done..found.get_match().start()];
            filled += &self.get(&found[1])?;
            done = found.get_match().end();
        }
        Ok(filled + &text[done..])
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    fn hide_whole(&self, text: &str) -> String {
        let replace = |text: String, (form, shown): &(String, String)| text.replace(form, shown);
        self.0.borrow().iter().fold(text.into(), replace)
    }

    /// Also hides what is left of a secret where an excerpt or a tail has cut it.
    pub fn hide(&self, text: &str) -> String {
        const TELLING: usize = 3;
        let mut text = self.hide_whole(text);
        for (form, shown) in &*self.0.borrow() {
            let cuts = || form.char_indices().map(|(at, _)| form.split_at(at));
            for (start, _) in cuts().rev().filter(|(start, _)| start.len() >= TELLING) {
                text = text.replace(&format!("{start}…"), &format!("{shown}…"));
            }
            let mut ends = cuts().filter(|(_, end)| end.len() >= TELLING);
            if let Some(rest) = ends.find_map(|(_, end)| text.strip_prefix(end)) {
                text = format!("{shown}{rest}");
            }
        }
        text
    }

    fn hide_error(&self, error: LinkError) -> LinkError {
        match error {
            LinkError::Setup(text) => LinkError::Setup(self.hide(&text)),
            LinkError::Limit(text) => LinkError::Limit(self.hide(&text)),
            LinkError::Interrupted => error,
        }
    }
}

/// A link whose records, errors and standard error hold no secret.
pub(super) struct Discreet {
    link: Box<dyn Link>,
    secrets: Secrets,
    /// By action: the slots that hold texts.
    text_slots: Vec<Vec<usize>>,
    /// What the model or the tester has said is no secret, and must compare as it is.
    public: HashSet<i64>,
    /// The true text of each disguised symbol, for when the model sends it back.
    originals: HashMap<i64, String>,
}

impl Discreet {
    pub fn new(link: Box<dyn Link>, secrets: Secrets, network: &Network) -> Self {
        let text_slots = network.actions.iter().map(|action| {
            let slots = action.slots();
            (0..slots.len()).filter(|&at| slots[at].symbol.is_some()).collect()
        });
        let public = network.literals.all().into_iter().collect();
        Self { link, secrets, text_slots: text_slots.collect(), public, originals: HashMap::new() }
    }

    fn disguise(&mut self, output: &mut Message, symbols: &mut Symbols) {
        for &slot in &self.text_slots[output.action] {
            let value = &mut output.values[slot];
            let text = symbols.text(*value).unwrap_or_default().to_string();
            let hidden = self.secrets.hide_whole(&text);
            if hidden != text && !self.public.contains(value) {
                // An opaque value that was JSON may no longer be.
                *value = symbols.intern(hidden.trim_start_matches(Symbols::JSON));
                self.originals.insert(*value, text);
            }
        }
    }

    fn hide(&self, outcome: Result<Record, LinkError>) -> Result<Record, LinkError> {
        let mut record = outcome.map_err(|error| self.secrets.hide_error(error))?;
        if let Observed::Misbehaviour(text) = &mut record.observed {
            *text = self.secrets.hide(text);
        }
        Ok(record)
    }
}

impl Link for Discreet {
    fn start(&mut self) -> Result<Timing, LinkError> {
        self.link.start().map_err(|error| self.secrets.hide_error(error))
    }

    fn now(&self) -> Nanos {
        self.link.now()
    }

    fn send(&mut self, input: &Message, symbols: &Symbols) -> Result<Record, LinkError> {
        let (mut plain, mut own_symbols) = (input.clone(), Symbols::default());
        for &slot in &self.text_slots[input.action] {
            let value = input.values[slot];
            let text = self.originals.get(&value).map(String::as_str).or(symbols.text(value));
            if text.is_some_and(|text| self.secrets.hide_whole(text) != text) {
                self.public.insert(value);
            }
            plain.values[slot] = text.map_or(value, |text| own_symbols.intern(text));
        }
        let sent = self.link.send(&plain, &own_symbols);
        let mut record = self.hide(sent)?;
        if let Observed::Message(message) = &mut record.observed {
            message.clone_from(input);
        }
        Ok(record)
    }

    fn wait(&mut self, until: Nanos, symbols: &mut Symbols) -> Result<Record, LinkError> {
        let waited = self.link.wait(until, symbols);
        let mut record = self.hide(waited)?;
        if let Observed::Message(output) = &mut record.observed {
            self.disguise(output, symbols);
        }
        Ok(record)
    }

    fn silent_for(&mut self) -> Result<Option<Nanos>, LinkError> {
        self.link.silent_for().map_err(|error| self.secrets.hide_error(error))
    }

    fn is_virtual(&self) -> bool {
        self.link.is_virtual()
    }

    fn has_finished(&self) -> bool {
        self.link.has_finished()
    }

    fn hold_ups(&mut self) -> Result<Vec<HoldUp>, LinkError> {
        self.link.hold_ups()
    }

    fn first_input_at(&self) -> Nanos {
        self.link.first_input_at()
    }

    fn error_output(&mut self) -> String {
        let printed = self.link.error_output();
        self.secrets.hide(&printed)
    }
}
