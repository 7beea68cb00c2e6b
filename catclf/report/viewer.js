
// The large view. It shows one file at a time, and of a clip one frame.
const viewer = one("#viewer");
const SWIPE = 50; // pixels
let shown = null;

function viewsOf(file) {
  const views = all("data", file).map((view) => ({ time: view.value, ...view.dataset }));
  return views.length ? views : [{ time: file.dataset.time, image: one("img", file).src }];
}

function enlarge(file, time = said(file)?.time) {
  const views = viewsOf(file);
  const view = views.find((other) => other.time === time) ?? views[0];
  shown = { file, time: view.time };
  const { answer, p, address } = file.dataset;
  one("#place").textContent = `${files.indexOf(file) + 1} of ${files.length}`;
  one("#verdict").textContent = `Model: ${answer === "cat" ? "cat" : "not a cat"}, ${p}`;
  one("#verdict").className = `answer ${answer}`;
  Object.assign(one("#original"), { href: address, textContent: file.title });
  one("#large").src = view.image;
  Object.assign(one("#crop"), { hidden: !view.crop, src: view.crop || view.image });
  one("#small").hidden = Boolean(one("data", file));
  const inOrder = views.length > 1 ? [...views].sort((a, b) => a.time - b.time) : [];
  one("#frames").replaceChildren(...inOrder.map(frameButton));
  if (!viewer.open) viewer.showModal();
  viewer.focus();
}

function frameButton({ time, image }) {
  const button = document.createElement("button");
  button.dataset.frame = time;
  button.setAttribute("aria-current", time === shown.time);
  button.append(Object.assign(new Image(), { src: image, alt: "" }), `${Number(time).toFixed(1)} s`);
  return button;
}

function move(step) {
  const file = files[files.indexOf(shown.file) + step];
  if (file) enlarge(file);
}

function moveFrame(step) {
  const buttons = all("#frames button");
  buttons[buttons.findIndex((button) => button.dataset.frame === shown.time) + step]?.click();
}

let touchedAt = null;
one("#stage").addEventListener("pointerdown", (event) => (touchedAt = event.isPrimary ? event : null));
one("#stage").addEventListener("pointerup", (event) => {
  const [across, down] = ["clientX", "clientY"].map((axis) => event[axis] - touchedAt?.[axis]);
  if (Math.abs(across) > Math.max(SWIPE, Math.abs(down))) move(-Math.sign(across));
  touchedAt = null;
  refresh();
});
viewer.addEventListener("close", () => shown.file.closest(".tile").focus());
