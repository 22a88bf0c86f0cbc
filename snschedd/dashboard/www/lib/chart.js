// Line charts in SVG. The pointer or the arrow keys move a cursor, and the legend reads out what is under it.
import {fill, h, svg} from './dom.js';
import {moment, NONE} from './format.js';

/** @typedef {[number, number | null]} Point A null is a gap. */
/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} tone
 * @property {Point[]} points In the order of x.
 * @property {number} [step] Each point holds from its x for this long. Without it, a point holds up to its x.
 * @property {Point[]} [lower] With `upper`, a band to shade.
 * @property {Point[]} [upper]
 * @property {boolean} [dashed]
 * @property {boolean} [filled]
 * @property {number} [mark] An x at which to stand a dotted line.
 */
/**
 * @typedef {object} Axis
 * @property {number} min
 * @property {number} max
 * @property {(most: number) => [number, string][]} ticks
 * @property {(n: number) => string} show
 * @property {number} [step] The cursor reads out whole steps, which start at `min`.
 */

const MARGIN = {left: 68, right: 30, top: 10, bottom: 24};
const CURSOR_STEPS = 50;

/**
 * @param {number} most
 * @param {(n: number) => string} show
 * @param {boolean} binary
 * @returns {Axis}
 */
export function amountAxis(most, show, binary = false) {
  const max = most || 1;
  return {
    min: 0,
    max,
    show,
    ticks: (wanted) => {
      const least = max / wanted,
        decade = 10 ** Math.floor(Math.log10(least));
      const step = binary
        ? 2 ** Math.ceil(Math.log2(least))
        : decade * ([1, 2, 5].find((k) => k * decade >= least) || 10);
      return Array.from({length: Math.floor(max / step + 1e-9) + 1}, (_, i) => [i * step, i ? show(i * step) : '0']);
    },
  };
}

/**
 * In Unix seconds, with ticks on local hours and midnights.
 * @param {number} min
 * @param {number} max
 * @param {number} slot
 * @returns {Axis}
 */
export function timeAxis(min, max, slot) {
  return {
    min,
    max,
    step: slot,
    show: (s) => `${moment(s * 1000)}–${moment((s + slot) * 1000).slice(-'00:00'.length)}`,
    ticks: (wanted) => {
      const step = 60 * ([1, 5, 15, 60, 180, 360, 720, 1440, 2880].find((m) => m * 60 >= (max - min) / wanted) || 5760);
      const zone = new Date(max * 1000).getTimezoneOffset() * 60;
      /** @type {[number, string][]} */
      const ticks = [];
      for (let at = Math.ceil((min - zone) / step) * step + zone; at <= max; at += step) {
        const [day, time] = moment(at * 1000).split(/, | at /);
        ticks.push([at, step >= 86400 || time === '00:00' ? day : time]);
      }
      return ticks;
    },
  };
}

/**
 * @param {Point[]} points
 * @param {number | undefined} step
 * @returns {[number, number][][]} The stretches between gaps.
 */
function stretches(points, step) {
  /** @type {[number, number][][]} */
  const all = [[]];
  for (const [x, y] of points) {
    if (y === null) all.push([]);
    else if (step) all[all.length - 1].push([x, y], [x + step, y]);
    else all[all.length - 1].push([x, y]);
  }
  return all.filter((stretch) => stretch.length);
}

/**
 * @param {Series} series
 * @param {number} x
 */
function valueAt({points, step}, x) {
  const found = points.find(([from]) => (step ? from <= x && x < from + step : from >= x));
  return found ? found[1] : null;
}

/**
 * @param {Axis} axis
 * @param {number} part Of its length.
 */
function positionOn({min, max, step}, part) {
  const along = part * (max - min);
  return min + (step ? Math.min(Math.floor(along / step), Math.ceil((max - min) / step) - 1) * step : along);
}

/**
 * @param {Series[]} series
 * @param {Axis} x
 * @param {Axis} y
 * @param {DOMRectReadOnly} size
 */
function draw(series, x, y, {width, height}) {
  const right = width - MARGIN.right,
    bottom = height - MARGIN.bottom;
  /** @param {number} n */
  const px = (n) => MARGIN.left + ((n - x.min) / (x.max - x.min)) * (right - MARGIN.left);
  /** @param {number} n */
  const py = (n) => bottom - ((n - y.min) / (y.max - y.min)) * (bottom - MARGIN.top);
  /** @param {[number, number][]} points */
  const path = (points) => `M${points.map((p) => `${px(p[0]).toFixed(1)} ${py(p[1]).toFixed(1)}`).join('L')}`;
  /** @param {Series} s */
  const shade = (s) =>
    s.lower && s.upper
      ? path([...stretches(s.lower, s.step).flat(), ...stretches(s.upper, s.step).flat().reverse()])
      : stretches(s.points, s.step)
          .map((run) => path([[run[0][0], y.min], ...run, [run[run.length - 1][0], y.min]]))
          .join('');
  return svg(
    'svg',
    {'aria-hidden': 'true'},
    ...y
      .ticks(5)
      .flatMap(([n, text]) => [
        svg('line', {class: 'grid', x1: MARGIN.left, x2: right, y1: py(n), y2: py(n)}),
        svg('text', {x: MARGIN.left - 8, y: py(n) + 4, 'text-anchor': 'end'}, text),
      ]),
    ...x
      .ticks(Math.max((right - MARGIN.left) / 70, 2))
      .map(([n, text]) => svg('text', {x: px(n), y: height - 5, 'text-anchor': 'middle'}, text)),
    ...series.map((s) =>
      svg(
        'g',
        {class: s.tone},
        (s.filled || s.lower) && svg('path', {class: 'area', d: shade(s)}),
        svg('path', {class: s.dashed ? 'curve dashed' : 'curve', d: stretches(s.points, s.step).map(path).join('')}),
        s.mark !== undefined &&
          svg('line', {class: 'mark', x1: px(s.mark), x2: px(s.mark), y1: MARGIN.top, y2: bottom}),
        s.mark !== undefined && svg('path', {class: 'pin', d: `M${px(s.mark)} ${MARGIN.top + 2}l-5 -8h10z`}),
      ),
    ),
  );
}

/**
 * @param {string} title For those who cannot see it.
 * @param {Series[]} series
 * @param {Axis} x
 * @param {Axis} y
 */
export function chart(title, series, x, y) {
  const legend = h('figcaption');
  const cursor = svg('line', {class: 'cursor', y1: MARGIN.top});
  const plot = h('div', {
    class: 'plot',
    tabindex: 0,
    role: 'application',
    'aria-label': `${title}. Arrow keys read it out.`,
  });
  const span = () => plot.clientWidth - MARGIN.left - MARGIN.right;
  let part = 0;

  /** @param {number} index Of the one series not to dim, or -1 to dim none. */
  function stress(index) {
    plot.querySelectorAll('g').forEach((g, i) => g.classList.toggle('dim', index >= 0 && i !== index));
  }

  /** @param {number | null} to A share of the width, or null for no cursor. */
  function point(to) {
    part = Math.min(Math.max(to || 0, 0), 1);
    const at = positionOn(x, part);
    for (const end of ['x1', 'x2']) cursor.setAttribute(end, String(to === null ? -1 : MARGIN.left + part * span()));
    fill(
      legend,
      ...series.map((s, index) => {
        const value = valueAt(s, at);
        return h(
          'span',
          {class: s.tone, pointerenter: () => stress(index), pointerleave: () => stress(-1)},
          h('span', {class: s.dashed ? 'key dashed' : 'key'}),
          s.label,
          to !== null && h('strong', {}, ` ${value === null ? NONE : y.show(value)}`),
        );
      }),
      to !== null && h('span', {class: 'faint'}, `at ${x.show(at)}`),
    );
  }

  plot.addEventListener('pointermove', (e) =>
    point((e.clientX - plot.getBoundingClientRect().left - MARGIN.left) / span()),
  );
  plot.addEventListener('pointerleave', () => point(null));
  plot.addEventListener('blur', () => point(null));
  plot.addEventListener('keydown', (e) => {
    /** @type {Record<string, number>} */
    const moves = {ArrowLeft: -1 / CURSOR_STEPS, ArrowRight: 1 / CURSOR_STEPS, Home: -1, End: 1};
    if (!moves[e.key] || e.altKey) return;
    e.preventDefault();
    legend.setAttribute('aria-live', 'polite');
    point(part + moves[e.key]);
  });
  const observer = new ResizeObserver(([{contentRect}], self) => {
    if (!plot.isConnected) return self.disconnect();
    const drawing = draw(series, x, y, contentRect);
    cursor.setAttribute('y2', String(contentRect.height - MARGIN.bottom));
    drawing.append(cursor);
    return fill(plot, drawing);
  });
  observer.observe(plot);
  point(null);
  return h('figure', {class: 'chart'}, plot, legend);
}
