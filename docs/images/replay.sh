#!/usr/bin/env bash
# Makes replay.png from a generated trace. Usage: replay.sh PATH/TO/laneway. Needs Chromium.
set -euo pipefail
laneway=$(realpath "$1")
picture=$(dirname "$(realpath "$0")")/replay.png
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# An hour of short dashboard queries, and long reports that come in two waves.
awk 'function uniform() { seed = seed * 48271 % 2147483647; return seed / 2147483647 }
function draw(mean) { return -log(uniform()) * mean }
function wave(t, middle, width) { return exp(-((t - middle) / width) ^ 2) }
BEGIN {
  seed = 1
  print "arrival_s,duration_s,cost"
  for (t = 0; t < 3600; t += draw(1 / 12)) printf "%.3f,%.3f,1\n", t, draw(0.2)
  for (t = 0; t < 3600; t += draw(1 / 2)) {
    per_second = 0.25 + 0.85 * wave(t, 1000, 260) + 0.7 * wave(t, 2400, 200)
    if (uniform() < per_second / 2) printf "%.3f,%.3f,100\n", t, 10 + draw(10)
  }
}' >queries.csv

echo '{"version": 1, "total": {"max_concurrency": 16}}' >one-queue.json
echo '{"version": 1, "total": {"max_concurrency": 16},
  "laning": {"type": "cost", "threshold": 100},
  "lanes": [{"name": "small"}, {"name": "large", "max_concurrency": 12}]}' >lanes.json
"$laneway" replay queries.csv --config one-queue.json --config lanes.json --html replay.html

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars --user-data-dir="$work/profile")
if ((EUID == 0)); then flags+=(--no-sandbox); fi
chromium "${flags[@]}" --window-size=1200,738 --screenshot="$picture" replay.html
