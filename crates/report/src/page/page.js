/* global html, prose, badge, button, tabs, timeline, histogram */
// The views of a report.

/** How many rows of a list are in the page at once, however long the list is. */
const ROWS = { results: 10, events: 11 };
/** A response that used this share of its window is pointed out. */
const THIN = 0.9;
const number = new Intl.NumberFormat("en").format;

/** Steps through the trace that is being shown, and says whether the key was one of its own. */
let onKey = (/** @type {string} */ _key) => false;

/** @param {Picture} picture */
function figure({ title, svg, problem }) {
  const frame = html("div", { tabindex: 0 }, problem && html("p", { class: "note" }, prose(problem)));
  // The only markup in the data: tioco drew it, and escaped every text in it.
  if (svg) frame.innerHTML = svg;
  return html("figure", {}, html("h3", {}, title), frame);
}

/**
 * The automata, with a way to give classes to their states and edges.
 * @param {Model} model
 */
function automata(model) {
  const figures = model.processes.map((process) => process.picture && figure(process.picture));
  /**
   * @param {(process: number, state: number) => string} ofState
   * @param {(process: number, edges: number[]) => string} ofEdges
   */
  const colour = (ofState, ofEdges) => {
    figures.forEach((own, process) => {
      own?.querySelectorAll("[data-state]").forEach((state) => {
        state.setAttribute("class", ofState(process, Number(state.getAttribute("data-state"))));
      });
      own?.querySelectorAll("[data-edges]").forEach((edge) => {
        const edges = (edge.getAttribute("data-edges") ?? "").split(" ").map(Number);
        edge.setAttribute("class", ofEdges(process, edges));
      });
    });
  };
  const undrawn = figures.filter((own) => !own).length;
  const note = undrawn > 0 && html("p", { class: "note" }, `${number(undrawn)} more are not drawn.`);
  return { element: html("div", { class: "pictures" }, ...figures, note), colour };
}

/**
 * Scrolls a frame, and not the page, so that something in it can be seen.
 * @param {Element | null} target
 */
function reveal(target) {
  const frame = target?.closest("svg")?.parentElement;
  if (!target || !frame) return;
  const [inner, outer] = [target.getBoundingClientRect(), frame.getBoundingClientRect()];
  const isAside = inner.left < outer.left || inner.right > outer.right;
  const isBeyond = inner.top < outer.top || inner.bottom > outer.bottom - 60;
  frame.scrollBy(
    isAside ? inner.left - outer.left - outer.width / 3 : 0,
    isBeyond ? inner.top - outer.top - outer.height / 3 : 0,
  );
}

/**
 * @param {Model} model
 * @param {Trace} trace
 * @param {number} current
 */
function stateBoxes(model, trace, current) {
  const views = trace.moments[current][6];
  const earlier = trace.moments[current - 1]?.[6] ?? [];
  const before = earlier.length === 1 ? trace.states[earlier[0][0]][1] : null;
  const boxes = views.map(([state, clocks]) => {
    const [locations, values] = trace.states[state];
    const places = model.processes.map((own, at) => `${own.name}.${own.states[locations[at]]}`);
    const variables = values.map((value, at) => {
      const style = { class: before && before[at] !== value ? "changed" : "" };
      return html("div", style, `${trace.variables[at]} = ${value}`);
    });
    const times = clocks.map((clock) => html("div", {}, clock));
    return html("div", { class: "state" }, html("b", {}, places.join(", ")), ...times, ...variables);
  });
  const moment = current === trace.offence ? "when it went wrong" : "afterwards";
  const heading = `${views.length > 1 ? "Possible states" : "State"} ${moment}`;
  const unknown = !views.length && html("p", { class: "note" }, "Not known at this step.");
  return html("div", {}, html("h2", {}, heading), unknown, ...boxes);
}

/**
 * @param {Trace} trace
 * @param {number} current
 * @param {(at: number) => void} go
 */
function eventList(trace, current, go) {
  const first = Math.max(0, Math.min(current - (ROWS.events >> 1), trace.moments.length - ROWS.events));
  const rows = trace.moments.slice(first, first + ROWS.events).map(([time, kind, text], offset) => {
    const at = first + offset;
    const style = `${at === current ? "chosen" : ""} ${at === trace.offence ? "offence" : ""}`;
    const side = kind === "input" ? "in" : kind === "output" ? "out" : "";
    const cells = [time, side].map((own) => html("td", { class: "tight" }, own));
    const row = html("tr", { class: style }, ...cells, html("td", { class: kind }, text));
    row.addEventListener("click", () => go(at));
    return row;
  });
  return html("table", { class: "events" }, ...rows);
}

/** @param {Trace} trace */
function modelLines({ lines }) {
  return lines.map(({ place, remark, text }) =>
    html("p", {}, html("span", { class: "note" }, prose(`${place} ${remark}: `)), html("code", {}, text)));
}

/**
 * @param {Model} model
 * @param {Trace} trace
 */
function traceView(model, trace) {
  const last = trace.moments.length - 1;
  const pictures = automata(model);
  const [names, lanes, side] = [html("div"), html("div", { class: "scroll" }), html("div")];
  const position = html("span", { id: "position", "aria-live": "polite" });
  const slider = html("input", { type: "range", min: 0, max: last, "aria-label": "Step" });
  let current = 0;

  /** @param {number} wanted */
  const go = (wanted) => {
    current = Math.max(0, Math.min(wanted, last));
    const [, , , sender, , edges, views] = trace.moments[current];
    const here = (/** @type {number} */ process) =>
      current === trace.offence && (sender ?? process) === process ? "here stuck" : "here";
    pictures.colour(
      (process, state) => (views.some(([own]) => trace.states[own][0][process] === state) ? here(process) : ""),
      (process, own) => (edges.some((it) => it[0] === process && own.includes(it[1])) ? "taken" : ""),
    );
    const { legend, svg } = timeline(model, trace, current, go);
    names.replaceChildren(legend);
    lanes.replaceChildren(svg);
    side.replaceChildren(eventList(trace, current, go), stateBoxes(model, trace, current));
    position.textContent = `step ${number(current)} of ${number(last)}`;
    slider.value = String(current);
    requestAnimationFrame(() => {
      pictures.element.querySelectorAll("figure").forEach((own) => reveal(own.querySelector(".here")));
      // What was allowed instead may lie to the right of an offence.
      if (current === trace.offence) lanes.scrollLeft = lanes.scrollWidth;
      reveal(lanes.querySelector(".cursor"));
    });
  };
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  const { offence } = trace;
  const controls = html("div", { class: "controls" },
    button("First", () => go(0)),
    button("← Back", () => go(current - 1)),
    button("Next →", () => go(current + 1)),
    offence === null ? button("Last", () => go(last)) : button("Offence", () => go(offence)),
    slider,
    position,
  );
  const omitted = trace.omitted ? `${number(trace.omitted)} earlier events are left out. ` : "";
  const view = html("div", { class: "stepping" },
    html("div", { class: "timeline" }, names, lanes),
    html("p", { class: "note" }, `${omitted}Time is not to scale. Keys: ← → Home End.`),
    ...modelLines(trace),
    controls,
    html("div", { class: "columns" }, side, pictures.element),
  );
  onKey = (key) => {
    const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[key];
    if (target === undefined || !view.isConnected) return false;
    go(target);
    return true;
  };
  go(offence ?? last);
  return view;
}

/** @param {Model} model */
function modelView(model) {
  const { element, colour } = automata(model);
  if (model.wiring) element.prepend(figure(model.wiring));
  const { coverage } = model;
  if (!coverage) return element;
  /** @param {(boolean | null)[]} goals */
  const style = (goals) => {
    if (goals.includes(true)) return goals.includes(false) ? "partly" : "covered";
    return goals.includes(false) ? "uncovered" : "";
  };
  colour(
    (process, state) => style([coverage.states[process][state]]),
    (process, edges) => style(edges.map((edge) => coverage.edges[process][edge])),
  );
  const [states, edges] = coverage.counts.map(([covered, all]) => `${number(covered)} of ${number(all)}`);
  const legend = "Green is covered. Red and dashed is not. Amber is covered from some states only.";
  const summary = html("p", {}, `${model.name}: ${states} states and ${edges} edges are covered.`);
  return html("div", {}, summary, html("p", { class: "note" }, legend), element);
}

/** @param {Deadline} deadline */
function deadlineCard(deadline) {
  const { label, place, counts, punctual, share, took, bound, margin } = deadline;
  const isLate = share > 1;
  const remark = isLate ? `${margin} past the bound` : punctual ? "its only time" : `${margin} to spare`;
  const tone = isLate ? "fail" : share >= THIN && !punctual ? "inconclusive" : "pass";
  const count = counts.reduce((sum, own) => sum + own);
  return html("section", {},
    html("h3", {}, html("code", {}, label), " ", html("span", { class: `badge ${tone}` }, remark)),
    html("p", { class: "note" }, place),
    histogram(deadline),
    html("p", { class: "note" }, `${number(count)} measured; the closest took ${took} of ${bound}.`),
  );
}

/**
 * An output that never came has no response time to plot.
 * @param {Case} own
 */
function missedCard({ reason, trace }) {
  if (!trace || trace.offence === null || trace.moments[trace.offence][1] !== "missed") return null;
  const mark = html("span", { class: "badge fail" }, "missed");
  return html("section", {}, html("h3", {}, mark), html("p", {}, prose(reason)), ...modelLines(trace));
}

/**
 * @param {Model} model
 * @param {Case} own
 */
function deadlineView({ deadlines }, own) {
  const note = "The time to each output from the event that started its clock, thinnest margin first. " +
    "Real times include the link's latency, which the verdict allows for.";
  const cards = html("div", { class: "deadlines" }, missedCard(own), ...deadlines.slice(0, 200).map(deadlineCard));
  return html("div", {}, html("p", { class: "note" }, note), cards);
}

/**
 * @param {PageData} data
 * @param {Case} own
 */
function caseView(data, own) {
  const model = own.model === null ? null : data.models[own.model];
  const { trace } = own;
  /** @type {[string, () => Node][]} */
  const views = [];
  if (model && trace?.moments.length) views.push(["Trace", () => traceView(model, trace)]);
  const isOneOfMany = data.cases.length + data.argument.length > 1 && own !== data.summary;
  if (isOneOfMany && own.text.trim().includes("\n")) views.push(["Details", () => html("pre", {}, own.text)]);
  if (model?.deadlines.length) views.push(["Deadlines", () => deadlineView(model, own)]);
  if (model) views.push([model.coverage ? "Coverage" : "Model", () => modelView(model)]);
  views.push(["Summary", () => html("pre", {}, data.summary.text)]);
  const heading = isOneOfMany && html("h2", {}, badge(own.verdict), ` ${own.name}: `, prose(own.reason));
  return html("div", {}, heading, tabs(views));
}

/**
 * @param {Case} own
 * @param {Child} name
 */
function resultRow(own, name) {
  const cells = [badge(own.verdict), name].map((it) => html("td", { class: "tight" }, it));
  return html("tr", {}, ...cells, html("td", {}, prose(own.reason)));
}

/**
 * @param {Case[]} cases
 * @param {(chosen: Case) => void} show
 */
function resultList(cases, show) {
  const [table, range] = [html("table", { id: "results" }), html("span", { class: "note" })];
  const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the results" });
  let [matching, first, chosen] = [cases, 0, cases[0]];

  /** @param {number} wanted */
  const turnTo = (wanted) => {
    if (wanted >= 0 && wanted < Math.max(matching.length, 1)) first = wanted;
    const shown = matching.slice(first, first + ROWS.results);
    const mark = () => [...table.rows].forEach((row, at) => row.classList.toggle("chosen", shown[at] === chosen));
    const choose = (/** @type {Case} */ own) => {
      show((chosen = own));
      mark();
    };
    table.replaceChildren(...shown.map((own) => resultRow(own, button(own.name, () => choose(own)))));
    mark();
    range.textContent = `${number(first + Math.min(shown.length, 1))} to ${number(first + shown.length)} of ${number(matching.length)}`;
  };
  filter.addEventListener("input", () => {
    const wanted = filter.value.toLowerCase();
    matching = cases.filter((own) => `${own.verdict} ${own.name} ${own.reason}`.toLowerCase().includes(wanted));
    turnTo(0);
  });
  turnTo(0);
  const controls = cases.length > ROWS.results && html("div", { class: "controls" },
    filter,
    button("Previous", () => turnTo(first - ROWS.results)),
    button("Next", () => turnTo(first + ROWS.results)),
    range,
  );
  return html("section", {}, html("h2", {}, "Results"), controls, table);
}

/** @param {Premise} premise */
function premiseRow({ claim, status, verdict, note, depth }) {
  const mark = html("span", { class: `badge ${status === "assumed" ? status : verdict}` }, status);
  return html("tr", {},
    html("td", { class: "tight" }, mark),
    html("td", { style: `padding-left: ${6 + 24 * depth}px` }, prose(claim)),
    html("td", { class: "note" }, prose(note)),
  );
}

/** @param {PageData} data */
function main(data) {
  const { summary, argument } = data;
  document.title = `${summary.verdict}: ${summary.name}`;
  const rank = (/** @type {Case} */ own) => ["fail", "inconclusive", "pass"].indexOf(own.verdict);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const cases = data.cases.sort((a, b) => rank(a) - rank(b) || byName(a.name, b.name));
  const details = html("main", {}, caseView(data, cases[0] ?? summary));
  const premises = html("table", { id: "argument" }, ...argument.map(premiseRow));
  document.body.append(html("div", {},
    html("header", {},
      html("div", { class: "note" }, summary.name),
      html("h1", {}, badge(summary.verdict), " ", prose(summary.reason)),
    ),
    argument.length > 0 && html("section", {}, html("h2", {}, "The argument"), premises),
    cases.length > 1 && resultList(cases, (own) => details.replaceChildren(caseView(data, own))),
    details,
  ));
  document.addEventListener("keydown", (event) => {
    const isForOthers = event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement;
    if (!isForOthers && onKey(event.key)) event.preventDefault();
  });
}

main(JSON.parse(document.getElementById("data")?.textContent ?? ""));
