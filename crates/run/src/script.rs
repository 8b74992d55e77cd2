//! The tester's choices in a trace, apart from what the program decided.

use tioco_engine::Halt;
use tioco_engine::semantics::EdgeId;
use tioco_model::time::MILLISECOND;
use tioco_model::{Direction, Message, Nanos, Observed, Record, Trace};

use crate::Judge;
use crate::forecast::Forecast;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Script {
    /// The outputs before the first input.
    pub opening: Vec<Reply>,
    pub cues: Vec<Cue>,
    /// The silence at the end.
    pub tail: Nanos,
}

/// One input, and the outputs that followed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cue {
    /// Since the event before it.
    pub delay: Nanos,
    /// The bound that it was aimed at, whose time may depend on the program's answers.
    pub landmark: Option<Landmark>,
    pub input: Message,
    /// The edge that it took. Its values are solved again if they no longer take that edge.
    pub edge: Option<EdgeId>,
    pub replies: Vec<Reply>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Landmark {
    pub index: usize,
    /// How many landmarks there were; with another number, the index means nothing.
    pub among: usize,
    pub offset: Nanos,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reply {
    /// Since the event before it.
    pub delay: Nanos,
    /// `None` for misbehaviour.
    pub output: Option<Message>,
}

impl Script {
    /// Judges the trace again, to learn what each input was aimed at.
    pub fn of(trace: &Trace, judge: &Judge) -> Self {
        let mut script = Self::default();
        let mut judge = judge.clone();
        judge.restart(trace.timing);
        let (mut forecast, mut previous, mut is_judging) = (Forecast::default(), 0, true);
        // On the wall clock, the last digits of a delay are noise.
        let grain = if trace.timing.tolerance.latency >= 2 * MILLISECOND { MILLISECOND } else { 1 };
        for (tag, record) in (0..).zip(&trace.records) {
            let delay = (record.time - previous + grain / 2) / grain * grain;
            script.tail = delay;
            match record.message() {
                _ if record.observed == Observed::Silence => continue,
                Some(input)
                    if judge.network().actions[input.action].direction == Direction::Input =>
                {
                    let mut cue = Cue {
                        delay,
                        landmark: None,
                        input: input.clone(),
                        edge: None,
                        replies: Vec::new(),
                    };
                    is_judging = is_judging
                        && cue.find_aim(&mut judge, &mut forecast, previous, record).is_ok();
                    script.cues.push(cue);
                }
                output => {
                    let replies =
                        script.cues.last_mut().map_or(&mut script.opening, |cue| &mut cue.replies);
                    replies.push(Reply { delay, output: output.cloned() });
                }
            }
            is_judging = is_judging && judge.observe(record, tag).is_ok();
            (previous, script.tail) = (record.time, 0);
        }
        script
    }
}

impl Cue {
    fn find_aim(
        &mut self,
        judge: &mut Judge,
        forecast: &mut Forecast,
        previous: Nanos,
        record: &Record,
    ) -> Result<(), Halt> {
        forecast.update(judge, previous, previous + Forecast::FAR)?;
        if forecast.specification.is_empty() {
            return Ok(());
        }
        let mut landmarks = Vec::new();
        forecast.landmarks(judge, 0, &[], &mut landmarks);
        let nearest = landmarks.iter().enumerate().map(|(index, time)| Landmark {
            index,
            among: landmarks.len(),
            offset: record.time - time,
        });
        self.landmark = nearest
            .min_by_key(|landmark| landmark.offset.abs())
            .filter(|landmark| landmark.offset.abs() <= 1 && self.delay > 0);

        let semantics = judge.specification.semantics();
        let edges =
            forecast.specification.iter().flat_map(|prospect| semantics.edges_from(prospect.state));
        let takes_it = |edge: &EdgeId| {
            semantics
                .syncs_of(*edge)
                .iter()
                .any(|&sync| semantics.action_of(sync) == Some(self.input.action))
        };
        let mut edges: Vec<_> = edges.filter(takes_it).collect();
        edges.sort_unstable();
        edges.dedup();
        for edge in edges {
            let times =
                judge.specification.times_for(&forecast.specification, &self.input, |step| {
                    step.edges.contains(&edge)
                })?;
            if times.taken.contains(record.time) {
                self.edge = Some(edge);
                break;
            }
        }
        Ok(())
    }
}
