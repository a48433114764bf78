import type { JSX } from "preact";
import { shortId } from "../../../names.js";
import type { Status } from "../../../workflows/status/operations.js";
import { now } from "../api.js";
import { type Peer, worstFirst } from "../health/health.js";
import { useWidth } from "../parts/placement.js";
import { ago, clip, plural, visible } from "../wording.js";

const DRAWN = 8;
const HEIGHT = 68;
const ROW = HEIGHT + 16;
const CHAR = 8.2;

interface BoxProps {
  x: number;
  y: number;
  width: number;
  tone: string;
  name: string;
  line: string;
  fingerprint: string | null;
  isVault?: true;
}

function Box({ x, y, width, tone, name, line, fingerprint, isVault }: BoxProps): JSX.Element {
  return (
    <g class={`node ${tone}`} transform={`translate(${x + 1} ${y + 1})`}>
      <rect width={width - 2} height={HEIGHT - 2} rx="10" />
      <circle cx="17" cy="18" r="4.5" />
      <text x="29" y="23" class="name">
        {clip(visible(name), Math.floor((width - 38) / CHAR))}
      </text>
      <text x="12" y="41" class="line">
        {line}
      </text>
      <text x="12" y="57" class="key">
        {fingerprint ? `key ${shortId(fingerprint)}` : isVault ? "vault" : "no key pinned yet"}
      </text>
    </g>
  );
}

/** This node and its peers: on both sides of it where there is room, and under it on a phone. */
export function FleetMap({ status, peers }: { status: Status; peers: readonly Peer[] }): JSX.Element {
  const [box, width] = useWidth();
  const worst = new Set(peers.toSorted(worstFirst).slice(0, DRAWN));
  const drawn = peers.filter((peer) => worst.has(peer));
  const isNarrow = width < 520;
  const sides = width >= 900 && drawn.length > 1 ? 2 : 1;
  const size = isNarrow ? width - 96 : 200;
  const rows = Math.ceil(drawn.length / sides);
  const height = Math.max(isNarrow ? rows + 1 : rows, 1) * ROW - (ROW - HEIGHT);
  const self = {
    x: sides === 2 || rows === 0 ? (width - size) / 2 : 0,
    y: isNarrow ? 0 : (height - HEIGHT) / 2,
  };

  const draw = (peer: Peer, index: number): JSX.Element => {
    const isLeft = sides === 2 && index % 2 === 0;
    const inColumn = sides === 2 && !isLeft ? drawn.length - rows : rows;
    const row = Math.floor(index / sides) + (isNarrow ? 1 : (rows - inColumn) / 2);
    const [x, y] = [isLeft ? 0 : width - size, row * ROW];
    const [fromX, fromY] = [isLeft ? self.x : self.x + size, self.y + HEIGHT / 2];
    const [toX, toY] = [isLeft ? size : x, y + HEIGHT / 2];
    const bend = fromX + (toX - fromX) * 0.3;
    const path = isNarrow
      ? `M10 ${HEIGHT}V${toY - 12}q0 12 12 12H${toX}`
      : `M${fromX} ${fromY}C${bend} ${fromY} ${fromX} ${toY} ${(fromX + toX) / 2} ${toY}H${toX}`;
    return (
      <g key={peer.address ?? peer.fingerprint}>
        <g class={`wire ${peer.tone}`}>
          <path d={path} />
          <text x={toX + (isLeft ? 8 : -8)} y={toY - 7} text-anchor={isLeft ? "start" : "end"}>
            {peer.pending > 0 &&
              `${peer.pending.toLocaleString("en", { notation: "compact" })} ${isNarrow ? "due" : "pending"}`}
          </text>
        </g>
        <Box {...peer} x={x} y={y} width={size} line={`${peer.state} · ${ago(peer.seenAt, now())}`} />
      </g>
    );
  };
  const label = `${status.name} and ${plural(peers.length, "peer")}. The table of peers says the same in words.`;
  return (
    <div ref={box} class="map">
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label={visible(label)}>
          {drawn.map(draw)}
          <Box
            {...self}
            width={size}
            tone="self"
            name={status.name}
            line={`This node · ${status.mode}`}
            fingerprint={status.fingerprint}
          />
        </svg>
      )}
      {peers.length > DRAWN && (
        <p class="muted">
          The {DRAWN} of {peers.length} peers that most need attention.
        </p>
      )}
    </div>
  );
}
