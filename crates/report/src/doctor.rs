//! What `doctor` has found.

use tioco_model::time::{MICROSECOND, format_duration};
use tioco_model::{Nanos, Network, Tolerance, Verdict};
use tioco_run::doctor::{Blurred, Kind, RoundTrips, Spread};

use crate::json::seconds;
use crate::{Object, Report, headline, plural};

const BOUNDS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Checkup {
    text: String,
    json: Object,
    doubts: Vec<String>,
}

impl Checkup {
    pub fn host(&mut self, jitter: Spread) {
        self.spread("host", "sleeps end late by", jitter);
    }

    pub fn link(&mut self, network: &Network, trips: Option<&RoundTrips>) {
        let Some(trips) = trips else {
            let advice = "try a longer `--duration`, or see what `tioco test` says";
            self.doubts.push(format!("too few inputs were answered to measure the link: {advice}"));
            return;
        };
        let [input, output] = [trips.input, trips.output].map(|id| &network.actions[id].name);
        self.spread("link", &format!("from `{input}` to `{output}` takes"), trips.spread);
    }

    fn spread(&mut self, key: &str, what: &str, spread: Spread) {
        let Spread { count, median, high, worst } = spread;
        let [a, b, c] =
            [median, high, worst].map(|time| format_duration(time / MICROSECOND * MICROSECOND));
        self.text += &format!(
            "{key}:    {what} {a} at the median, {b} at 99%, {c} at worst ({})\n",
            plural(count, "sample")
        );
        let named = [("median", median), ("p99", high), ("max", worst)];
        self.json.set(key, times(&named).with("samples", count));
    }

    /// Gives the tolerance that a test here would have to use.
    pub fn latency(&mut self, set: Tolerance, needed: Nanos) -> Tolerance {
        let [is, needs] = [set.latency, needed].map(format_duration);
        self.text += &format!("latency: {needs} is needed, and {is} is set\n");
        self.json.set("latency", times(&[("needed", needed), ("set", set.latency)]));
        if needed > set.latency {
            self.doubts.push(format!("a correct program may seem late: use `--latency {needs}`"));
        }
        Tolerance { latency: set.latency.max(needed), ..set }
    }

    pub fn bounds(&mut self, blurred: &[Blurred]) {
        let mut listed = Vec::new();
        for Blurred { kind, size, blur, span } in blurred {
            let (name, effect) = match kind {
                Kind::Deadline => ("deadline", "a program may be late by"),
                Kind::Delay => ("delay", "a program may be early by"),
                Kind::Window => ("window", "a program may miss it by"),
                Kind::InputWindow => ("input window", "aiming at it needs"),
            };
            if listed.len() < BOUNDS_SHOWN {
                let [size, blur] = [*size, *blur].map(format_duration);
                self.text +=
                    &format!("  {span}: the {name} of {size} is too tight: {effect} {blur}\n");
            }
            let named = times(&[("size", *size), ("blur", *blur)]);
            listed.push(Object::of_span(span).with("kind", name).with_missing(&named));
        }
        if let Some(more @ 1..) = blurred.len().checked_sub(BOUNDS_SHOWN) {
            self.text += &format!("  … and {more} more, which `--json` lists\n");
        }
        if !blurred.is_empty() {
            self.doubts.push(format!(
                "{} cannot be judged here: lower `--latency` if the link allows, or use virtual time",
                plural(blurred.len(), "bound")
            ));
        }
        self.json.set("too_tight", listed);
    }

    pub fn into_report(self) -> Report {
        let reason = (!self.doubts.is_empty()).then(|| self.doubts.join("; "));
        let verdict = if reason.is_some() { Verdict::Inconclusive } else { Verdict::Pass };
        let summary = headline(verdict, reason.as_deref().unwrap_or("timing can be judged here"));
        let report = Report::new(verdict, summary + &self.text);
        Report { json: report.json.with("reason", reason).with_missing(&self.json), ..report }
    }
}

fn times(named: &[(&str, Nanos)]) -> Object {
    let add = |object: Object, &(key, time): &(&str, Nanos)| object.with(key, seconds(time));
    named.iter().fold(Object::default(), add)
}
