// The limits and the queries, a page at a time.

import {byId, html, show} from "./dom.js";
import {limitRow} from "./limits.js";
import {count, plural, time} from "./words.js";

function queryRow(query, note) {
  const name = text => html("bdi", {}, text);
  return html("div", {class: "row query", "data-key": query.id},
      html("div", {}, query.place !== undefined && html("span", "place soft", count(query.place)), html("bdi", "id", query.id)),
      html("div", {"data-label": "by"}, query.user && name(query.user)),
      html("div", {"data-label": "in"}, name(query.group), query.lane && " / ", query.lane && name(query.lane),
          query.priority !== 0 && html("span", "soft", `, priority\u00a0${query.priority}`)),
      html("div", {"data-label": "for"}, time(query.age_ms)),
      html("div", {}, name(note)),
      html("div", {}, query.id && html("button", {"data-stop": query.id, disabled: query.cancelled ? "" : undefined}, "Stop")));
}

function showList(id, {count: all, found, page, first, rows}, title, note, titles, row) {
  const turn = (label, to, isOn) => html("button", {"data-list": id, "data-page": to, disabled: isOn ? undefined : ""}, label);
  const heading = html("div", "heading", html("h2", {}, title, " ",
      html("span", "soft", (found < all ? `${count(found)} of ` : "") + count(all) + note)));
  if (rows.length < found) {
    heading.append(html("div", "buttons", html("span", "soft", `${count(first + 1)}–${count(first + rows.length)}`),
        turn("Previous", page - 1, page > 0), turn("Next", page + 1, first + rows.length < found)));
  }
  show(byId(id), heading, html("div", "card list", ...rows.length === 0
      ? [html("p", "soft", all === 0 ? `Nothing is ${id}.` : "Nothing here matches.")]
      : [html("div", "row titles soft", ...titles.map(text => html("div", {}, text))), ...rows.map(row)]));
}

export function showLists({limits, waiting, running}, view) {
  showList("limits", limits, "Limits", ", worst first", ["Limit", "State", "In use", "Queue", "Last minute"],
      limit => limitRow(limit, view));
  const titles = ["Query", "User", "Group / lane", "For"];
  showList("waiting", waiting, "Waiting", ", next first", [...titles, "Why it waits"],
      query => queryRow(query, query.held_by));
  showList("running", running, "Running", ", oldest first", [...titles, "Holds"], query => queryRow(query,
      (query.bypass ? "no slot" : plural(query.slots, "slot")) + (query.cancelled ? ", asked to stop" : "")));
}
