//! TRON's timestamp rule: an event happened somewhere within the whole units around its time.

use tioco_model::{Nanos, Observed, Record};

#[derive(Clone, Copy, Debug)]
pub struct Stamps {
    pub unit: Nanos,
    /// The least and the most time that an input is under way.
    pub input: (Nanos, Nanos),
    /// The same for an output.
    pub output: (Nanos, Nanos),
}

impl Stamps {
    pub fn floor(&self, time: Nanos) -> Nanos {
        time.max(0) / self.unit * self.unit
    }

    /// The record to judge, without any further tolerance.
    pub(super) fn widen(&self, record: &Record, is_input: bool, is_virtual: bool) -> Record {
        let heard = self.floor(record.heard - self.output.1);
        let (first, last) = match record.observed {
            Observed::Silence => return Record::at(heard, Observed::Silence),
            _ if is_input => (record.time + self.input.0, record.until + self.input.1),
            _ => (record.heard - self.output.1, record.time - self.output.0),
        };
        let [is_after, is_before] = [first, last].map(|time| time > self.floor(time));
        // A record's interval is open at both ends or at neither.
        let inexact = is_after && is_before;
        let first = self.floor(first) + i64::from(is_after && !inexact);
        let last = self.floor(last) + if is_before { self.unit - 1 } else { 0 };
        let record = Record { inexact, until: last, ..record.clone() };
        if !is_input {
            return Record { heard: first, time: last, ..record };
        }
        // An input that is sent after the last look may cross an output; otherwise order is kept.
        let may_cross = !is_virtual || self.input.1 + self.output.1 > 0;
        Record {
            time: first,
            heard: if may_cross { heard.min(first - 1) } else { first },
            ..record
        }
    }
}
