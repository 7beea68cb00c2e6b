"use strict";
const cards = [...document.querySelectorAll(".card")];
const save = document.getElementById("save");
const tally = document.getElementById("tally");
const opposite = { "cat": "non-cat", "non-cat": "cat" };
const keyOf = (card) => `catclf:${card.dataset.key}:${card.dataset.cell}`;
const ticked = () => cards.filter((card) => card.dataset.tick);

// `tick` is the user's label for the picture, or "" if they have not judged it.
function show(card, tick) {
  const state = !tick ? "" : tick === card.dataset.said ? "confirmed" : "corrected";
  Object.assign(card.dataset, { tick, state });
  card.querySelector(".label").textContent = tick || card.dataset.said;
  card.querySelector(".state").textContent = state;
  card.querySelector(".flip").setAttribute("aria-pressed", state === "corrected");
  card.querySelector(".confirm").setAttribute("aria-pressed", state === "confirmed");
}

function count() {
  const all = ticked().length;
  const corrected = cards.filter((card) => card.dataset.state === "corrected").length;
  tally.textContent = `${corrected} corrected, ${all - corrected} confirmed`;
  save.disabled = !all;
}

function set(card, tick) {
  show(card, tick);
  try {
    if (tick) localStorage.setItem(keyOf(card), tick);
    else localStorage.removeItem(keyOf(card));
  } catch {
    document.getElementById("unkept").hidden = false;
  }
}

const actions = {
  flip: (card) => set(card, opposite[card.dataset.tick || card.dataset.said]),
  confirm: (card) => set(card, card.dataset.state === "confirmed" ? "" : card.dataset.said),
  clear: (card) => set(card, ""),
};

// Up and down go to the nearest card of the next row, which may be in another section.
function neighbour(card, key) {
  const at = cards.indexOf(card);
  if (key === "ArrowLeft") return cards[at - 1];
  if (key === "ArrowRight") return cards[at + 1];
  const onward = key === "ArrowDown" ? cards.slice(at + 1) : cards.slice(0, at).reverse();
  const top = onward.find((other) => other.offsetTop !== card.offsetTop)?.offsetTop;
  const away = (other) => Math.abs(other.offsetLeft - card.offsetLeft);
  return onward.filter((other) => other.offsetTop === top).sort((a, b) => away(a) - away(b))[0];
}

document.addEventListener("click", ({ target }) => {
  const card = target.closest(".card");
  if (target.closest(".rest")) {
    const own = [...target.closest("section").querySelectorAll(".card")];
    own.filter((one) => !one.dataset.tick).forEach(actions.confirm);
  } else if (card) {
    actions[target.closest(".confirm") ? "confirm" : "flip"](card);
  }
  count();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const card = event.target.closest(".card");
  const action = { f: "flip", c: "confirm", u: "clear" }[event.key.toLowerCase()];
  if (event.key.toLowerCase() === "s") save.click();
  else if (card && action) actions[action](card);
  else if (card && event.key.startsWith("Arrow")) neighbour(card, event.key)?.querySelector(".flip").focus();
  else if (event.key === "ArrowRight") cards[0]?.querySelector(".flip").focus();
  else return;
  event.preventDefault();
  count();
});

save.addEventListener("click", () => {
  // A path is bytes, and need not be UTF-8.
  const rows = ticked().map((card) => `${card.dataset.cell},${card.dataset.tick}\r\n`).join("");
  const text = `path,label\r\n${rows}`.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([Uint8Array.from(text, (c) => c.charCodeAt(0))], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
});

for (const card of cards) {
  let kept = null;
  try {
    kept = localStorage.getItem(keyOf(card));
  } catch {
    document.getElementById("unkept").hidden = false;
  }
  show(card, Object.hasOwn(opposite, kept) ? kept : "");
}
count();
