import type { Row } from "../harness/row.js";
import { figure } from "../harness/table.js";

const WORKS = ["One durable write, library", "Text recall, library", "Write over MCP", "Recall over MCP"];
const PANEL = { width: 440, height: 290, left: 60, right: 400, top: 62, bottom: 250 };
/** Okabe and Ito's, which readers with any colour vision can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"];

type Point = [size: number, ms: number];

function seriesOf(rows: readonly Row[]): Map<string, Point[]> {
  const series = new Map<string, Point[]>();
  for (const { size, ours, against, theirs } of rows) {
    if (!ours || !theirs || !against || against.startsWith("itself")) continue;
    for (const [name, { median }] of [["fleetmem", ours] as const, [against, theirs] as const]) {
      const points = series.get(name) ?? [];
      if (!points.some(([known]) => known === size)) series.set(name, [...points, [size, median]]);
    }
  }
  return series;
}

/** A logarithmic axis over the powers of ten around the values. */
function axis(values: number[], from: number, to: number): { ticks: number[]; at(value: number): string } {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const span = Math.max(Math.ceil(Math.log10(Math.max(...values))) - low, 1);
  return {
    ticks: Array.from({ length: span + 1 }, (_, step) => 10 ** (low + step)),
    at: (value) => (from + ((to - from) * (Math.log10(value) - low)) / span).toFixed(1),
  };
}

function panel(work: string, series: Map<string, Point[]>): string[] {
  const { left, right, top, bottom } = PANEL;
  const [sizes, times] = [0, 1].map((side) => [...series.values()].flat().map((point) => point[side] as number));
  const [x, y] = [axis(sizes ?? [], left, right), axis(times ?? [], bottom, top)];
  const colourOf = (place: number): string => COLOURS[place % COLOURS.length] as string;
  const legend = [...series.keys()].map(
    (name, place) => `<tspan dx="${place && 14}" fill="${colourOf(place)}">● ${name}</tspan>`,
  );
  return [
    `<text x="${left}" y="24" font-size="14" font-weight="bold">${work}: median ms</text>`,
    `<text x="${left}" y="44">${legend.join("")}</text>`,
    `<text x="${(left + right) / 2}" y="${bottom + 34}" text-anchor="middle">memories</text>`,
    ...x.ticks.map((tick) => `<text x="${x.at(tick)}" y="${bottom + 18}" text-anchor="middle">${figure(tick)}</text>`),
    ...y.ticks.flatMap((tick) => [
      `<path d="M${left} ${y.at(tick)}H${right}" stroke="#ddd"/>`,
      `<text x="${left - 8}" y="${y.at(tick)}" dy="4" text-anchor="end">${figure(tick)}</text>`,
    ]),
    ...[...series.values()].flatMap((points, place) => [
      `<path d="M${points.map(([size, ms]) => `${x.at(size)} ${y.at(ms)}`).join("L")}" fill="none" stroke="${colourOf(place)}" stroke-width="2"/>`,
      ...points.map(([size, ms]) => `<circle cx="${x.at(size)}" cy="${y.at(ms)}" r="3.5" fill="${colourOf(place)}"/>`),
    ]),
  ];
}

/** Cost against size, with both axes logarithmic, as SVG. */
export function plot(rows: readonly Row[]): string {
  const { width, height } = PANEL;
  const panels = WORKS.flatMap((work, place) => {
    const series = seriesOf(rows.filter((row) => row.work === work));
    const corner = `translate(${(place % 2) * width} ${Math.floor(place / 2) * height})`;
    return series.size === 0 ? [] : [`<g transform="${corner}">`, ...panel(work, series), "</g>"];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * width} ${2 * height + 10}" font-family="sans-serif" font-size="12">`,
    "<title>Median time against the number of memories</title>",
    '<rect width="100%" height="100%" fill="white"/>',
    ...panels,
    "</svg>\n",
  ].join("\n");
}
