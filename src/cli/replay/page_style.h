#pragma once

#include <cstddef>
#include <string_view>

namespace laneway::cli {

/// The classes `c0` to `c5` give configs their colours.
inline constexpr std::size_t page_colour_count = 6;

inline constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #5d6779;
  --rule: #e3e6ec; --good: #137a55; --bad: #c62f4a }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --ink: #e6e9ef; --soft: #9aa5b7; --rule: #2d3543;
    --good: #45c295; --bad: #f0778c }
}
.c0 { --c: #e0702a } .c1 { --c: #2f7de1 } .c2 { --c: #1a9e77 }
.c3 { --c: #b45cc7 } .c4 { --c: #b8960c } .c5 { --c: #dd4f72 }
* { box-sizing: border-box }
body { max-width: 1160px; margin: 0 auto; padding: 24px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0 0 2px; font-size: 22px }
h2 { margin: 16px 0 10px; font-size: 16px }
h3 { margin: 0 0 6px; font-size: 14px }
p { margin: 2px 0 }
header { margin-bottom: 14px }
header p, figcaption span, h2 span, h3 span, th, .soft { color: var(--soft); font-weight: 400 }
figure, .card { margin: 0 0 14px; padding: 12px 16px; background: var(--card); overflow-x: auto;
  border: 1px solid var(--rule); border-radius: 8px }
.charts { display: grid; gap: 0 14px; grid-template-columns: repeat(2, minmax(0, 1fr)) }
h2 span { font-size: 14px }
figcaption { margin-bottom: 6px }
.key { display: inline-block; width: 10px; height: 10px; margin-right: 8px; border-radius: 3px;
  background: var(--c) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 0 5px 14px; text-align: right }
th { overflow-wrap: normal; vertical-align: bottom }
td { border-top: 1px solid var(--rule); white-space: nowrap }
.word { min-width: 130px; padding: 5px 14px 5px 0; text-align: left; white-space: normal }
summary { margin-top: 6px; color: var(--soft); cursor: pointer }
.bars { display: grid; grid-template-columns: fit-content(50%) 1fr auto; gap: 8px 12px;
  align-items: center; margin-top: 14px; font-variant-numeric: tabular-nums }
.bars .all { grid-column: 2 / 4 }
.bar { min-width: 2px; height: 14px; border-radius: 3px; background: var(--c) }
.quarters { display: grid; gap: 0 14px; grid-template-columns: repeat(4, minmax(0, 1fr)) }
.quarters figcaption span { display: block }
.run { margin-top: 10px } .run p { margin: 0 } .run p.soft { font-size: 12px }
.run b, .run span { white-space: nowrap }
.run .bar { height: 8px; margin: 3px 0 }
.good { color: var(--good) } .bad { color: var(--bad) }
.legend { display: flex; flex-wrap: wrap; gap: 0 16px; font-size: 13px }
.plot { position: relative; height: 180px; margin: 16px 24px 24px 46px }
svg { display: block; overflow: visible }
.plot > svg { width: 100%; height: 100% }
svg text { fill: var(--soft); font-size: 12px; text-anchor: end }
.x { text-anchor: middle; translate: 0 19px } .y { translate: -7px 4px }
.grid { stroke: var(--rule) } .axis { stroke: var(--soft) }
.level { stroke: var(--ink); stroke-dasharray: 5 4 }
.key.dashed { width: 16px; height: 5px; border-top: 1px dashed; border-radius: 0 }
.line { fill: none; stroke: var(--c); stroke-width: 1.5; stroke-linejoin: round;
  vector-effect: non-scaling-stroke }
.area { fill: var(--c); opacity: .2 }
circle { fill: var(--c) } .chosen { fill: var(--card); stroke: var(--c); stroke-width: 2.5 }
.readouts { position: absolute; inset: 0; display: flex }
.readouts div { outline: 0 }
.readouts div > * { display: none; position: absolute; top: 0; margin: 0; pointer-events: none }
.readouts div:hover > *, .readouts:not(:hover) div:focus > * { display: block }
.readouts hr { height: 100%; border: 0; border-left: 1px solid var(--ink) }
.readouts p { z-index: 1; padding: 4px 10px; border: 1px solid var(--rule); border-radius: 6px;
  background: var(--card); font-size: 13px }
.readouts .left { left: 0 } .readouts .right { right: 0 }
@media (max-width: 1000px) {
  .quarters { grid-template-columns: 1fr 1fr }
  .titles { display: none }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(68px, 1fr)); gap: 2px 4px;
    align-items: end; padding: 8px 0; border-top: 1px solid var(--rule) }
  td, td.word { padding: 0; border: 0; text-align: left }
  td.word { grid-column: 1 / -1; font-weight: 600 }
  td[data-title]::before { content: attr(data-title); display: block; color: var(--soft);
    font-size: 12px; line-height: 1.1; white-space: normal }
  .spare { display: none }
}
@media (max-width: 640px) {
  body { padding: 12px }
  .charts, .quarters { grid-template-columns: 100% }
  figure, .card { padding: 10px 12px }
  .plot { height: 140px }
}
)";

}  // namespace laneway::cli
