// Keys and live updates. Every page and form works without this file.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isField = (element) => element.matches("input, textarea, select");

// Keys. An element with data-key="a" answers to A, and one with data-key="g d" to G and then D.

let prefix = "";

function press(element) {
  if (isField(element)) element.focus();
  else element.click();
}

function moveAmongRows(step) {
  const rows = all("[data-row]");
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(next, rows.length - 1))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isField(event.target)) {
    if (event.key === "Escape") {
      event.preventDefault(); // or a search box would lose its text
      event.target.blur();
    }
    return;
  }
  if (document.querySelector("dialog[open]")) return;
  const keys = prefix + event.key;
  prefix = keys === "g" ? "g " : "";
  const target = all("[data-key]").find((element) => element.dataset.key === keys);
  if (target) {
    event.preventDefault();
    // A key that is held down must not judge one item after another.
    if (!event.repeat) press(target);
  } else if (keys === "j" || keys === "k") {
    moveAmongRows(keys === "j" ? 1 : -1);
  }
});

// Forms.

const shownTo = document.body.dataset.name;
let leaving = false;

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-shows-keys]")) document.querySelector("#keys").showModal();
  const needed = event.target.closest("[data-needs]")?.dataset.needs;
  const field = needed && document.getElementById(needed);
  if (field && !field.value.trim()) {
    event.preventDefault();
    field.focus();
  }
});

// Enter in a box presses the button that the box belongs to, and never the form's first.
// Where a sentence is written it takes Ctrl as well, so that ending a line saves nothing.
document.addEventListener("keydown", (event) => {
  const button = event.target.dataset.enter;
  if (!button || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  if (event.target.matches("textarea") && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  document.getElementById(button)?.click();
});

document.addEventListener("change", (event) => {
  if (event.target.matches(".filters select")) event.target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (leaving) event.preventDefault(); // a double click would conflict with itself
  // Tabs share one sign-in, so the server must know whose page this is.
  const author = { type: "hidden", name: "shown_to", value: shownTo };
  if (shownTo !== undefined && !event.target.shown_to) event.target.append(Object.assign(document.createElement("input"), author));
  leaving = true;
  setTimeout(() => (leaving = false), 3000);
});

// Live updates. On a change, fetch this page again and swap each data-live region that differs.

const served = new Map(all("[data-live]").map((region) => [region.id, region.outerHTML]));
let stream;
let retry;
let refreshing = false;
let behind = false;

function isEdited(field) {
  if (field.matches("select")) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((each) => each.defaultSelected));
  return field.value !== field.defaultValue || field.checked !== field.defaultChecked;
}

// What the server filled in was not written by the visitor, unless it is a refused form sent back.
function isBeingWritten(region) {
  const refused = region.querySelector("[role=alert]");
  return all("input:not([type=hidden]), textarea, select", region).some(
    (field) => isEdited(field) || field === document.activeElement || (refused && field.value),
  );
}

function swap(region, fresh) {
  const focused = all("a, button, summary", region).find((each) => each === document.activeElement);
  const opened = all("details[open]", region).map((details) => details.id);
  served.set(region.id, fresh.outerHTML);
  region.replaceWith(fresh);
  for (const details of all("details", fresh)) details.open = opened.includes(details.id);
  all("a, button, summary", fresh).find((each) => each.isEqualNode(focused ?? null))?.focus({ preventScroll: true });
}

function update(page) {
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && fresh.outerHTML !== served.get(region.id) && !isBeingWritten(region)) swap(region, fresh);
  }
  Object.assign(document.body.dataset, page.body.dataset);
}

async function load() {
  const response = await fetch(document.body.dataset.here);
  const signedOut = response.redirected && new URL(response.url).pathname === "/sign-in";
  document.querySelector("#signed-out").hidden = !signedOut;
  if (signedOut) return showConnection(false);
  if (!response.ok && response.status !== 404) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const renamed = (page.body.dataset.name ?? shownTo) !== shownTo;
  document.querySelector("#other-name").hidden = !renamed;
  if (renamed) return;
  if (response.ok || page.querySelector("[data-live]")) update(page);
  else if (!document.querySelector("#gone")) {
    // What the page showed has been erased.
    const gone = Object.assign(page.querySelector("main > :last-child"), { id: "gone" });
    document.querySelector("main").replaceChildren(...all("#signed-out, #other-name"), gone);
  }
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
}

async function refresh() {
  behind = true;
  if (refreshing) return;
  refreshing = true;
  while (behind && !leaving) {
    behind = false;
    const started = performance.now();
    try {
      await load();
    } catch {
      clearTimeout(retry);
      retry = setTimeout(listen, 2000); // a new stream will tell us again
    }
    // The slower the page, the longer the rest, so that open tabs cannot keep a busy server busier.
    await new Promise((resolve) => setTimeout(resolve, 250 + 4 * (performance.now() - started)));
  }
  refreshing = false;
}

function showConnection(connected) {
  const status = document.querySelector("#connection");
  const signedOut = !connected && !document.querySelector("#signed-out").hidden;
  if (connected) document.querySelector("#signed-out").hidden = true;
  status.hidden = false;
  status.firstElementChild.className = connected ? "dot good" : "dot warn";
  status.lastElementChild.textContent = connected ? "Live" : signedOut ? "Signed out" : "Reconnecting";
}

// A browser allows six connections to one server, so only a visible tab holds one.
function listen() {
  stream?.close();
  clearTimeout(retry);
  if (document.hidden || !served.size) return;
  stream = new EventSource(`/api/v1/stream?since=${document.body.dataset.token}`);
  stream.addEventListener("open", () => showConnection(true));
  stream.addEventListener("error", () => {
    showConnection(false);
    if (stream.readyState !== EventSource.CLOSED) return;
    refresh(); // which tells a server that is down from one that no longer knows us
    retry = setTimeout(listen, 5000);
  });
  stream.addEventListener("change", refresh);
}

document.addEventListener("refresh", refresh);
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => {
  leaving = false;
  // After Back, a control would keep the choice that led away, over a list that it does not filter.
  const cameBack = event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (cameBack) setTimeout(() => all("form.filters").forEach((form) => form.reset()));
  listen();
});

for (const element of all("[data-needs-script]")) element.hidden = false;

// On a phone the sections scroll sideways.
const section = document.querySelector(".side [aria-current]");
section?.parentElement.scrollTo(section.offsetLeft - innerWidth / 3, 0);
