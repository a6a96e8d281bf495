// Numbers and names as an operator reads them.

export const count = number => number.toLocaleString("en", {maximumFractionDigits: number < 100 ? 1 : 0});
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const mebibytes = bytes => count(bytes / 2 ** 20);
export const time = ms => ms < 1000 ? count(ms) + " ms" : ms < 120e3 ? count(ms / 1e3) + " s" : count(ms / 60e3) + " min";
export const clock = date => date.toLocaleTimeString("en-GB");
export const words = name => name.replaceAll("_", " ");
export const sum = counts => Object.values(counts).reduce((a, b) => a + b, 0);
export const byReason = counts => Object.entries(counts).sort(([, a], [, b]) => b - a)
    .map(([reason, times], _, all) => (all.length > 1 ? count(times) + " " : "") + words(reason)).join(", ");
