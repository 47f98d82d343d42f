// The data, and the small parts that every view is made of. The scripts are joined into one module.
// Users' text only ever becomes a text node or an attribute's value: nothing here parses HTML.

const data = JSON.parse(document.getElementById("data").textContent);
const bySize = [...document.querySelectorAll("#topics tbody tr")].map((row) => +row.dataset.topic);
const PAGE_LENGTH = 25;

function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

/** A copy of a template as `root`, with its slots by name. Those in `content` are filled. */
function copyOf(id, content = {}) {
  const slots = { root: document.getElementById(id).content.cloneNode(true) };
  for (const slot of slots.root.querySelectorAll("[data-slot]")) {
    slots[slot.dataset.slot] = slot;
    slot.append(...[content[slot.dataset.slot] ?? []].flat(2));
  }
  return slots;
}

const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const fixed = (x, digits) => (x === null ? "n/a" : (x + 1e-10).toFixed(digits).replace(/^-(?=[0.]*$)/, ""));
const percent = (x, digits = 1) => (x === null ? "n/a" : `${fixed(100 * x, digits)}%`);
const points = (x) => (x === null ? "n/a" : (x > 0 ? "+" : "") + fixed(100 * x, 1));
const interval = (low, high, format = percent) =>
  low === null || high === null ? "too few threads" : `${format(low)} to ${format(high)}`;
const clipped = (text, n) => ([...text].length > n ? `${[...text].slice(0, n).join("").replace(/\s+\S{0,15}$/, "")}…` : text);

const number = (...children) => el("td", { class: "number" }, children);
const tableRow = (head, ...cells) => el("tr", {}, el("th", { scope: "row" }, head), cells);
const topicName = (k) => [el("span", { class: "badge" }, k), " ", el("bdi", {}, data.topics[k].name)];
const topicLink = (k) => el("a", { class: "topic", href: `#topic/${k}` }, topicName(k));
const topicOptions = () => bySize.map((k) => el("option", { value: k }, `${k} · ${data.topics[k].name}`));

/** The first items, and a button for more. */
function paged(items, render, start = 0) {
  if (!items.length) return [el("p", { class: "note" }, "None.")];
  const end = start + PAGE_LENGTH;
  const nodes = items.slice(start, end).map(render);
  if (end >= items.length) return nodes;
  const more = el("button", { type: "button" }, `Show more (${items.length - end} left)`);
  more.onclick = () => {
    const next = paged(items, render, end);
    more.replaceWith(...next);
    next[0].querySelector("a").focus();
  };
  return [...nodes, more];
}

/** A message out of its tree, under the one that it answers. */
function excerpt(at, text, ...remarks) {
  const message = data.messages[at];
  const parent = data.messages[message.parent];
  const answers = parent?.depth === message.depth - 1 && parent.text;
  return el("article", { class: "item" },
    answers && el("p", { class: "answers" }, el("b", {}, "In reply to: "), el("bdi", {}, clipped(parent.text, 130))),
    el("p", { class: "text", dir: "auto" }, text),
    el("p", { class: "meta" },
      el("a", { href: `#thread/${message.thread}/${at}` }, "Read in its thread →"),
      message.author && el("bdi", {}, message.author),
      remarks));
}
