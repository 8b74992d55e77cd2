//! Graphs as SVG. Text is monospaced, so that its size is known without a font.

use std::fmt::{self, Write};

use tioco_model::Direction;

use super::layout::{Extent, Layout, Place, layout};
use super::{Caption, Graph, Node, Shape, wrap};

pub(crate) const STYLE: &str = include_str!("picture.css");
pub(super) const LETTER: f64 = 7.3;
pub(super) const LINE: f64 = 15.0;
pub(super) const MARGIN: f64 = 16.0;
const MAX_NODES: usize = 150;
const MAX_ARROWS: usize = 600;
/// On one arrow.
const MAX_CAPTIONS: usize = 12;
const MAX_COLUMNS: usize = 48;
const CAPTION_GAP: f64 = 4.0;
/// How far a loop, or the arrow into an initial state, reaches from its node.
const REACH: f64 = 26.0;
const TITLE: f64 = 30.0;
/// Graphs go side by side up to this width.
const SHEET_WIDTH: f64 = 1400.0;

/// Holds the graph's title.
#[derive(Debug)]
pub struct TooLarge(String);

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = &self.0;
        write!(f, "`{title}` has more than {MAX_NODES} boxes or {MAX_ARROWS} arrows, the limit")
    }
}

/// Elements, and the room that they take.
#[derive(Default)]
pub(super) struct Canvas {
    pub body: String,
    pub width: f64,
    pub height: f64,
}

/// A whole file, with each graph under its title.
pub fn to_svg(graphs: &[Graph]) -> Result<String, TooLarge> {
    let (mut sheet, mut x, mut y) = (Canvas::default(), 0.0, 0.0);
    for graph in graphs {
        let own = paint(graph)?;
        let width = own.width.max(width_of(&graph.title) * 14.0 / 12.0);
        if x > 0.0 && x + width > SHEET_WIDTH {
            (x, y) = (0.0, sheet.height + 2.0 * MARGIN);
        }
        sheet.text((x, y + 14.0), "title", &graph.title);
        let top = y + TITLE;
        _ = writeln!(sheet.body, "<g transform=\"translate({x:.0} {top:.0})\">\n{}</g>", own.body);
        sheet.width = sheet.width.max(x + width);
        sheet.height = sheet.height.max(top + own.height);
        x += width + 3.0 * MARGIN;
    }
    Ok(sheet.file())
}

/// An element for a page that has [`STYLE`].
pub(crate) fn fragment(graph: &Graph) -> Result<String, TooLarge> {
    paint(graph).map(|canvas| canvas.element(""))
}

pub(super) fn width_of(text: &str) -> f64 {
    // East Asian scripts take two columns.
    text.chars().map(|letter| if letter >= '\u{2E80}' { 2.0 * LETTER } else { LETTER }).sum()
}

pub(super) fn class_of(direction: Direction) -> &'static str {
    match direction {
        Direction::Input => "event input",
        Direction::Output => "event output",
        Direction::Internal => "event",
    }
}

impl Canvas {
    pub fn file(&self) -> String {
        let comment = "<!-- tioco picture, format 1 -->";
        self.element(&format!("{comment}\n<style>\n{STYLE}</style>\n"))
    }

    fn element(&self, head: &str) -> String {
        let [width, height] = [self.width, self.height].map(|size| (size + 2.0 * MARGIN).ceil());
        let size = format!("width=\"{width}\" height=\"{height}\"");
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"tioco\" {size} \
             viewBox=\"0 0 {width} {height}\">\n{head}<rect class=\"paper\" {size}/>\n\
             <g transform=\"translate({MARGIN} {MARGIN})\">\n{}</g>\n</svg>\n",
            self.body
        )
    }

    /// From the left end of its base line.
    pub fn text(&mut self, (x, y): (f64, f64), class: &str, text: &str) {
        let is_illegal = |it: char| it.is_control() || matches!(it, '\u{FFFE}' | '\u{FFFF}');
        let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let escaped = escaped.replace(is_illegal, "\u{FFFD}");
        _ = writeln!(self.body, r#"<text x="{x:.0}" y="{y:.0}" class="{class}">{escaped}</text>"#);
        self.width = self.width.max(x + width_of(text));
    }

    pub fn centred(&mut self, (x, y): (f64, f64), class: &str, text: &str) {
        self.text((x - width_of(text) / 2.0, y), class, text);
    }

    pub fn rectangle(&mut self, [x, y, width, height]: [f64; 4], radius: f64, class: &str) {
        _ = writeln!(
            self.body,
            "<rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{height:.0}\" \
             rx=\"{radius}\" class=\"{class}\"/>"
        );
        self.width = self.width.max(x + width);
    }

    pub fn path(&mut self, class: &str, path: &str) {
        _ = writeln!(self.body, r#"<path class="{class}" d="{path}"/>"#);
    }

    /// An arrow's head that ends at a point, coming along a unit vector.
    pub fn tip(&mut self, (x, y): (f64, f64), (dx, dy): (f64, f64)) {
        let (back, side) = ((-8.0 * dx, -8.0 * dy), (3.5 * dy, -3.5 * dx));
        let [a, b] =
            [1.0, -1.0].map(|sign| (x + back.0 + sign * side.0, y + back.1 + sign * side.1));
        self.path("tip", &format!("M{x:.1} {y:.1}L{:.1} {:.1}L{:.1} {:.1}Z", a.0, a.1, b.0, b.1));
    }

    fn captions(&mut self, (x, mut y): (f64, f64), captions: &[Caption]) {
        for Caption { event, direction, details, edges } in captions {
            let ids: Vec<_> = edges.iter().map(u32::to_string).collect();
            _ = writeln!(self.body, "<g data-edges=\"{}\">", ids.join(" "));
            let lines = details.iter().map(|line| ("detail", line));
            for (class, line) in [(class_of(*direction), event)].into_iter().chain(lines) {
                y += LINE;
                self.text((x, y - 4.0), class, line);
            }
            self.body += "</g>\n";
            y += CAPTION_GAP;
        }
    }
}

fn short(text: &str) -> String {
    wrap(text, MAX_COLUMNS, 1).concat()
}

fn abridged(captions: &[Caption]) -> Vec<Caption> {
    let (shown, rest) = captions.split_at(captions.len().min(MAX_CAPTIONS));
    let more = (!rest.is_empty()).then(|| Caption {
        edges: rest.iter().flat_map(|caption| &caption.edges).copied().collect(),
        ..Caption::new(format!("… and {} more", rest.len()), Direction::Internal)
    });
    shown.iter().map(|it| Caption { event: short(&it.event), ..it.clone() }).chain(more).collect()
}

/// Width and height.
fn size_of(captions: &[Caption]) -> (f64, f64) {
    let lines = || captions.iter().flat_map(|it| [&it.event].into_iter().chain(&it.details));
    let height = lines().count() as f64 * LINE + captions.len() as f64 * CAPTION_GAP;
    (lines().map(|line| width_of(line)).fold(0.0, f64::max), (height - CAPTION_GAP).max(0.0))
}

/// Half the width and half the height of a node with this many arrows.
fn radii(node: &Node, arrows: usize) -> (f64, f64) {
    let widest =
        node.details.iter().map(|it| width_of(it)).fold(width_of(&short(&node.name)), f64::max);
    let width = (widest + 26.0).max(arrows.min(24) as f64 * 11.0);
    (width / 2.0, (node.details.len() as f64 * LINE + 30.0) / 2.0)
}

struct Painter<'a> {
    graph: &'a Graph,
    layout: Layout,
    radii: Vec<(f64, f64)>,
    canvas: Canvas,
}

fn paint(graph: &Graph) -> Result<Canvas, TooLarge> {
    if graph.nodes.len() > MAX_NODES || graph.arrows.len() > MAX_ARROWS {
        return Err(TooLarge(graph.title.clone()));
    }
    let all = graph.arrows.iter().map(|it| (it.from, it.to, abridged(&it.captions)));
    let (loops, arrows): (Vec<_>, Vec<_>) = all.partition(|(from, to, _)| from == to);
    let degree = |node| arrows.iter().filter(|it| it.0 == node || it.1 == node).count();
    let radii: Vec<_> =
        graph.nodes.iter().enumerate().map(|(at, node)| radii(node, degree(at))).collect();
    let mut extents: Vec<_> = (graph.nodes.iter().zip(&radii))
        .map(|(node, &(rx, ry))| {
            let entry = if node.shape == Shape::Initial { REACH } else { 0.0 };
            Extent { left: rx + entry, right: rx, height: 2.0 * ry }
        })
        .collect();
    for (node, _, captions) in &loops {
        let (width, height) = size_of(captions);
        extents[*node].right += REACH + 4.0 + width;
        extents[*node].height = extents[*node].height.max(height);
    }
    let label = |(from, to, captions): &(usize, usize, Vec<Caption>)| {
        let (width, height) = size_of(captions);
        (*from, *to, Extent { left: 0.0, right: width + 6.0, height })
    };
    let labels: Vec<_> = arrows.iter().map(label).collect();
    let roots = (0..graph.nodes.len()).filter(|&at| graph.nodes[at].shape == Shape::Initial);
    let layout = layout(&extents, &labels, roots);

    let canvas = Canvas { body: String::new(), width: layout.width, height: layout.height };
    let mut painter = Painter { graph, layout, radii, canvas };
    (0..arrows.len()).for_each(|at| painter.arrow(&arrows, at));
    loops.iter().for_each(|(node, _, captions)| painter.self_loop(*node, captions));
    (0..graph.nodes.len()).for_each(|node| painter.node(node));
    painter.note();
    Ok(painter.canvas)
}

impl Painter<'_> {
    /// Where an arrow meets a node. Those on one side are spread out in the order in which they
    /// leave it, so that they do not cross.
    fn port(&self, arrows: &[(usize, usize, Vec<Caption>)], arrow: usize, node: usize) -> Place {
        let (centre, (rx, ry)) = (self.layout.nodes[node], self.radii[node]);
        let next = |at: usize| match (&arrows[at], &self.layout.routes[at]) {
            ((from, ..), route) if *from == node => route.first().copied(),
            ((_, to, _), route) if *to == node => route.last().copied(),
            _ => None,
        };
        let own = next(arrow).unwrap_or(centre);
        let peers: Vec<_> =
            (0..arrows.len()).filter_map(next).filter(|it| it.top == own.top).collect();
        let rank = peers.iter().filter(|peer| peer.x < own.x).count() as f64;
        let step = ((2.0 * rx - 16.0) / peers.len() as f64).min(22.0);
        let x = centre.x + (rank - (peers.len() - 1) as f64 / 2.0) * step;
        match own.top > centre.top {
            true => Place { x, top: centre.y() + ry, bottom: centre.bottom },
            false => Place { x, top: centre.top, bottom: centre.y() - ry },
        }
    }

    fn arrow(&mut self, arrows: &[(usize, usize, Vec<Caption>)], at: usize) {
        let (from, to, captions) = &arrows[at];
        let route = &self.layout.routes[at];
        let mut stops = [&[self.port(arrows, at, *from)], &route[..]].concat();
        stops.push(self.port(arrows, at, *to));
        let descends = stops[1].top > stops[0].top;
        let ends = |it: &Place| if descends { (it.top, it.bottom) } else { (it.bottom, it.top) };
        let sign = if descends { 1.0 } else { -1.0 };

        let mut path = format!("M{:.0} {:.0}", stops[0].x, ends(&stops[0]).0);
        let last = (stops[stops.len() - 1].x, ends(&stops[stops.len() - 1]).1);
        for pair in stops.windows(2) {
            let ((x0, y0), (x1, y1)) =
                ((pair[0].x, ends(&pair[0]).1), (pair[1].x, ends(&pair[1]).0));
            // It straightens out before the head.
            let y1 = if (last.1 - y1).abs() < 7.0 { last.1 - 7.0 * sign } else { y1 };
            let middle = (y0 + y1) / 2.0;
            _ = write!(path, "V{y0:.0}C{x0:.0} {middle:.0} {x1:.0} {middle:.0} {x1:.0} {y1:.0}");
        }
        _ = write!(path, "V{:.0}", last.1 - 6.0 * sign);
        self.canvas.body += "<g class=\"arrow\">\n";
        self.canvas.path("wire", &path);
        self.canvas.tip((last.0.round(), last.1.round()), (0.0, sign));
        self.canvas
            .captions((route[0].x + 6.0, route[0].y() - size_of(captions).1 / 2.0), captions);
        self.canvas.body += "</g>\n";
    }

    fn self_loop(&mut self, node: usize, captions: &[Caption]) {
        let centre = self.layout.nodes[node];
        let (x, y) = ((centre.x + self.radii[node].0).round(), centre.y().round());
        self.canvas.body += "<g class=\"arrow\">\n";
        self.canvas.path("wire", &format!("M{x} {}h10c14 0 14 14 0 14h-4", y - 7.0));
        self.canvas.tip((x, y + 7.0), (-1.0, 0.0));
        self.canvas.captions((x + REACH + 2.0, y - size_of(captions).1 / 2.0), captions);
        self.canvas.body += "</g>\n";
    }

    fn node(&mut self, at: usize) {
        let (node, centre, (rx, ry)) =
            (&self.graph.nodes[at], self.layout.nodes[at], self.radii[at]);
        let (left, top, y) = ((centre.x - rx).round(), centre.y() - ry, centre.y().round());
        if node.shape == Shape::Initial {
            self.canvas.path("wire", &format!("M{} {y}h{}", left - REACH, REACH - 6.0));
            self.canvas.tip((left, y), (1.0, 0.0));
        }
        let (radius, class) = match node.shape {
            Shape::State | Shape::Initial => (12.0, "box"),
            Shape::Part => (2.0, "box"),
            Shape::Outside => (2.0, "box dashed"),
        };
        _ = writeln!(self.canvas.body, "<g data-state=\"{at}\">");
        self.canvas.rectangle([left, top, 2.0 * rx, 2.0 * ry], radius, class);
        self.canvas.centred((centre.x, top + 19.0), "name", &short(&node.name));
        for (row, line) in (1..).zip(&node.details) {
            self.canvas.centred((centre.x, top + 19.0 + f64::from(row) * LINE), "detail", line);
        }
        self.canvas.body += "</g>\n";
    }

    fn note(&mut self) {
        const HEADING: &str = "in every state:";
        if self.graph.everywhere.is_empty() {
            return;
        }
        let captions = abridged(&self.graph.everywhere);
        let ((width, height), top) = (size_of(&captions), self.canvas.height + 20.0);
        let frame = [0.0, top, width.max(width_of(HEADING)) + 20.0, height + LINE + 20.0];
        self.canvas.rectangle(frame, 2.0, "box dashed");
        self.canvas.text((10.0, top + 18.0), "detail", HEADING);
        self.canvas.captions((10.0, top + LINE + 11.0), &captions);
        self.canvas.height = top + frame[3];
    }
}
