// The charts of the last few minutes.

import {byId, html, show, svg} from "./dom.js";
import {clock, count, sum, time} from "./words.js";

// Where the pointer is over a chart, from 0 at its left to 1 at its right.
let pointedAt = null;
let redraw = () => {};

function stepsOf(history) {
  let ago = history.start_ms_ago;
  return history.length_ms.map((length, i) => ({
    from: ago, to: ago -= length, running: history.running[i], waiting: history.waiting[i],
    // A step is meant to last a second, and takes longer only if the server stalls.
    admitted: history.admitted[i] / Math.max(1, Math.round(length / 1000)),
    refused: history.refused[i] / Math.max(1, Math.round(length / 1000)),
    wait: history.waited_ms[i] / (history.admitted[i] || 1)}));
}

function roundUp(value) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [2, 4, 6, 8, 10].map(factor => factor * decade).find(top => top >= value);
}

function chart(title, labels, format, {steps, span, shownAt}) {
  const names = Object.keys(labels);
  const peak = name => Math.max(0, ...steps.map(step => step[name]));
  const top = roundUp(Math.max(...names.map(peak)));
  const x = ago => (100 * Math.max(0, 1 - ago / span)).toFixed(2);
  const outline = name => steps.length === 0 ? "" : `M${x(steps[0].from)} 100` +
      steps.map(step => `V${(100 - 100 * step[name] / top).toFixed(1)}H${x(step.to)}`).join("");
  const ago = span * (1 - pointedAt);
  const pointed = pointedAt !== null && (steps.find(step => step.to <= ago) ?? steps.at(-1));
  const when = pointed ? `at ${clock(new Date(shownAt - pointed.to))}` : "peak";
  const level = share => svg("g", {}, svg("line", {x2: "100%", y1: `${100 - 100 * share}%`, y2: `${100 - 100 * share}%`}),
      svg("text", {x: -6, y: `${100 - 100 * share}%`, dy: 4, "text-anchor": "end"}, share > 0 ? format(top * share) : "0"));
  const tick = (at, anchor, label) => svg("text", {x: at, y: "100%", dy: 16, "text-anchor": anchor}, label);
  return html("figure", "card",
      html("figcaption", {}, html("span", "soft", `${title}, ${when}`), ...names.map(name =>
          html("span", `key ${name}`, `${labels[name]} `, html("b", {}, format(pointed ? pointed[name] : peak(name)))))),
      svg("svg", {class: "plot", role: "img", "aria-label": title}, level(0), level(0.5), level(1),
          tick("0", "start", `${span / 60e3} min ago`), tick("100%", "end", "now"),
          svg("svg", {viewBox: "0 0 100 100", preserveAspectRatio: "none"}, ...names.flatMap(name => [
            svg("path", {class: `area ${name}`, d: outline(name) && outline(name) + "V100"}),
            svg("path", {class: name, d: outline(name)})])),
          Boolean(pointed) && svg("line", {class: "cursor", x1: x(pointed.to + 500) + "%", x2: x(pointed.to + 500) + "%", y2: "100%"})));
}

export function showHistory({history, lifetime}, view, shownAt) {
  const steps = stepsOf(history);
  const span = [60e3, 120e3].find(short => short >= history.start_ms_ago) ?? history.span_ms;
  byId("chosen").textContent = view.kind === "total" ? "all queries" : view.name;
  byId("unchoose").hidden = view.kind === "total";
  show(byId("lifetime"), new Text(!lifetime ? "" :
      `In all: ${count(lifetime.admitted)} admitted, ${count(sum(lifetime.refused))} refused, ${count(lifetime.cancelled)} cancelled`));
  const data = {steps, span, shownAt};
  redraw = () => show(byId("charts"),
      chart("Queries, sampled each second", {running: "running", waiting: "waiting"}, count, data),
      chart("Queries a second", {admitted: "admitted", refused: "refused"}, count, data),
      chart("Wait before admission", {wait: "mean"}, time, data));
  redraw();
}

byId("charts").onpointermove = byId("charts").onpointerdown = byId("charts").onpointerleave = event => {
  const box = event.type !== "pointerleave" && event.target.closest("figure")?.querySelector(".plot line").getBoundingClientRect();
  if (!box && event.pointerType === "touch") return;
  pointedAt = box ? Math.min(1, Math.max(0, (event.clientX - box.left) / box.width)) : null;
  redraw();
};
