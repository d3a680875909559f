import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import UPlot from 'uplot';
import type { Estimate } from '../queries/views/responses.js';
import { day, DAY_MS } from './format.js';

/** Times are epoch milliseconds, and colours are names of the style sheet's variables. */
export interface Drawing {
  /** Evenly spaced, or with whole steps missing. A point without an estimate is a gap. */
  points: { at: number; estimate: Estimate | null; text: string }[];
  step: number;
  /** How long before its point a tick stands. A week's point is in its middle, and its tick on its Monday. */
  tickLead?: number;
  /** A figure that holds for a period. */
  levels?: (Estimate & {
    from: number;
    to: number;
    colour: string;
    labelBefore?: string;
    labelAfter?: string;
  })[];
  marks?: { at: number; label: string; colour: string }[];
  height: number;
  zone?: string;
}

const TICK_SPACE = 64;
const FONT = 'system-ui, sans-serif';

const colourOf = (name: string): string =>
  getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** A line with its interval. Below it stands the text of the point under the cursor, or else of the latest one. */
export function Chart({ label, ...drawing }: Drawing & { label: string }): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const [hovered, setHovered] = useState<number | null>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    let plot: UPlot | undefined;
    const draw = (): void => {
      plot?.destroy();
      plot = plotOf(drawing, element, setHovered);
    };
    const resized = new ResizeObserver(draw);
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    resized.observe(element);
    scheme.addEventListener('change', draw);
    return () => {
      resized.disconnect();
      scheme.removeEventListener('change', draw);
      plot?.destroy();
    };
  }, [JSON.stringify(drawing)]);
  const { points, height } = drawing;
  return (
    <figure class="chart">
      <div ref={holder} role="img" aria-label={label} style={{ height: `${height}px` }} />
      <figcaption>{(points[hovered ?? -1] ?? points.findLast(({ estimate }) => estimate))?.text}</figcaption>
    </figure>
  );
}

/** Ticks are taken from the points themselves, and the latest always has one. */
function ticksOf(times: readonly number[], step: number, width: number): number[] {
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const steps = Math.ceil(((last - first) / step + 1) / Math.max(1, width / TICK_SPACE));
  const stride = step * (step === DAY_MS && steps > 3 ? 7 * Math.ceil(steps / 7) : steps);
  return Array.from(
    { length: Math.floor((last - first) / stride) + 1 },
    (_, n) => last - n * stride,
  ).reverse();
}

function plotOf(drawing: Drawing, holder: HTMLElement, onHover: (at: number | null) => void): UPlot {
  const { points, step, tickLead = 0, levels = [], height, zone } = drawing;
  const times = points.map(({ at }) => at);
  const columns = (['value', 'low', 'high'] as const).map((name) =>
    points.map(({ estimate }) => estimate?.[name] ?? null),
  );
  const all = [...columns.flat(), ...levels.flatMap(({ value, low, high }) => [value, low, high])].filter(
    (value) => value !== null,
  );
  const [least, most] = all.length > 0 ? [Math.min(...all), Math.max(...all)] : [0, 1];
  const padding = 0.15 * (most - least) || 0.1 * most || 0.01;
  const axis = {
    stroke: colourOf('quiet'),
    font: `11px ${FONT}`,
    ticks: { show: false },
    grid: { stroke: colourOf('line'), width: 1 },
  };
  const edge = { width: 0, points: { show: false } };
  return new UPlot(
    {
      width: holder.clientWidth,
      height,
      padding: [18, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: {
        x: { time: false, range: [(times[0] ?? 0) - step / 2, (times.at(-1) ?? 0) + step / 2] },
        y: { range: [Math.max(0, least - padding), most + padding] },
      },
      axes: [
        {
          ...axis,
          size: 24,
          grid: { show: false },
          splits: () => ticksOf(times, step, holder.clientWidth - 60).map((tick) => tick - tickLead),
          values: (_, ticks) => ticks.map((tick) => day(tick, zone)),
        },
        { ...axis, size: 46, space: 30 },
      ],
      series: [
        {},
        { stroke: colourOf('accent'), width: 2, points: { show: true, size: 4, fill: colourOf('accent') } },
        edge,
        edge,
      ],
      bands: [{ series: [3, 2], fill: `${colourOf('accent')}24` }],
      hooks: {
        draw: [(plot) => annotate(plot, drawing)],
        setCursor: [(plot) => onHover(plot.cursor.idx ?? null)],
      },
    },
    [times, ...columns],
    holder,
  );
}

function annotate(plot: UPlot, { levels = [], marks = [] }: Drawing): void {
  const { ctx, bbox } = plot;
  const pixel = devicePixelRatio;
  const right = bbox.left + bbox.width;
  const x = (at: number): number => Math.min(right, Math.max(bbox.left, plot.valToPos(at, 'x', true)));
  const y = (value: number): number => plot.valToPos(value, 'y', true);
  const write = (text: string, left: number, top: number): number => {
    const { width } = ctx.measureText(text);
    ctx.fillText(text, Math.max(bbox.left, Math.min(left, right - width)), top);
    return width;
  };
  ctx.save();
  Object.assign(ctx, { font: `600 ${11 * pixel}px ${FONT}`, textAlign: 'left', textBaseline: 'bottom' });
  for (const { from, to, value, low, high, colour, labelBefore, labelAfter } of levels) {
    const width = Math.max(4 * pixel, x(to) - x(from));
    ctx.fillStyle = `${colourOf(colour)}24`;
    if (low !== null && high !== null) ctx.fillRect(x(from), y(high), width, y(low) - y(high));
    ctx.fillStyle = colourOf(colour);
    ctx.fillRect(x(from), y(value) - pixel, width, 2 * pixel);
    if (labelBefore)
      write(labelBefore, x(from) - ctx.measureText(labelBefore).width - 6 * pixel, y(value) + 6 * pixel);
    if (labelAfter) write(labelAfter, x(to) + 6 * pixel, y(value) - 3 * pixel);
  }
  let free = 0;
  for (const { at, label, colour } of marks.toSorted((a, b) => a.at - b.at)) {
    if (x(at) <= bbox.left || x(at) >= right) continue;
    ctx.fillStyle = colourOf(colour);
    for (let top = bbox.top; top < bbox.top + bbox.height; top += 6 * pixel)
      ctx.fillRect(x(at), top, pixel, 3 * pixel);
    // A label that would run into the one before it is left out.
    if (label && x(at) > free)
      free = x(at) + write(label.slice(0, 24), x(at), bbox.top - 2 * pixel) + 6 * pixel;
  }
  ctx.restore();
}
