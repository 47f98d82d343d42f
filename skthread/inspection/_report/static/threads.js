// The list of threads, one thread as a tree, and the search.

const N_COLOURS = 6;
const DEEPEST_INDENT = 6;

const messagesOf = ({ start, end }) => data.messages.slice(start, end);
const openingOf = (thread) => messagesOf(thread).find(({ text }) => text)?.text ?? "A thread with no text";
const sizeOf = ({ start, end, size }) => (end - start < size ? `${end - start} of ` : "") + count(size, "message");

function threadsView(k = "") {
  const weightOf = (thread) => (k === "" ? thread.end - thread.start : new Map(thread.mix).get(+k) ?? 0);
  const found = [...data.threads.entries()]
    .filter(([, thread]) => weightOf(thread) >= 0.1)
    .sort(([, a], [, b]) => weightOf(b) - weightOf(a));
  const view = copyOf("threads-view", {
    choice: topicOptions(),
    threads: paged(found, ([t, thread]) =>
      el("article", { class: "item" },
        el("a", { href: `#thread/${t}`, class: "opening", dir: "auto" }, clipped(openingOf(thread), 170)),
        el("p", { class: "meta" },
          el("span", {}, sizeOf(thread)),
          thread.mix.slice(0, 2).map(([topic, share]) => el("span", {}, topicName(topic), ` ${percent(share, 0)}`))))),
  });
  bindChoice(view.choice, k, "threads");
  return view.root;
}

function threadView(t, chosen) {
  const thread = data.threads[t];
  // No palette tells a hundred topics apart, so each thread colours its own main ones.
  const coloured = thread.mix.slice(0, N_COLOURS).map(([k]) => k);
  const swatch = (colour) => el("i", { class: `swatch ${colour}` });
  const view = copyOf("thread-view", {
    back: `← Back to ${origin.label}`,
    name: clipped(openingOf(thread).split("\n")[0], 120),
    size: `${sizeOf(thread)}.`,
    legend: [
      coloured.map((k, colour) => el("span", {}, swatch(`c${colour}`), " ", topicLink(k))),
      el("span", {}, swatch("other"), " other topics"),
    ],
  });
  view.back.href = `#${origin.route}`;
  const replies = new Map([[null, { list: view.tree, level: 0 }]]);
  messagesOf(thread).forEach((message, offset) => {
    const at = thread.start + offset;
    const { list, level } = replies.get(message.parent);
    const isFlat = level > DEEPEST_INDENT;
    const item = el("li", {}, messageNode(message, coloured, at === +chosen, isFlat));
    list.append(item);
    replies.set(at, { list: level < DEEPEST_INDENT ? item.appendChild(el("ul", {})) : list, level: level + 1 });
  });
  return view.root;
}

function messageNode(message, coloured, isChosen, isFlat) {
  const parent = data.messages[message.parent];
  const skipped = message.depth - (parent ? parent.depth + 1 : 0);
  const remarks = [
    `row ${message.row}`,
    isFlat && `${skipped ? "under" : "answers"} row ${parent.row}`,
    skipped > 0 && `after ${count(skipped, "message")} not in this file`,
    message.is_orphan && "answers a message that is missing from the data",
  ];
  return el("article", { class: `message${isChosen ? " chosen" : ""}`, "data-row": message.row, tabindex: -1 },
    el("div", {},
      el("p", { class: "meta" }, message.author && el("bdi", { class: "author" }, message.author), remarks.filter(Boolean).join(" · ")),
      message.text ? el("p", { class: "text", dir: "auto" }, message.text) : el("p", { class: "note" }, "No text of its own.")),
    el("div", { class: "mixes" }, mixRow("alone", message.alone, coloured), mixRow("in context", message.mix, coloured)));
}

function mixRow(label, mix, coloured) {
  const name = el("span", { class: "note" }, label);
  if (!mix.length) return [name, el("div", { class: "mix note" }, "no counted words")];
  const shares = new Map(mix);
  const words = mix.map(([k, share]) => `${percent(share, 0)} ${data.topics[k].name}`).join("\n");
  const parts = coloured.map((k, colour) =>
    shares.has(k) && el("i", { class: `c${colour}`, style: `width: ${percent(shares.get(k))}` }));
  const [main, share] = mix[0];
  return [name, el("div", { class: "mix" },
    el("div", { class: "stack", role: "img", title: words, "aria-label": words }, parts),
    el("div", { class: "main" }, el("b", {}, percent(share, 0)), " ", el("bdi", {}, data.topics[main].name)))];
}

function searchView(query = "") {
  const wanted = query.trim().split(/\s+/).filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const patterns = wanted.map((word) => new RegExp(word, "iu"));
  const any = new RegExp(`(${wanted.join("|")})`, "iu");
  const matches = (text) => wanted.length && patterns.every((pattern) => pattern.test(text));
  const marked = (text) => text.split(any).map((part, at) => (at % 2 ? el("mark", {}, part) : part));
  const topics = bySize.map((k) => {
    const { name, terms } = data.topics[k];
    const hits = terms.filter(([term]) => any.test(term)).sort((a, b) => b[1] - a[1]);
    const words = [...new Set(hits.map(([term]) => term))];
    return { k, words, score: matches(name) ? 1000 : hits[0]?.[1], isFound: matches(`${name} ${words.join(" ")}`) };
  }).filter(({ isFound }) => isFound).sort((a, b) => b.score - a.score);
  const found = [...data.messages.keys()].filter((at) => matches(data.messages[at].text));
  const inMessages = data.messages.length ? ` and ${count(found.length, "message")}` : "";
  return copyOf("search-view", {
    count: [`${count(topics.length, "topic")}${inMessages} for “`, el("bdi", {}, query), "”."],
    topics: paged(topics, ({ k, words }) =>
      el("div", { class: "item" }, topicLink(k), el("div", { class: "words", dir: "auto" }, marked(words.join(", "))))),
    messages: paged(found, (at) => {
      const { text, mix } = data.messages[at];
      const start = text.lastIndexOf(" ", text.search(any) - 120) + 1;
      return excerpt(at, marked((start ? "…" : "") + clipped(text.slice(start), 400)), topicLink(mix[0][0]));
    }),
  }).root;
}
