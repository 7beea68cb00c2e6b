
// Saving labels.csv, and asking first for what teaching would lack.
const MIN_FRAMES = 3; // of one scene, from which a model can learn its background

// A fixed camera's scene whose labels are all of one kind.
function oneSided() {
  for (const scene of new Set(files.map((file) => file.dataset.scene).filter(Boolean))) {
    const own = files.filter((file) => file.dataset.scene === scene);
    const labels = own.map((file) => said(file)?.label).filter(Boolean);
    if (labels.length >= MIN_FRAMES && new Set(labels).size === 1) {
      const likelyOther = labels[0] === "cat" ? 1 : -1;
      const others = own.filter((file) => !said(file));
      others.sort((a, b) => likelyOther * (a.dataset.p - b.dataset.p));
      return { labels, name: own.find(said).title, others };
    }
  }
}

function save() {
  const scene = oneSided();
  if (!scene) return download();
  const [has, lacks] = scene.labels[0] === "cat" ? ["cats", "no cat"] : ["non-cats", "a cat"];
  one("#lack").textContent =
    `All ${scene.labels.length} frames that you labelled of the scene in ${scene.name} are ${has}. ` +
    `Teaching also needs some with ${lacks}.`;
  one("#find").hidden = !scene.others.length;
  one("#missing").showModal();
}

function download() {
  const row = (file) => `${file.dataset.cell},${said(file).label},${said(file).time}\r\n`;
  const text = `path,label,time\r\n${files.filter(said).map(row).join("")}`;
  // A path is bytes, and need not be UTF-8.
  const bytes = text.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const table = new Blob([Uint8Array.from(bytes, (c) => c.charCodeAt(0))], { type: "text/csv" });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(table), download: "labels.csv" }).click();
  one("#missing").close();
  one("#saved").showModal();
}
