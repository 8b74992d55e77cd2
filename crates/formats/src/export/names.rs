//! Identifiers that are safe in a target, and distinct.

use hashbrown::HashMap;

use super::Target;

const UPPAAL: &str = "after_update and assert assign before_update bool branchpoint break broadcast \
    case chan clock commit const continue deadlock default do double dynamic else enum exists exit \
    false for forall foreach gantt guard hybrid if imply import init int IO meta not numOf or \
    priority probability process progress return scalar select spawn state string struct sum switch \
    sync system trans true typedef urgent void while xor abs int8_t uint8_t int16_t uint16_t int32_t \
    INT8_MIN INT8_MAX UINT8_MAX INT16_MIN INT16_MAX UINT16_MAX INT32_MIN INT32_MAX";
const TCHECKER: &str =
    "clock do edge else end event if int local location nop process sync system then while";

/// Each name that is taken, with the last number that was tried after it.
#[derive(Clone)]
pub struct Names(HashMap<String, usize>);

impl Names {
    pub fn new(target: Target) -> Self {
        let keywords = match target {
            Target::Uppaal => format!("{UPPAAL} {}", crate::clike::FLOATING_POINT),
            Target::TChecker => TCHECKER.into(),
        };
        Self(keywords.split(' ').map(|keyword| (keyword.into(), 1)).collect())
    }

    /// Keeps a name of an inner scope from being given out here.
    pub fn avoid(&mut self, name: &str) {
        self.0.entry_ref(name).or_insert(1);
    }

    /// A new name as close to `wanted` as can be: `P(1).x` becomes `P_1_x`.
    pub fn claim(&mut self, wanted: &str) -> String {
        let words = wanted.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            stem.insert(0, 'n');
        }
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry_ref(&stem).or_insert(1);
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
