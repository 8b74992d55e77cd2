//! Judging a log as it streams by.

use std::collections::VecDeque;
use std::io::BufRead;

use hashbrown::HashSet;
use tioco_formats::{Content, LogError, LogReader};
use tioco_model::{Direction, Observed, Record, Symbols, Timing, Trace};

use crate::outcome::doubt;
use crate::{Finding, Judge, Outcome, Tally};

/// How many of the last events are kept, to show what led to a finding.
const KEPT: usize = 32;
/// Symbols that nothing holds are forgotten once there are this many more than last time.
const SWEEP: usize = 4096;

/// Reads up to the first finding or the end of the log.
pub fn monitor(
    judge: &mut Judge,
    log: &mut LogReader<impl BufRead>,
    timing: Timing,
) -> Result<Outcome, LogError> {
    judge.restart(timing);
    let mut symbols = judge.network().literals.clone();
    let mut recent: VecDeque<(u64, Record)> = VecDeque::with_capacity(KEPT);
    let (mut tally, mut next_sweep) =
        (Tally { episodes: 1, ..Tally::default() }, symbols.len() + SWEEP);
    let mut line = 0;
    let ending = loop {
        let Some(entry) = log.next(&mut symbols)? else { break judge.finish() };
        line = entry.line as u64;
        let record = match entry.content {
            Content::Record(record) => record,
            Content::InputOutsideType { silence, reason } => {
                let open =
                    Finding::Open(format!("the model says nothing about this input: {reason}"));
                break judge.observe(&silence, line).and_then(|()| judge.finish()).and(Err(open));
            }
        };
        let judged = judge.observe(&record, line);
        tally.steps += 1;
        match record.message().map(|message| judge.network().actions[message.action].direction) {
            Some(Direction::Input) => tally.inputs += 1,
            _ => tally.outputs += u64::from(record.observed != Observed::Silence),
        }
        recent.pop_back_if(|(_, last)| last.observed == Observed::Silence);
        if recent.len() >= KEPT + judge.estimate().pending() {
            recent.pop_front();
        }
        recent.push_back((line, record));
        if judged.is_err() {
            break judged;
        }
        if symbols.len() > next_sweep {
            sweep(&mut symbols, judge, recent.iter().map(|(_, record)| record));
            next_sweep = 2 * symbols.len() + SWEEP;
        }
    };

    let line = ending
        .as_ref()
        .err()
        .map(|finding| finding.violation().map_or(line, |violation| violation.tag));
    let is_event = |record: &Record| record.observed != Observed::Silence;
    let omitted = tally.inputs + tally.outputs
        - recent.iter().filter(|(_, record)| is_event(record)).count() as u64;
    let shown = recent.into_iter().filter(|(own, _)| line.is_none_or(|line| *own <= line));
    Ok(Outcome {
        finding: ending
            .err()
            .or_else(|| doubt(tally.inputs + tally.outputs, judge.estimate().is_approximate())),
        trace: Trace { timing, records: shown.map(|(_, record)| record).collect() },
        is_complete: line.is_none(),
        omitted,
        symbols,
        error_output: String::new(),
        line,
        tally,
        coverage: judge.estimate().coverage().clone(),
        shrinking: None,
    })
}

fn sweep<'a>(symbols: &mut Symbols, judge: &Judge, recent: impl Iterator<Item = &'a Record>) {
    let shown =
        recent.filter_map(Record::message).flat_map(|message| message.values.iter().copied());
    let in_use: HashSet<i64> =
        judge.values_in_use().chain(shown).chain(judge.network().literals.all()).collect();
    symbols.retain(|symbol| in_use.contains(&symbol));
}
