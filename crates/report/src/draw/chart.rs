//! A story as a sequence chart. Time runs down the page, one row for each moment.

use tioco_model::time::format_duration;
use tioco_model::{Direction, Network, Verdict};

use super::svg::{Canvas, LINE, class_of, width_of};
use super::{one_line, wrap};
use crate::RunReport;
use crate::story::{Allowed, Kind, Moment, Row, Story};
use crate::wording::plural;

const MAX_ROWS: usize = 200;
const MAX_LINES: usize = 2;
const ROW: f64 = 34.0;

struct Chart<'a> {
    network: &'a Network,
    canvas: Canvas,
    /// The process of each lifeline after the first, which is the environment's.
    lanes: Vec<usize>,
    left: f64,
    spacing: f64,
}

/// The end of a run as an SVG file, under its verdict.
pub fn chart(run: &RunReport) -> String {
    let (network, story) = (run.judge.network(), Story::of_run(run));
    let (verdict, reason) = (run.outcome.verdict(), run.finding().0.replace('`', ""));
    let reason =
        if reason.is_empty() { format!("this conforms to {}", network.name) } else { reason };
    let skipped = story.moments.len().saturating_sub(MAX_ROWS);
    let (moments, rows) = (&story.moments[skipped..], story.rows(skipped));

    let processes = || 0..network.processes.len();
    let lanes: Vec<_> = processes().filter(|&at| !network.processes[at].observer).collect();
    let names = lanes.iter().map(|&at| width_of(&network.processes[at].name));
    let widest = moments.iter().map(|moment| width_of(&label(moment))).chain(names);
    let times = rows.iter().map(|(time, _)| width_of(&format_duration(*time)));
    let mut chart = Chart {
        network,
        canvas: Canvas::default(),
        left: times.fold(0.0, f64::max) + 62.0,
        spacing: widest.fold(120.0, f64::max) + 70.0,
        lanes,
    };

    let class = if verdict == Verdict::Pass { "name good" } else { "name bad" };
    let mut y = 0.0;
    for line in wrap(&format!("{verdict}: {reason}"), 90, 4) {
        y += LINE;
        chart.canvas.text((0.0, y - 4.0), class, &line);
    }
    let omitted = story.omitted + skipped as u64;
    if omitted > 0 {
        y += LINE;
        chart.canvas.text((0.0, y), "detail", &format!("… {}", plural(omitted, "earlier event")));
    }
    let top = y + 14.0;
    let height_of = |row: usize| top + 30.0 + ROW * (row + 1) as f64;
    let bottom = height_of(rows.len()) - ROW / 3.0;
    chart.lifelines(top, bottom);
    for (at, own) in story.allowed.iter().enumerate() {
        let opens = rows.iter().position(|it| matches!(it.1, Row::Opens(own) if own == at));
        let closes = rows.iter().position(|it| matches!(it.1, Row::Closes(own) if own == at));
        let opens = height_of(opens.unwrap_or(0));
        chart.window(own, opens, closes.map_or(bottom, height_of));
    }
    for (at, (time, row)) in rows.iter().enumerate() {
        let (y, time) = (height_of(at), format_duration(*time));
        let class = if matches!(row, Row::Moment(_)) { "detail" } else { "good" };
        chart.canvas.text((chart.left - 62.0 - width_of(&time), y + 4.0), class, &time);
        if let Row::Moment(moment) = row {
            chart.moment(moment, y);
        }
    }
    y = bottom + 10.0;
    for (span, remark) in story.lines.iter().take(MAX_LINES) {
        y += 2.0 * LINE + 4.0;
        chart.canvas.text(
            (0.0, y - LINE),
            "detail",
            &format!("{span} {}:", remark.replace('`', "")),
        );
        chart.canvas.text((14.0, y), "code", &one_line(span.text()));
    }
    chart.canvas.height = y;
    chart.canvas.file()
}

fn label(moment: &Moment) -> String {
    wrap(&moment.text, 44, 1).concat()
}

impl Chart<'_> {
    /// `None` is the environment.
    fn x(&self, process: Option<usize>) -> f64 {
        let lane = self.lanes.iter().position(|&own| Some(own) == process).map_or(0, |at| at + 1);
        (self.left + lane as f64 * self.spacing).round()
    }

    fn lifelines(&mut self, top: f64, bottom: f64) {
        for lane in [None].into_iter().chain(self.lanes.clone().into_iter().map(Some)) {
            let name = lane.map_or("environment", |at| &self.network.processes[at].name);
            let (x, width) = (self.x(lane), width_of(name) + 22.0);
            self.canvas.path("wire dashed", &format!("M{x} {:.0}V{bottom:.0}", top + 28.0));
            self.canvas.rectangle([x - width / 2.0, top, width, 28.0], 2.0, "box");
            self.canvas.centred((x, top + 18.0), "name", name);
        }
    }

    fn window(&mut self, allowed: &Allowed, top: f64, bottom: f64) {
        let (left, right) = (self.x(None), self.x(Some(allowed.sender)));
        self.canvas.rectangle([left, top, right - left, bottom - top], 0.0, "window");
        let text = wrap(&allowed.text, 44, 1).concat();
        self.canvas.text((right + 10.0, top + 13.0), "name good", &format!("{text} is allowed"));
        self.canvas.text((right + 10.0, top + 13.0 + LINE), "good", &allowed.when);
    }

    fn moment(&mut self, moment: &Moment, y: f64) {
        self.canvas.body += if moment.offends { "<g class=\"offence\">\n" } else { "<g>\n" };
        let from = self.x(moment.sender);
        let is_aside = matches!(moment.kind, Kind::Start | Kind::Silence);
        let mut targets: Vec<_> = moment.receivers.iter().map(|&at| self.x(Some(at))).collect();
        let direction = match moment.kind {
            Kind::Action(direction) => direction,
            _ => Direction::Internal,
        };
        if direction == Direction::Output && targets.is_empty() {
            targets.push(self.x(None));
        }
        for &to in &targets {
            let sign = (to - from).signum();
            self.canvas.path("wire", &format!("M{from} {y:.0}H{}", to - 6.0 * sign));
            self.canvas.tip((to, y.round()), (sign, 0.0));
        }
        let class = if is_aside { "detail" } else { class_of(direction) };
        let text = if moment.offends { format!("✗ {}", label(moment)) } else { label(moment) };
        let towards =
            targets.first().map_or(if from > self.left { -1.0 } else { 1.0 }, |to| to - from);
        if targets.is_empty() && !is_aside {
            self.canvas.path("wire", &format!("M{} {y:.0}h16", from - 8.0));
        }
        let lift = if targets.is_empty() { -4.0 } else { 6.0 };
        self.canvas.centred((from + towards.signum() * self.spacing / 2.0, y - lift), class, &text);
        self.canvas.body += "</g>\n";

        // A part's new state is named where it is certain.
        let parts = moment.sender.iter().chain(&moment.receivers).filter(|_| !moment.offends);
        for &part in parts {
            let process = &self.network.processes[part];
            let mut all = moment.states.iter().map(|view| view.state[process.slot as usize]);
            if let Some(location) = all.next().filter(|first| all.all(|other| other == *first)) {
                let name = wrap(&process.locations[location as usize].name, 20, 1).concat();
                self.canvas.text((self.x(Some(part)) + 8.0, y + 15.0), "detail", &name);
            }
        }
    }
}
