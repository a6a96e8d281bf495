// What is full, the totals, and a row for each limit.

import {byId, html, show} from "./dom.js";
import {byReason, count, mebibytes, plural, sum, time, words} from "./words.js";

const isTemplate = limit => limit.kind === "template" || limit.kind === "lane_in_template";
const keyOf = limit => JSON.stringify([limit.kind, limit.name]);
const nameOf = limit => html("bdi", {}, limit.kind === "total" ? "All queries" : limit.name);
const kindOf = limit => isTemplate(limit) ? "template" : limit.kind === "total" ? "total"
    : limit.kind.startsWith("lane") ? "lane" : "group";

// Empty if it would let a query start.
function blockage(limit) {
  const wording = reason => ({memory_pressure: "short of memory", no_lease: "short of leases"})[reason] ?? words(reason);
  const reasons = Object.keys(limit.blocked);
  if (isTemplate(limit)) return reasons.map(reason => `${plural(limit.blocked[reason], "group")} ${wording(reason)}`).join(", ");
  if (reasons.length > 0) return wording(reasons[0]);
  if (!limit.hold) return "";
  return limit.hold.reason === "full" ? `short of ${limit.hold.resource}` : wording(limit.hold.reason);
}

// Only a bound has a bar to fill.
function meter(series, [used, most], unit, format = count) {
  if (most === null) return html("div", "meter", `${format(used)} `, html("span", "soft", unit));
  const fill = html("div", {});
  fill.style.width = Math.min(100, 100 * used / (most || 1)) + "%";
  return html("div", `meter ${series}${used > 0 && used >= most ? " bad" : ""}`,
      `${format(used)} / ${format(most)} `, html("span", "soft", unit), html("div", "track", fill));
}

// A template's figures are sums, but its bounds are those of each group made from it.
function meters(limit) {
  const of = (series, [used, most], unit, format = count) => isTemplate(limit) && most !== null
      ? meter(series, [used, null], `${unit}, up to ${format(most)} each`, format)
      : meter(series, [used, most], unit, format);
  const [waiting] = limit.queue;
  const slots = limit.slots[0] === 1 && (limit.slots[1] === null || isTemplate(limit)) ? "slot" : "slots";
  return [
    html("div", {}, of("running", limit.slots, slots),
        limit.memory[1] !== null && of("running", limit.memory, "MiB booked", mebibytes),
        limit.cost[1] !== null && of("running", limit.cost, "cost"),
        limit.bypassing > 0 && html("div", "soft", `and ${count(limit.bypassing)} without a slot`)),
    html("div", {}, limit.queues ? of("waiting", limit.queue, "waiting") : html("span", "soft",
        "does not queue", waiting > 0 && `; other limits hold ${count(waiting)}`))];
}

const meanWait = ({admitted, waited_ms}) => admitted > 0 ? time(waited_ms / admitted) : "–";

function activity(recent) {
  const refused = sum(recent.refused);
  if (recent.admitted + refused + recent.cancelled === 0) return html("div", "soft", "none admitted or refused");
  return html("div", {},
      html("div", {}, `${count(recent.admitted)} admitted`,
          recent.admitted > 0 && html("span", "soft", `, mean wait ${meanWait(recent)}`)),
      refused > 0 && html("div", {}, html("span", "bad", `${count(refused)} refused`),
          html("span", "soft", `: ${byReason(recent.refused)}`)),
      recent.cancelled > 0 && html("div", "soft", `${count(recent.cancelled)} cancelled`));
}

export function limitRow(limit, view) {
  const blocked = blockage(limit);
  const {admitted, refused, cancelled} = limit.recent;
  const isIdle = limit.running + limit.bypassing + limit.queue[0] + admitted + sum(refused) + cancelled === 0;
  const isChosen = limit.kind !== "total" && limit.kind === view.kind && limit.name === view.name;
  const classes = ["row", blocked && !isTemplate(limit) && "blocked", isIdle && "idle"].filter(Boolean);
  return html("div", {class: classes.join(" "), "data-key": keyOf(limit)},
      html("div", {},
          html("button", {class: "name", "data-choose": keyOf(limit), "aria-current": isChosen, title: "Show its history"},
              nameOf(limit)),
          " ", html("span", "soft", kindOf(limit))),
      html("div", {},
          blocked ? html("span", isTemplate(limit) ? "bad" : "badge bad", blocked) : html("span", "soft", isIdle ? "idle" : "has room"),
          limit.holds > 0 && ` holds ${count(limit.holds)}`),
      ...meters(limit), activity(limit.recent));
}

export function showBlocked({count: all, rows}) {
  const worst = rows.slice(0, 5);
  const chip = limit => html("button", {"data-key": keyOf(limit), "data-choose": keyOf(limit), "data-find": limit.name},
      limit.kind !== "total" && html("span", "soft", kindOf(limit) + " "), html("b", {}, nameOf(limit)), " ",
      html("span", "bad", blockage(limit)), limit.holds > 0 && `, holds\u00a0${count(limit.holds)}`);
  show(byId("blocked"), ...all === 0 ? [html("span", "good", "Nothing is full or held up.")] : worst.map(chip),
      ...all > worst.length ? [html("a", {href: "#limits"}, `and ${count(all - worst.length)} more`)] : []);
}

export function showTiles(total) {
  const {recent, slots, queue} = total;
  const refused = sum(recent.refused);
  const tile = (href, title, figure, note, tone = "") => html("a", {class: "card", href},
      html("div", "soft", title), html("div", "figure " + tone, figure), html("div", "soft", note));
  show(byId("tiles"),
      tile("#running", "Running", count(total.running + total.bypassing),
          slots[1] === null ? "no limit on slots" : `${count(slots[0])} of ${plural(slots[1], "slot")} in use`),
      tile("#waiting", "Waiting", count(queue[0]),
          !total.queues ? "the total does not queue" : queue[1] === null ? "no limit on places" : `of ${plural(queue[1], "place")}`),
      tile("#history", "Admitted in 1 min", count(recent.admitted), `mean wait ${meanWait(recent)}`),
      tile("#history", "Refused in 1 min", count(refused),
          [byReason(recent.refused), recent.cancelled > 0 && `${count(recent.cancelled)} more cancelled`]
              .filter(Boolean).join("; "), refused > 0 ? "bad" : ""));
}
