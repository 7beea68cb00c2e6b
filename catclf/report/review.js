
// What each click and key does.
const tiles = all(".tile");
const LABEL_KEYS = { c: "cat", n: "non-cat", x: "" };

function refresh() {
  for (const tile of tiles) showChoices(tile, all(".file", tile));
  if (shown) showChoices(viewer, [shown.file]);
  const labelled = files.filter(said);
  const differ = labelled.filter((file) => said(file).label !== file.dataset.answer);
  one("#tally").textContent = `${labelled.length} labelled, ${differ.length} against the model`;
  one("#save").disabled = !labelled.length;
  for (const button of all(".undo")) button.disabled = !undoable.length;
}

// Of the picture in the large view, or else of all that this tile shows.
function label(tile, label) {
  if (viewer.open) {
    say([{ ...shown, label }]);
    if (label) move(1);
  } else if (tile) {
    say(all(".file", tile).filter((file) => said(file)?.label !== label).map((file) => ({ file, label })));
  }
}

function undoAndShow() {
  const file = undo();
  if (file && viewer.open) enlarge(file);
  else file?.closest(".tile").focus();
}

// Up and down go to the nearest tile of the next row, which may be in another section.
function neighbour(tile, key) {
  const at = tiles.indexOf(tile);
  if (key === "arrowleft") return tiles[at - 1];
  if (key === "arrowright") return tiles[at + 1];
  const onward = key === "arrowdown" ? tiles.slice(at + 1) : tiles.slice(0, at).reverse();
  const top = onward.find((other) => other.offsetTop !== tile.offsetTop)?.offsetTop;
  const away = (other) => Math.abs(other.offsetLeft - tile.offsetLeft);
  return onward.filter((other) => other.offsetTop === top).sort((a, b) => away(a) - away(b))[0];
}

const CLICKS = {
  "[data-say]": (button) => label(button.closest(".tile"), button.dataset.say),
  "[data-move]": (button) => move(Number(button.dataset.move)),
  "[data-frame]": (button) => enlarge(shown.file, button.dataset.frame),
  ".file": (button) => enlarge(button),
  ".rest": (button) => {
    const rest = all(".file", button.closest("section")).filter((file) => !said(file));
    say(rest.map((file) => ({ file, label: file.dataset.answer, bulk: true })));
  },
  ".undo": undoAndShow,
  ".close": (button) => button.closest("dialog").close(),
  "#save": save,
  "#anyway": download,
  "#find": () => {
    one("#missing").close();
    const file = oneSided()?.others[0];
    if (file) enlarge(file);
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  // Or Space, which is pressed to scroll, would press that button again.
  if (event.detail) (button.closest("#viewer, .tile") ?? button).focus({ preventScroll: true });
  if (event.detail) button.blur();
  // By the second click of two, another picture may lie under the pointer.
  if (event.detail > 1 && !button.matches("[data-move], .undo")) return;
  CLICKS[Object.keys(CLICKS).find((selector) => button.matches(selector))](button);
  refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]:not(#viewer)")) return;
  const key = event.key.toLowerCase();
  const tile = event.target.closest(".tile");
  const step = { arrowleft: -1, arrowright: 1, arrowup: -1, arrowdown: 1 }[key];
  if (step && viewer.open) (["arrowup", "arrowdown"].includes(key) ? moveFrame : move)(step);
  else if (step && tile) neighbour(tile, key)?.focus();
  else if (key === "arrowright") tiles[0]?.focus();
  else if (event.repeat) return;
  else if (Object.hasOwn(LABEL_KEYS, key)) label(tile, LABEL_KEYS[key]);
  else if (key === "enter" && event.target === tile) enlarge(one(".file", tile));
  else if (key === "u") undoAndShow();
  else if (key === "s" && files.some(said)) save();
  else return;
  event.preventDefault();
  refresh();
});

for (const event of ["storage", "focus"]) window.addEventListener(event, refresh);
refresh();
