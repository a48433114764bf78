import type { JSX } from "preact";
import { LIMITS } from "../../../limits.js";
import type { TrendPoint } from "../../trend.js";
import { useWidth } from "../parts/placement.js";
import { duration, plural } from "../wording.js";

const [LEFT, TOP, PLOT, AXIS] = [36, 8, 96, 20];
const BARS = { least: 12, most: 60 };

/** The next of 2, 4, 10, 20, 40…, so that the middle line is a whole number. */
function ceiling(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([2, 4, 10].find((step) => step * power >= value) ?? 10);
}

/** The last minutes of writes as bars, or of lag as a line. The window widens as samples gather. */
export function Plot({ points, of }: { points: readonly TrendPoint[]; of: "writes" | "lag" }): JSX.Element {
  const [box, width] = useWidth();
  const each = Math.max(Math.ceil(points.length / BARS.most), 1);
  const values = Array.from({ length: Math.ceil(points.length / each) }, (_, back) => {
    const end = points.length - back * each;
    const group = points.slice(Math.max(end - each, 0), end).map((point) => point[of]);
    return of === "lag" ? Math.max(...group) : group.reduce((sum, value) => sum + value, 0);
  });
  const peak = Math.max(0, ...values);
  const top = ceiling(peak);
  const bars = Math.max(Math.ceil(values.length / BARS.least), 1) * BARS.least;
  const step = (width - LEFT) / bars;
  const x = (back: number): number => width - (back + 1) * step;
  const y = (value: number): number => TOP + PLOT * (1 - value / top);
  const window = duration(bars * each * LIMITS.trendSampleMs);
  const line = values.map((value, back) => `${back ? "V" : `M${width} `}${y(value)}H${x(back)}`).join("");
  const summary =
    of === "lag"
      ? `${plural(points.at(-1)?.lag ?? 0, "frame")} at the last sample, ${peak.toLocaleString("en")} at most`
      : `${plural(
          values.reduce((sum, value) => sum + value, 0),
          "frame",
        )} in ${window}`;
  return (
    <section class="card">
      <div class="title">
        <h2>{of === "lag" ? "Lag of the furthest peer" : "Writes"}</h2>
        <span class="muted">{summary}</span>
      </div>
      <div ref={box} class={`plot ${of}`}>
        {width > 0 && (
          <svg width={width} height={TOP + PLOT + AXIS} role="img" aria-label={`Plot of ${of}: ${summary}`}>
            {[0, top / 2, top].map((value) => (
              <g key={value}>
                <line x1={LEFT} x2={width} y1={y(value)} y2={y(value)} />
                <text x={LEFT - 8} y={y(value) + 4} text-anchor="end">
                  {value.toLocaleString("en", { notation: "compact" })}
                </text>
              </g>
            ))}
            {of === "writes" &&
              values.map((value, back) => (
                <rect key={back} x={x(back) + 1} y={y(value)} width={step - 1.5} height={y(0) - y(value)} rx="1" />
              ))}
            {of === "lag" &&
              line && [<path key="area" class="area" d={`${line}V${y(0)}H${width}Z`} />, <path key="line" d={line} />]}
            <text x={LEFT} y={y(0) + 16}>
              {window} ago
            </text>
            <text x={width} y={y(0) + 16} text-anchor="end">
              now
            </text>
          </svg>
        )}
      </div>
    </section>
  );
}
