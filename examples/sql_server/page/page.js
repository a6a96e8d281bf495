// Asks the server for the part that the operator has chosen, and says when the answer is stale.

import {askToStop} from "./actions.js";
import {byId, show} from "./dom.js";
import {showHistory} from "./history.js";
import {showBlocked, showTiles} from "./limits.js";
import {showLists} from "./lists.js";
import {clock} from "./words.js";

const pollPeriod = 1000;
const staleAfter = 3000;
const giveUpAfter = 10000;

// What is asked of the server: a text to find, a limit for the charts, and the page of each list.
const view = {find: "", kind: "total", name: "", limits: 0, waiting: 0, running: 0};
let shown = null;
let shownAt = null;
let isHeld = false;
let isStale = false;
let poll = new AbortController();

function showState() {
  const trouble = shown && [shown.state !== "open" && shown.state, shown.shadow && "shadow mode",
      shown.memory_pressure !== "none" && `${shown.memory_pressure} memory pressure`].filter(Boolean).join(", ");
  const [text, tone] = isStale ? ["no answer", "bad"] : !shown ? ["connecting", ""]
      : isHeld ? [`held at ${clock(shownAt)}`, ""] : trouble ? [trouble, "bad"] : ["open", "good"];
  byId("state").className = "badge " + tone;
  show(byId("state"), new Text(text));
  document.title = (tone === "good" ? "" : text + " · ") + "Laneway SQL server";
  document.body.classList.toggle("stale", isStale);
  byId("stale").hidden = !isStale;
  show(byId("stale"), new Text(!isStale ? "" : shown
      ? `Stale: the server has not answered since ${clock(shownAt)}. These figures are from then. Trying again.`
      : "The server has not answered. Trying again."));
}

// A frozen server keeps a request open, so silence counts as well as failure.
async function refresh() {
  poll.abort();
  const {signal} = poll = new AbortController();
  const after = (delay, action) => setTimeout(() => signal.aborted || action(), delay);
  const setStale = value => { isStale = value; showState(); };
  const timers = [after(staleAfter, () => setStale(true)), after(giveUpAfter, refresh)];
  const answer = await fetch("overview?" + new URLSearchParams(view), {signal, cache: "no-store"})
      .then(reply => reply.ok ? reply.json() : null).catch(() => null);
  if (signal.aborted) return;
  timers.forEach(clearTimeout);
  if (!isHeld || !answer) after(pollPeriod, refresh);
  if (answer) {
    [shown, shownAt] = [answer, new Date()];
    for (const list of ["limits", "waiting", "running"]) view[list] = answer[list].page;
    showBlocked(shown.blocked);
    showTiles(shown.total);
    showHistory(shown, view, shownAt);
    showLists(shown, view);
  }
  setStale(!answer);
}

function change(settings) {
  Object.assign(view, settings);
  refresh();
}

function find(text, settings = {}) {
  byId("find").value = text;
  change({find: text, limits: 0, waiting: 0, running: 0, ...settings});
}

document.querySelector("main").onclick = ({target}) => {
  const data = target.closest("button")?.dataset ?? {};
  if (data.stop) askToStop(data.stop, refresh);
  if (data.list) change({[data.list]: data.page});
  if (!data.choose) return;
  const [kind, name] = JSON.parse(data.choose);
  if (data.find === undefined) change({kind, name}); else find(data.find, {kind, name});
  byId("history").scrollIntoView({block: "nearest"});
};
byId("unchoose").onclick = () => find("", {kind: "total", name: ""});
byId("find").oninput = ({target}) => find(target.value);

byId("hold").onclick = ({target}) => {
  target.ariaPressed = isHeld = !isHeld;
  if (isHeld && shown && !isStale) poll.abort(); else refresh();
  showState();
};

// A hidden tab's timers may run only once a minute.
document.onvisibilitychange = () => document.hidden || isHeld || refresh();
refresh();
