/* global shape */
/* exported timeline, histogram */
// The two plots: a stretch of a trace in lanes, and response times against their bound.

const LETTER = 7.3;
/** How many moments a timeline shows at once. */
const STRETCH = 12;

/**
 * @param {number} x
 * @param {number} y
 * @param {string} style
 * @param {string} text
 */
function label(x, y, style, text, anchor = "middle") {
  return shape("text", { x, y, class: style, "text-anchor": anchor }, text);
}

/** @param {string} text */
function clipped(text) {
  return text.length > 40 ? `${text.slice(0, 39)}…` : text;
}

/**
 * The moments and the ends of windows from `first` until before `end`, each in a column.
 * @param {Trace} trace
 * @param {number} first
 * @param {number} end
 * @param {number} left
 */
function columns(trace, first, end, left) {
  /** @type {{at?: number, mark?: Mark, time: string, x: number, width: number}[]} */
  const all = [];
  /** @type {(what: {at?: number, mark?: Mark}, time: string, text: string) => void} */
  const add = (what, time, text) => {
    const width = Math.max(time.length, text.length + 2, 7) * LETTER + 18;
    all.push({ ...what, time, x: left + width / 2, width });
    left += width;
  };
  for (let at = first; at <= end; at++) {
    const marks = trace.marks.filter((mark) => mark.before === at);
    for (const mark of marks) {
      add({ mark }, mark.time, "");
      if (mark.opens) left += (clipped(trace.windows[mark.window].text).length + 4) * LETTER;
    }
    if (at < end) add({ at }, trace.moments[at][0], clipped(trace.moments[at][2]));
  }
  return { all, right: left };
}

/**
 * One lane for the environment and one for each process. Time runs to the right. The names of the
 * lanes are a picture of their own, which stays in view while the other scrolls.
 * @param {Model} model
 * @param {Trace} trace
 * @param {number} current
 * @param {(at: number) => void} go
 */
function timeline(model, trace, current, go) {
  // Stretches are counted from the end, so that the last one is full.
  const count = trace.moments.length;
  const end = count - Math.floor((count - 1 - current) / STRETCH) * STRETCH;
  const first = Math.max(0, end - STRETCH);
  const busy = new Set(trace.moments.slice(first, end).flatMap((it) => [it[3], ...it[4]]));
  const processes = [...model.processes.keys()].filter((at) => !model.processes[at].observer);
  const lanes = [null, ...processes.filter((at) => processes.length <= 8 || busy.has(at))];
  const names = lanes.map((at) => (at === null ? "environment" : clipped(model.processes[at].name)));
  /** @param {number | null} process */
  const y = (process) => 42 + 58 * Math.max(0, lanes.indexOf(process));
  const left = 4;
  const { all, right } = columns(trace, first, end, left);
  const axis = y(lanes[lanes.length - 1]) + 42 + 18 * trace.windows.length;
  const svg = shape("svg", { class: "tioco", height: axis + 12, role: "img", "aria-label": "Timeline" });
  const longest = Math.max(...names.map((name) => name.length));
  const legend = shape("svg", { class: "tioco", width: longest * LETTER + 20, height: axis + 12 });
  let width = right + 16;

  lanes.forEach((lane, at) => {
    legend.append(label(10, y(lane) + 4, "name", names[at], "start"));
    svg.append(shape("line", { class: "lane", x1: left, x2: right, y1: y(lane), y2: y(lane) }));
  });
  trace.windows.forEach((allowed, at) => {
    const [opens, closes] = [true, false].map((side) => {
      const mark = trace.marks.find((it) => it.window === at && it.opens === side);
      const beyond = mark && mark.before < first ? left : right;
      return all.find((column) => column.mark && column.mark === mark)?.x ?? beyond;
    });
    if (opens >= closes) return;
    const text = `${clipped(allowed.text)} is allowed`;
    const [top, bottom] = [y(allowed.sender) - 14, axis - 18 - 18 * at];
    const box = { x: opens, y: top, width: closes - opens, height: bottom - top };
    svg.append(shape("rect", { class: "window", ...box }, shape("title", {}, allowed.when)));
    svg.append(label(opens + 6, bottom - 5, "good", text, "start"));
    width = Math.max(width, opens + text.length * LETTER + 16);
  });
  for (const column of all) {
    const { at, x } = column;
    svg.append(label(x, axis, at === undefined ? "good" : "detail", column.time));
    if (at === undefined) continue;
    const box = { x: x - column.width / 2, y: 0, width: column.width, height: axis + 12 };
    if (at === current) svg.append(shape("rect", { class: "cursor", ...box }));
    svg.append(arrow(trace.moments[at], x, y, at === trace.offence));
    const target = shape("rect", { class: "target", ...box });
    target.addEventListener("click", () => go(at));
    svg.append(target);
  }
  svg.setAttribute("width", String(width));
  return { legend, svg };
}

/**
 * @param {Moment} moment
 * @param {number} x
 * @param {(process: number | null) => number} y
 * @param {boolean} offends
 */
function arrow([, kind, text, sender, receivers], x, y, offends) {
  const group = shape("g", offends ? { class: "offence" } : {});
  const from = y(sender);
  const targets = kind === "output" && !receivers.length ? [y(null)] : receivers.map(y);
  for (const to of targets) {
    const back = Math.sign(from - to) * 8;
    group.append(shape("path", { class: "wire", d: `M${x} ${from}V${to + back}` }));
    group.append(shape("path", { class: "tip", d: `M${x} ${to}l4 ${back}h-8z` }));
  }
  if (kind !== "quiet") group.append(shape("circle", { class: "tip", cx: x, cy: from, r: offends ? 5 : 3 }));
  const style = kind === "quiet" ? "detail" : `event ${kind}`;
  group.append(label(x, Math.min(from, ...targets) - 11, style, (offends ? "✗ " : "") + clipped(text)));
  return group;
}

/**
 * The height of a bar grows with the square root of its count, so that rare times show.
 * @param {Deadline} deadline
 */
function histogram({ counts, opens, varies, bound }) {
  const [step, left, floor] = [7, 22, 66];
  const limit = left + step * (counts.length - 2);
  const svg = shape("svg", { class: "tioco", viewBox: "0 0 400 86", width: 400, role: "img", "aria-label": "Response times" });
  svg.append(shape("rect", { class: "window", x: left, y: 4, width: limit - left, height: floor - 4 }));
  const most = Math.max(...counts);
  counts.forEach((count, at) => {
    if (!count) return;
    const height = Math.max(3, 58 * Math.sqrt(count / most));
    const aside = at === 0 ? -6 : at === counts.length - 1 ? 6 : 0;
    const bar = { x: left + step * (at - 1) + aside, y: floor - height, width: step - 1, height };
    svg.append(shape("rect", { class: aside ? "bar outside" : "bar", ...bar }, shape("title", {}, String(count))));
  });
  svg.append(shape("path", { class: "wire", d: `M0 ${floor}H${limit + left}` }));
  svg.append(shape("path", { class: "bound", d: `M${limit} 0V${floor + 4}` }));
  svg.append(label(left, floor + 17, "detail", varies ? "earliest" : opens, "start"));
  svg.append(label(limit, floor + 17, "bad", varies ? "bound, which varies" : `bound ${bound}`, "end"));
  return svg;
}
