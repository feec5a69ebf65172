// The review page: keys that a sentence cannot trigger, text that is never lost, and the item's lease.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const item = document.querySelector("#item");
const itemId = item && decodeURIComponent(item.dataset.id);
const itemKey = item && `${item.dataset.kind}:${itemId}`;

// Keys. One key only picks a button, and Enter presses it. A second key shows that this is a sentence,
// and all of it goes into the note.

const SENTENCE_GAP_MS = 2000;
const LEAVING_DELAY_MS = 250;
let typed = "";
let typedAt = 0;
let leaving;

// A sentence can run on while another page loads, and its last letter must not count as a first.
const markTyping = () => (sessionStorage.typingUntil = Date.now() + 1000);
const isTyping = () => Date.now() < Number(sessionStorage.typingUntil);

function unpick() {
  for (const button of all(".picked")) button.blur();
}

function startAfresh() {
  typed = "";
  sessionStorage.removeItem("typingUntil");
}

function targetOf(keys) {
  const answers = (each) => [each.dataset.key, each.dataset.also].includes(keys) && each.offsetParent;
  const inClosedDrawer = (each) => each.matches("details:not([open]) button");
  // The last, since an open drawer's numbers come before those of the row above it.
  return all("[data-key]").filter((each) => answers(each) && !inClosedDrawer(each)).pop();
}

function press(target) {
  if (target.matches("a")) {
    leaving = setTimeout(() => location.assign(target.href), LEAVING_DELAY_MS);
  } else if (target.matches("summary")) {
    target.parentElement.open = true;
    if (!target.parentElement.querySelector("[formaction]")) target.parentElement.querySelector("[data-enter]").focus();
  } else if (target.form) {
    target.focus();
    target.classList.add("picked");
  } else {
    startAfresh();
    target.click();
  }
}

function writeInNote() {
  markTyping();
  const note = document.querySelector("#typed-note");
  if (!note) return;
  note.closest("details").open = true;
  note.value += (note.value ? " " : "") + typed;
  note.focus();
  note.dispatchEvent(new Event("input", { bubbles: true }));
}

function onKey(event) {
  clearTimeout(leaving);
  if (event.key === "Escape") {
    unpick();
    startAfresh();
    const drawer = event.target.closest(".drawers details");
    for (const each of drawer ? [drawer] : all(".drawers details")) {
      if (!each.querySelector("[data-enter]")?.value) each.open = false;
    }
  }
  if (event.target.matches("input, textarea, select") || document.querySelector("dialog[open]")) return;
  if (["Enter", "Shift", "Tab"].includes(event.key)) return;
  unpick();
  if (event.timeStamp - typedAt > SENTENCE_GAP_MS) typed = "";
  if (event.key.length > 1 || event.ctrlKey || event.metaKey || event.altKey) return;
  event.stopPropagation();
  if (event.key === " " && !typed) return;
  event.preventDefault();
  typed += event.key;
  typedAt = event.timeStamp;
  const keys = /^(t?\d+|j+|k+)$/.test(typed) ? event.key : [...typed].join(" ");
  const target = !isTyping() && targetOf(keys);
  if (target) press(target);
  else if (keys !== "g" || isTyping()) writeInNote();
}

addEventListener("keydown", onKey, { capture: true });
addEventListener("pointerdown", startAfresh);
addEventListener("focusout", (event) => event.target.classList?.remove("picked"));

document.addEventListener("click", (event) => {
  const drawer = event.target.closest(".drawers summary")?.parentElement;
  if (!drawer || drawer.open) return;
  event.preventDefault();
  press(drawer.firstElementChild);
});

// Drafts. What is typed stays in this tab, by item and box, until the ledger shows that it was saved.

const boxes = all("#item [data-enter]");
const drafts = new Map(JSON.parse(sessionStorage.drafts ?? "[]"));
const storeDrafts = () => (sessionStorage.drafts = JSON.stringify([...drafts]));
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
    if (!wasSaved(draft) && !(draft.item === itemKey && draft.text.trim() === undoNote)) continue;
    drafts.delete(key);
    startAfresh();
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

for (const box of boxes) {
  box.addEventListener("input", () => {
    markTyping();
    keepDraft(box);
  });
}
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
let submitted = false;

function send(path) {
  const body = JSON.stringify({ kind: item.dataset.kind, id: itemId, desk: item.dataset.desk });
  const headers = { "Content-Type": "application/json" };
  return fetch(`/api/v1/reviews/${path}`, { method: "POST", headers, body, keepalive: true }).catch(() => null);
}

async function renew() {
  if (document.hidden || submitted || Date.now() - activeAt > AWAY_AFTER_MS) return;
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
  item.addEventListener("submit", () => (submitted = true));
  addEventListener("pagehide", () => submitted || send("releases"));
  addEventListener("pageshow", () => (submitted = false));
  document.addEventListener("visibilitychange", renew);
  setTimeout(renew, 1000); // after a reload, the old page's release must arrive first
  setInterval(renew, RENEW_EVERY_MS);
}
