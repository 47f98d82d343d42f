// Moving between the views. A route, such as "topic/3", is the address's fragment.

// In a notebook, the history and the scrolling belong to the page around us.
const isFramed = window.self !== window.top;
const VIEWS = { topic: topicView, threads: threadsView, thread: threadView, search: searchView };
const ORIGINS = { topic: "the topic", threads: "the threads", search: "the search" };
const query = document.getElementById("query");
const scrolls = new Map();
let current = null;
let origin = { route: "threads", label: ORIGINS.threads };

function go(route, { replace = false, focus = true } = {}) {
  if (!isFramed && route !== current) history[replace ? "replaceState" : "pushState"](null, "", `#${route}`);
  show(route, focus);
}

function show(route, focus) {
  let [name, ...parts] = route.split("/");
  const view = document.getElementById("view");
  const isReturning = current?.startsWith("thread/") || name === "overview";
  scrolls.set(current, scrollY);
  // An address may have been mistyped, or kept from another report.
  const known = { topic: data.topics, thread: data.threads }[name];
  if (known && !known[parts[0] ?? (name === "topic" ? 0 : -1)]) name = "overview";
  if (name === "search") parts = [new URLSearchParams(`q=${parts[0] ?? ""}`).get("q")];
  const isMade = Object.hasOwn(VIEWS, name);
  if (!isMade && name !== "findings") name = "overview";
  if (Object.hasOwn(ORIGINS, name)) origin = { route, label: ORIGINS[name] };
  if (document.activeElement !== query || name !== "search") query.value = name === "search" ? parts[0] : "";
  view.replaceChildren(...(isMade ? [VIEWS[name](...parts)] : []));
  dropUnusedCharts();
  const shown = isMade ? view : document.getElementById(name);
  for (const section of document.querySelectorAll("main > section")) section.hidden = section !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name === "thread" ? "threads" : name}` ? "page" : null;
  }
  current = route;
  const chosen = shown.querySelector(".chosen");
  const top = chosen ? chosen.getBoundingClientRect().top + scrollY - innerHeight / 3 : 0;
  scrollTo(0, isReturning && !chosen ? scrolls.get(route) ?? 0 : top);
  if (focus) (chosen ?? shown.querySelector("h1")).focus({ preventScroll: true });
}

/** Makes `select` move among the routes under `name`, and keep the focus while it does. */
function bindChoice(select, value, name) {
  select.value = value;
  select.onchange = () => {
    go(`${name}/${select.value}`, { focus: false });
    document.querySelector("#view select").focus({ preventScroll: true });
  };
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || (!isFramed && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  event.preventDefault();
  go(link.getAttribute("href").slice(1));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === query || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  query.focus({ preventScroll: true });
});
query.oninput = () =>
  go(`search/${encodeURIComponent(query.value)}`, { replace: current.startsWith("search"), focus: false });
query.onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && query.value) show(current, true);
};
document.getElementById("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
addEventListener("popstate", () => show(location.hash.slice(1), true));

show(location.hash.slice(1) || "overview", false);
chart(document.getElementById("map"), mapSpec);
