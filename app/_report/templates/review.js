const FIRST_SHOWN = 12;
const MORE_SHOWN = 48;
const DECISION_KEYS = { 1: "fine", 2: "fix", 3: "drop", 0: "" };
const STEP_KEYS = { ArrowLeft: -1, ArrowRight: 1 };

const find = (selector) => document.querySelector(selector);
const { columns, counts, complete } = JSON.parse(find("#review-data").textContent);
const cards = [...find("#gallery").children];
const selects = [...document.querySelectorAll("#filters select")];
const number = (value) => value.toLocaleString("en");
const matching = () => cards.filter((card) => !card.hidden);
const decided = () => cards.filter((card) => card.dataset.decision);

// Filters and the fold. The history entry holds them, so Back and a reload restore them.

let limit = history.state?.limit ?? FIRST_SHOWN;

function show() {
  const chosen = selects.filter((select) => select.value);
  for (const card of cards) {
    card.hidden = chosen.some((select) => card.dataset[select.name] !== select.value);
  }
  const here = matching();
  here.forEach((card, at) => card.classList.toggle("folded", at >= limit));
  const folded = Math.max(here.length - limit, 0);
  find("#more").hidden = !folded;
  find("#more").textContent = `Show ${folded > MORE_SHOWN ? `${MORE_SHOWN} of ` : ""}the other ${folded}`;

  const total = counts
    .filter((row) => selects.every((select, at) => !select.value || select.selectedIndex === row[at]))
    .reduce((sum, row) => sum + row.at(-1), 0);
  const flagged = `${complete ? "" : "at least "}${number(Math.max(total, here.length))} flagged`;
  find("#filters output").value =
    here.length < total ? `${flagged}, of which this page has ${here.length}` : flagged;
  remember();
}

function remember() {
  history.replaceState({ limit, values: selects.map((select) => select.value) }, "");
}

function filter(values) {
  selects.forEach((select, at) => {
    select.value = values[at] ?? "";
    select.selectedIndex = Math.max(select.selectedIndex, 0);
  });
  show();
}

find("#filters").addEventListener("change", show);
find("#more").addEventListener("click", () => {
  limit += MORE_SHOWN;
  show();
});
for (const link of document.querySelectorAll("a[data-kind]")) {
  link.addEventListener("click", () => filter([link.dataset.kind]));
}
addEventListener("hashchange", remember);

// Decisions. Each is stored under its own key, so two tabs do not overwrite each other's.

const storageKey = (card) => `annograde-decision-${card.dataset.key}`;
let remembered = true;
let unsaved = false;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    remembered = false;
  }
}

function mark(card, decision) {
  card.dataset.decision = decision;
  for (const button of card.querySelectorAll(".decide button")) {
    button.setAttribute("aria-pressed", button.value === decision);
  }
}

function tally() {
  const count = decided().length;
  const warning = remembered ? "" : " This browser will not keep them: save before you leave.";
  find("#progress").textContent = `${count} of ${cards.length} decided.${warning}`;
  find("#save").disabled = !count;
}

function recall() {
  for (const card of cards) {
    mark(card, withStorage((storage) => storage.getItem(storageKey(card))) ?? "");
  }
  tally();
}

function decide(card, decision) {
  const key = storageKey(card);
  withStorage((storage) => (decision ? storage.setItem(key, decision) : storage.removeItem(key)));
  mark(card, decision);
  unsaved = true;
  tally();
}

function moveTo(card) {
  if (!card) return;
  if (card.classList.contains("folded")) {
    limit = matching().indexOf(card) + MORE_SHOWN;
    show();
  }
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

function save() {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const at = columns.indexOf("decision");
  const rows = cards.map((card) => JSON.parse(card.dataset.row).with(at, card.dataset.decision));
  const lines = [columns, ...rows].map((cells) => `${cells.map(quoted).join(",")}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
  unsaved = false;
}

find("#gallery").addEventListener("click", ({ target }) => {
  if (!target.matches(".decide button")) return;
  const card = target.closest(".card");
  decide(card, target.value === card.dataset.decision ? "" : target.value);
});
find("#gallery").addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  const card = event.target.closest(".card");
  const neighbour = (step) => matching()[matching().indexOf(card) + step];
  const decision = DECISION_KEYS[event.key];
  if (event.key in STEP_KEYS) {
    moveTo(neighbour(STEP_KEYS[event.key]));
  } else if (decision === "") {
    decide(card, "");
  } else if (decision && !event.repeat && card.querySelector(`[value=${decision}]:enabled`)) {
    decide(card, decision);
    moveTo(neighbour(1));
  } else {
    return;
  }
  event.preventDefault();
});
find("#start").addEventListener("click", () => moveTo(matching().find((c) => !c.dataset.decision)));
find("#save").addEventListener("click", save);
addEventListener("storage", recall);
addEventListener("beforeunload", (event) => unsaved && !remembered && event.preventDefault());

filter(history.state?.values ?? []);
recall();
