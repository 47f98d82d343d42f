// A topic's page.

let weight = 0.6; // kept from topic to topic

function topicView(k = bySize[0]) {
  const topic = data.topics[k];
  const [share, low, high] = data.shares[k];
  const view = copyOf("topic-view", {
    choice: topicOptions(),
    name: topicName(k),
    share: percent(share),
    interval: `(95% interval: ${interval(low, high)})`,
    stability: percent(data.stability?.[k] ?? null, 0),
    coherence: fixed(topic.coherence, 2),
    similar: topic.similar.map(topicLink),
    best: paged(data.best[k], (at) => bestMessage(at, +k)),
    next: data.transitions?.[k].map((row) => nextRow(row, +k)),
    reach: data.transitions?.[k][0].unit === "message" ? "This topic lives in few threads, so the intervals hold for those only." : "",
    breakdowns: data.breakdowns.map((each) => breakdown(each, k)),
  });
  if (!data.stability) view.stability.parentNode.remove();
  bindChoice(view.choice, k, "topic");
  const slider = view.root.querySelector("#relevance");
  slider.value = weight;
  slider.oninput = () => {
    weight = +slider.value;
    view.weight.value = weight.toFixed(1);
    view.terms.replaceChildren(...termRows(topic));
  };
  slider.oninput();
  return view.root;
}

function termRows({ terms, orders }) {
  const shown = orders[Math.round(10 * weight)].map((at) => terms[at]);
  const most = Math.max(...shown.flatMap(([, ...rates]) => rates));
  const bar = (rate, colour) => el("i", { class: colour, style: `width: ${percent(rate / most)}` });
  return shown.map(([term, here, overall]) =>
    tableRow(
      el("a", { href: `#search/${encodeURIComponent(term)}` }, el("bdi", {}, term)),
      el("td", { class: "rates" }, bar(here, "c0"), bar(overall, "other")),
      number(fixed(here, 1)),
      number(fixed(overall, 1))));
}

function bestMessage(at, k) {
  const { text, mix } = data.messages[at];
  const share = new Map(mix).get(k);
  return excerpt(at, clipped(text, 330), share && el("span", {}, `${percent(share, 0)} on this topic`));
}

function nextRow({ topic, share, expected, estimate, low, high, is_clear }, k) {
  // Estimates with no prior can overshoot, and 120% would only puzzle the reader.
  const bounded = (x) => (x > 1 ? "≈100%" : x < 0 ? "≈0%" : percent(x));
  return tableRow(
    topic === k ? "Stays on this topic" : topicLink(topic),
    number(bounded(share)),
    el("td", { class: "number spare" }, bounded(expected)),
    number(el(is_clear ? "b" : "span", {}, points(estimate)), el("small", {}, interval(low, high, points))));
}

function breakdown({ name, period, n_groups, labels, sizes, shares }, k) {
  const length = { hour: 16, month: 7, quarter: 7, year: 4 }[period] ?? 10;
  const rows = shares[k].map(([estimate, low, high], at) => ({
    start: labels[at],
    label: period ? labels[at].slice(0, length).replace("T", " ") : labels[at],
    size: sizes[at], estimate, low, high,
  })).filter((row) => row.estimate !== null);
  if (!rows.length) return "";
  if (!period) rows.sort((a, b) => b.estimate - a.estimate);
  const view = copyOf("breakdown-view", {
    heading: period ? `Share over time, by ${period}` : ["Share by ", el("bdi", {}, name)],
    column: name,
    omitted: [
      period ? `From ${rows[0].label} to ${rows.at(-1).label}. ` : "",
      n_groups > rows.length ? `Of ${count(n_groups, period ?? "group")}, the ${rows.length} with the most to go on are shown. ` : "",
      rows.some((row) => row.high === null) ? "A hollow point has too few threads for an interval." : "",
    ],
    rows: rows.map(({ label, size, estimate, low, high }) =>
      tableRow(el("bdi", {}, label), number(size.toLocaleString("en")), number(percent(estimate)), number(interval(low, high)))),
  });
  chart(view.chart, (width) => sharesSpec(rows, data.shares[k][0], period, width));
  return view.root;
}
