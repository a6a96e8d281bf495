// Sending queries, and stopping them.

import {byId} from "./dom.js";
import {plural, time} from "./words.js";

async function request(path, options) {
  try {
    const reply = await fetch(path, options);
    return {status: reply.status, ok: reply.ok, message: (await reply.json()).errorMessage};
  } catch {
    return {status: 0, ok: false};
  }
}

// A browser opens only six connections to a server, so each button waits for its answers.
function sends(id, noun, copies, query, priority) {
  byId(id).onclick = async () => {
    const start = performance.now();
    const outcomes = [];
    const report = () => {
      const parts = [...Map.groupBy(outcomes, outcome => outcome.text).values()].map(same =>
          `${same.length} ${same[0].text}${same[0].ok ? " in " + time(same.at(-1).took) : ""}`);
      if (outcomes.length < copies) parts.push(`${copies - outcomes.length} under way`);
      byId(id + "-answer").textContent = `Sent ${plural(copies, noun)}: ${parts.join("; ")}.`;
    };
    byId(id).disabled = true;
    report();
    await Promise.all(Array.from({length: copies}, async () => {
      const body = JSON.stringify({query, context: {priority, user: "browser"}});
      const {ok, status, message} = await request("sql", {method: "POST", body});
      const text = ok ? "finished" : status === 0 ? "got no answer"
          : `${status === 429 || status === 503 ? "refused" : "failed"}, as ${message}`;
      outcomes.push({ok, text, took: performance.now() - start});
      report();
    }));
    byId(id).disabled = false;
  };
}

sends("lookup", "look-up", 1, "SELECT * FROM customers WHERE id = 7", 0);
sends("reports", "report", 4, "SELECT sum(cents % (c.id + 1)) FROM orders, customers c WHERE c.id < 400", -1);

// Rows move under the pointer, so it always asks. The token stays in its field, and nowhere else.
export function askToStop(id, onStopped) {
  byId("stop-id").textContent = id;
  byId("stop-answer").textContent = "";
  byId("stop").onsubmit = event => {
    event.preventDefault();
    stop(id, onStopped);
  };
  byId("stop").showModal();
}

async function stop(id, onStopped) {
  byId("stop-answer").textContent = "";
  // A header takes bytes, and the server's token may be any UTF-8.
  const token = String.fromCharCode(...new TextEncoder().encode(byId("token").value.trim()));
  const {ok, status, message} = await request("sql?" + new URLSearchParams({id}),
      {method: "DELETE", headers: {Authorization: "Bearer " + token}, signal: AbortSignal.timeout(10000)});
  if (ok) {
    byId("stop").close();
    return onStopped();
  }
  byId("stop-answer").textContent = ({0: "The server did not answer.", 401: "That is not the server's token.",
      404: "It has ended, or is already stopping."})[status] ?? message;
}

byId("stop-close").onclick = () => byId("stop").close();
