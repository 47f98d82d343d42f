// The Vega-Lite charts. Their colours are the style sheet's variables, so they follow the theme.

const [ACCENT, INK, MUTED, LINE] = ["c0", "ink", "muted", "line"].map((name) => `var(--${name})`);
const CONFIG = {
  background: null,
  font: "system-ui, sans-serif",
  view: { stroke: null },
  axis: {
    domain: false, ticks: false, title: null, gridColor: LINE,
    labelColor: MUTED, labelFontSize: 12, labelPadding: 6,
  },
};
const charts = new Map();

/** Draws `specAt(width)` once `node` has a width, and again whenever that changes. */
function chart(node, specAt) {
  let drawn = 0, view;
  const observer = new ResizeObserver(() => requestAnimationFrame(async () => {
    const width = node.clientWidth;
    if (!width || width === drawn) return;
    drawn = width;
    view?.finalize();
    const spec = { config: CONFIG, width, autosize: { type: "fit-x", contains: "padding" }, ...specAt(width) };
    view = await vegaEmbed(node, spec, { actions: false, renderer: "svg" });
    view.view.addEventListener("click", (_, item) => item?.datum?.route && go(item.datum.route));
  }));
  observer.observe(node);
  charts.set(node, () => (observer.disconnect(), view?.finalize()));
}

function dropUnusedCharts() {
  for (const [node, drop] of charts) if (!node.isConnected) drop(), charts.delete(node);
}

function mapSpec(width) {
  const extent = (side) => Math.max(...data.topics.map(({ place }) => place[side])) + 0.5;
  const cell = width / extent(0);
  const hasLabels = cell > 44;
  const diameter = Math.min(cell * (hasLabels ? 0.68 : 0.95), 60);
  const largest = data.shares[bySize[0]][0];
  const values = data.topics.map(({ name, place: [x, y], similar }, k) => {
    const [x2, y2] = data.topics[similar[0] ?? k].place;
    const own = Math.max(diameter * Math.sqrt(Math.max(data.shares[k][0], 0) / largest), Math.min(19, diameter));
    const tip = `${k} · ${name}: ${percent(data.shares[k][0])}`;
    return { k, x, y, x2, y2, tip, area: own ** 2, below: own / 2 + 9, word: name.split(", ")[0], route: `topic/${k}` };
  });
  const axis = (field, side) => ({ field, type: "quantitative", axis: null, scale: { domain: [0, extent(side)] } });
  const link = { cursor: "pointer", tooltip: { expr: "datum.tip" } };
  const label = { type: "text", ...link, aria: false, dy: { expr: "datum.below" }, fontSize: 11, limit: cell * 1.05 };
  const word = { text: { field: "word" } };
  return {
    description: "A map of the topics. Each topic's page lists those most like it.",
    height: Math.min(cell, 90) * extent(1),
    padding: { top: 0, bottom: 8, left: 0, right: 0 },
    autosize: "none",
    data: { values },
    encoding: { x: axis("x", 0), y: axis("y", 1) },
    layer: [
      { mark: { type: "rule", color: "var(--other)", aria: false }, encoding: { x2: { field: "x2" }, y2: { field: "y2" } } },
      {
        mark: { type: "circle", ...link, fill: "var(--tint)", stroke: ACCENT, strokeWidth: 1.2, opacity: 1 },
        encoding: { size: { field: "area", type: "quantitative", scale: null }, description: { field: "tip" } },
      },
      { mark: { type: "text", ...link, aria: false, color: INK, fontSize: 11, fontWeight: 600 }, encoding: { text: { field: "k" } } },
      // The first is a halo, which keeps the lines from crossing the word.
      ...(hasLabels ? [{ stroke: "var(--card)", strokeWidth: 4, strokeJoin: "round" }, { color: INK }] : [])
        .map((paint) => ({ mark: { ...label, ...paint }, encoding: word })),
    ],
  };
}

/** A topic's share in each group, or over time, from `rows` of label, size, estimate, low and high. */
function sharesSpec(rows, overall, period, width) {
  // A group of few threads has a vast interval, which must not flatten all the others.
  const tops = rows.map((row) => row.high ?? 0).sort((a, b) => a - b);
  const most = Math.max(overall, ...rows.map((row) => (row.high === null ? 0 : row.estimate)));
  const top = Math.min(1, 1.05 * Math.max(most, Math.min(tops.at(-1), 2 * tops[tops.length >> 1] + most), 0.01));
  const within = (x) => (x === null ? null : Math.min(Math.max(x, 0), top));
  const values = rows.map((row) => ({
    group: period ? Date.parse(`${row.start}Z`) : row.label,
    estimate: within(row.estimate), low: within(row.low), high: within(row.high),
    tip: `${row.label}: ${percent(row.estimate)} (${interval(row.low, row.high)}), ${count(row.size, "message")}`,
  }));
  const [along, across] = period ? ["x", "y"] : ["y", "x"];
  const share = (field) => ({ field, type: "quantitative", scale: { domain: [0, top] }, axis: { format: "~%", tickCount: 5 } });
  const group = period
    ? { field: "group", type: "temporal", scale: { type: "utc" }, axis: { grid: false, tickCount: Math.ceil(width / 110) } }
    : { field: "group", type: "nominal", sort: null, axis: { labelColor: INK, labelLimit: width * 0.42 } };
  const bounded = [{ filter: "datum.high !== null" }];
  const range = period ? { type: "area", opacity: 0.2 } : { type: "rule", strokeWidth: 2 };
  const estimate = { [along]: group, [across]: share("estimate") };
  return {
    description: "The topic's share with its interval. The table below has the same numbers.",
    height: period ? 240 : 24 * rows.length,
    data: { values },
    layer: [
      { data: { values: [{ overall }] }, mark: { type: "rule", color: MUTED, strokeDash: [4, 4], aria: false }, encoding: { [across]: share("overall") } },
      { mark: { ...range, color: ACCENT, aria: false }, encoding: { [along]: group, [across]: share("low"), [`${across}2`]: { field: "high" } } },
      ...(period ? [{ transform: bounded, mark: { type: "line", color: ACCENT, aria: false }, encoding: estimate }] : []),
      {
        mark: {
          type: "point", stroke: ACCENT, strokeWidth: 1.2, opacity: 1, size: period ? 24 : 60, tooltip: { expr: "datum.tip" },
          fill: { expr: `datum.high === null ? "var(--card)" : "${ACCENT}"` },
        },
        encoding: { ...estimate, description: { field: "tip" } },
      },
    ],
  };
}
