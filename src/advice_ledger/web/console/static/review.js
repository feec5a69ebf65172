// The review page: keys that no sentence can trigger, text that is never lost, and the item's lease.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const item = document.querySelector("#item");
const itemId = item && decodeURIComponent(item.dataset.id);
const itemKey = item && `${item.dataset.kind}:${itemId}`;

// Keys. Whatever writes a character is text, even a digit, since a note may begin "3 items missing".
// Ctrl with a digit picks a button, and Enter presses it. The pick waits while a note is typed.

const note = document.querySelector("#typed-note");
const ARROWS = { ArrowLeft: "a[rel=prev]", ArrowRight: "a[rel=next]" };
let submitted = false;

function unpick() {
  for (const button of all(".picked")) {
    button.classList.remove("picked");
    button.blur();
  }
}

function pick(button) {
  unpick();
  button?.focus();
  button?.classList.add("picked");
}

function buttonFor(digit) {
  // The last, since an open drawer's numbers come before those of the row above it.
  return all(`#item [data-pick="${digit}"]`).findLast((each) => !each.closest("details:not([open])"));
}

// The browser then types the key itself, so accents and input methods work as in any box.
function turnToNote() {
  if (!note?.isConnected) return unpick();
  note.closest("details").open = true;
  note.focus();
  note.setRangeText(/\S$/.test(note.value) ? " " : "", note.value.length, note.value.length, "end");
}

function closeEmptyDrawers(event) {
  const drawer = event.target.closest(".drawers details");
  for (const each of drawer ? [drawer] : all(".drawers details")) {
    if (!each.querySelector("[data-enter]")?.value) each.open = false;
  }
}

function onKey(event) {
  const { key } = event;
  const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  // What is typed during a save was meant for an item that nobody has seen yet.
  if (submitted && key !== "Escape" && (!command || key === "Enter")) {
    event.preventDefault();
    return event.stopPropagation();
  }
  if (document.querySelector("dialog[open]")) return;
  const picked = document.querySelector(".picked");
  if (key === "Escape") {
    submitted = false; // it stops a page from loading
    if (picked === event.target) unpick();
    else picked?.focus();
    closeEmptyDrawers(event);
  }
  // By its place, since some layouts need Shift for a digit. With Alt too, it may be AltGr writing a character.
  const digit = command && !event.altKey && /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  if (digit && item) {
    event.preventDefault();
    return pick(buttonFor(digit));
  }
  if (event.target.matches("input, textarea, select")) return;
  event.stopPropagation(); // from the keys of other pages
  const isText = [...key].length === 1 || ["Dead", "Process"].includes(key);
  if (command && key === "z") {
    event.preventDefault(); // or the browser would take back typing in a box
    pick(document.querySelector("#undo"));
  } else if (command ? key === "v" : isText && (key !== " " || picked)) {
    turnToNote();
  } else if (key in ARROWS && !(command || event.altKey || event.shiftKey || event.repeat)) {
    document.querySelector(`#queue ${ARROWS[key]}`)?.click();
  }
}

addEventListener("keydown", onKey, { capture: true });
addEventListener("focusin", ({ target }) => target.matches?.(".picked, #typed-note") || unpick());
addEventListener("submit", (event) => (submitted ||= !event.defaultPrevented && event.target.method === "post"));
addEventListener("pageshow", () => (submitted = false));

document.addEventListener("click", (event) => {
  const drawer = event.target.closest(".drawers summary")?.parentElement;
  if (!drawer || drawer.open) return;
  event.preventDefault();
  drawer.open = true;
  if (!drawer.querySelector("[formaction]")) drawer.querySelector("[data-enter]").focus();
});

// Drafts. What is typed stays in this tab, by author, item and box, until the ledger shows that it was saved.

const boxes = all("#item [data-enter]");
const shelf = `drafts of ${document.body.dataset.name}`;
const drafts = new Map(JSON.parse(sessionStorage[shelf] ?? "[]"));
const storeDrafts = () => (sessionStorage[shelf] = JSON.stringify([...drafts]));
const draftKey = (box) => `${box.name} ${itemKey}`;
const folded = (word) => word.normalize("NFKC").toLowerCase().replace(/\s/g, "");

function keepDraft(box) {
  const title = item.querySelector("h2 bdi").textContent;
  if (box.value.trim()) drafts.set(draftKey(box), { item: itemKey, title, box: box.name, text: box.value });
  else drafts.delete(draftKey(box));
  storeDrafts();
}

function wasSaved({ item, box, text }) {
  const last = document.querySelector("[data-saved]")?.dataset;
  if (!last || decodeURIComponent(last.saved) !== item) return false;
  if (box === "note" || box === "reason") return `\n${last.note}\n`.includes(`\n${text.trim()}\n`);
  return (box === "outcome") === (last.action === "outcome") && folded(last.word) === folded(text);
}

function restoreDrafts() {
  // An undo is never the last review on show, so its note is looked for among the item's reviews.
  const undoNote = document.querySelector(".events [data-undo-note]")?.textContent;
  for (const [key, draft] of drafts) {
    if (wasSaved(draft) || (draft.item === itemKey && draft.text.trim() === undoNote)) drafts.delete(key);
  }
  storeDrafts();
  for (const box of boxes) {
    box.value ||= drafts.get(draftKey(box))?.text ?? "";
    if (box.value) box.closest("details").open = true;
  }
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showStrayDrafts() {
  const inBoxes = boxes.filter((box) => box.isConnected).map(draftKey);
  for (const notice of all(".stray")) notice.remove();
  for (const [key, draft] of drafts) {
    if (inBoxes.includes(key)) continue;
    const link = element("a", { href: `/review?${new URLSearchParams({ item: draft.item })}` }, draft.title);
    const text = element("span", { className: "written grows" }, "Not saved, on ", link, `: ${draft.text}`);
    const discard = element("button", { className: "quiet" }, "Discard");
    discard.addEventListener("click", () => {
      drafts.delete(key);
      storeDrafts();
      showStrayDrafts();
    });
    const notice = element("p", { className: "notice warn stray" }, text, discard);
    (document.querySelector(".workbench") ?? document.querySelector("main > :last-child")).before(notice);
  }
}

for (const box of boxes) box.addEventListener("input", () => keepDraft(box));
restoreDrafts();
showStrayDrafts();
// A reload, and the way back from signing in, then lead to this item.
history.replaceState(null, "", document.body.dataset.here);

// What others do. The item stays as it was read, revision included, so a review of a changed one is refused.

document.addEventListener("refreshed", ({ detail: page }) => {
  const fresh = page.querySelector("#item");
  if (item && !item.isConnected) showStrayDrafts();
  else if (document.querySelector("#idle") && fresh) location.reload();
  else if (item && fresh && fresh.dataset.revision !== item.dataset.revision) {
    unpick();
    document.querySelector("#changed span").replaceWith(page.querySelector("#changed span"));
    document.querySelector("#changed").hidden = false;
    document.querySelector("#taken").hidden = true;
  }
});

// A lease that lapses is no change to the ledger, so an idle page has to ask.
if (document.querySelector("#idle")) {
  setInterval(() => document.hidden || document.dispatchEvent(new Event("refresh")), 5000);
}

// The lease. It is renewed while someone is at the page, and given back when they leave.

const RENEW_EVERY_MS = 30_000;
const AWAY_AFTER_MS = 5 * 60_000;
let activeAt = Date.now();

function send(path) {
  const body = JSON.stringify({ kind: item.dataset.kind, id: itemId, desk: item.dataset.desk });
  const headers = { "Content-Type": "application/json" };
  return fetch(`/api/v1/reviews/${path}`, { method: "POST", headers, body, keepalive: true }).catch(() => null);
}

async function renew() {
  const renamed = !document.querySelector("#other-name").hidden;
  if (document.hidden || submitted || renamed || Date.now() - activeAt > AWAY_AFTER_MS) return;
  const response = await send("leases");
  if (response?.status === 401) document.dispatchEvent(new Event("refresh"));
  const { done } = response?.ok ? await response.json().catch(() => ({})) : {};
  if (done === undefined || submitted || !item.isConnected) return;
  document.querySelector("#taken").hidden = done || !document.querySelector("#changed").hidden;
}

if (item?.dataset.desk) {
  for (const name of ["keydown", "pointermove", "scroll"]) {
    addEventListener(name, () => (activeAt = Date.now()), { capture: true, passive: true });
  }
  addEventListener("pagehide", () => submitted || send("releases"));
  document.addEventListener("visibilitychange", renew);
  setTimeout(renew, 1000); // after a reload, the old page's release must arrive first
  setInterval(renew, RENEW_EVERY_MS);
}
