//! A second look at a failure on the wall clock: the host may have held the program up.

use tioco_model::time::SECOND;
use tioco_model::{Direction, Nanos, Network, Observed, Record, Trace};

use crate::episode::{End, Episode};
use crate::{Finding, HoldUp, LinkError};

/// The longest that a program is given at a time to catch up.
const MAX_GRACE: Nanos = SECOND;
const MAX_GRACES: usize = 3;

impl Episode<'_> {
    /// A failure stands only if it also does with intervals that are wider by the hold-ups.
    pub fn reconsider(&mut self, end: End) -> End {
        if !matches!(&end, End::Found(finding) if finding.is_failure()) {
            return end;
        }
        let (mut trace, start_up) = (self.trace.clone(), self.link.first_input_at());
        let hold_ups = match self.let_catch_up(&mut trace.records) {
            Ok(hold_ups) => hold_ups,
            Err(error) => return error.into(),
        };
        widen(&mut trace, &hold_ups, self.judge.network());
        if !hold_ups.is_empty() && !self.fails(&trace) {
            self.trace = trace;
            return End::HeldUp(longest(&hold_ups));
        }
        // A failure before the first input owes nothing to the wait for a slow start-up.
        let has_input = || trace.records.iter().any(|own| is_input(own, self.judge.network()));
        if start_up > trace.timing.start.1 && has_input() {
            trace.timing.start.1 = start_up;
            if !self.fails(&trace) {
                let reason = "the timing was off, but the program was slow to start, and its \
                              clocks may have started late; give it a `--ready` line";
                return Finding::Open(reason.into()).into();
            }
        }
        end
    }

    fn fails(&self, trace: &Trace) -> bool {
        self.judge.clone().review(trace).as_ref().is_err_and(Finding::is_failure)
    }

    /// Listens for as long as the hold-ups could delay an answer, and gives them.
    fn let_catch_up(&mut self, records: &mut Vec<Record>) -> Result<Vec<HoldUp>, LinkError> {
        let (failed_at, mut hold_ups) = (self.link.now(), self.link.hold_ups()?);
        for _ in 0..MAX_GRACES {
            let granted = longest(&hold_ups);
            let until = (failed_at + 3 * granted).min(self.link.now() + MAX_GRACE);
            let goes_on = |last: &Record| {
                last.time < until && !matches!(last.observed, Observed::Misbehaviour(_))
            };
            while granted > 0 && records.last().is_some_and(goes_on) {
                records.push(self.link.wait(until, &mut self.symbols)?);
            }
            hold_ups = self.link.hold_ups()?;
            if longest(&hold_ups) == granted {
                break;
            }
        }
        Ok(hold_ups)
    }
}

fn is_input(record: &Record, network: &Network) -> bool {
    record.message().is_some_and(|own| network.actions[own.action].direction == Direction::Input)
}

fn longest(hold_ups: &[HoldUp]) -> Nanos {
    hold_ups.iter().map(|hold_up| hold_up.length).max().unwrap_or(0)
}

/// An input may be read late if it meets a hold-up. Any later output may be late too, since a
/// timer that was set late rings late.
fn widen(trace: &mut Trace, hold_ups: &[HoldUp], network: &Network) {
    let (latency, mut heard) = (trace.timing.tolerance.latency, Nanos::MAX);
    let begun_by = |time: Nanos| hold_ups.iter().filter(move |hold_up| hold_up.from <= time);
    for record in trace.records.iter_mut().rev() {
        let behind = begun_by(record.time).map(|hold_up| hold_up.length).max();
        heard = heard.min(record.heard - behind.unwrap_or(0));
        record.heard = heard;
        if is_input(record, network) {
            // One hold-up can carry the input into the next.
            let sent = record.until;
            for hold_up in hold_ups.iter().filter(|hold_up| hold_up.to >= record.time) {
                if hold_up.from <= record.until + latency {
                    record.until = record.until.max(sent + hold_up.length);
                }
            }
        }
    }
}
