"use strict";
// What the user has said of each file. The browser's storage holds it, so that all tabs agree.
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const files = all(".file");
const keyOf = (file) => `catclf:${file.dataset.key}:${file.dataset.cell}`;
const unkept = new Map();
const undoable = []; // for each action, the keys that it changed and their old values

function stored(key) {
  try {
    return unkept.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    one("#unkept").hidden = false;
    return "";
  }
}

function store(key, value) {
  try {
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
    unkept.delete(key);
  } catch {
    one("#unkept").hidden = false;
    unkept.set(key, value);
  }
}

// A label that was given in bulk only agreed with the model, so it lapses if the answer changes.
function said(file) {
  const [label, time, bulk] = stored(keyOf(file)).split(" ");
  const holds = bulk ? label === file.dataset.answer : ["cat", "non-cat"].includes(label);
  return holds ? { label, time: /^[\d.]+$/.test(time) ? time : "" } : null;
}

// One action. Each statement has a file, a label ("" for none), and for a clip the frame's time.
function say(statements) {
  const before = [];
  for (const { file, label, time = file.dataset.time, bulk } of statements) {
    const key = keyOf(file);
    const value = label && `${label} ${time}${bulk ? " bulk" : ""}`;
    if (value !== stored(key)) before.push([key, stored(key)]);
    store(key, value);
  }
  if (before.length) undoable.push(before);
}

// Gives a file that it changed.
function undo() {
  const before = undoable.pop() ?? [];
  for (const [key, value] of before) store(key, value);
  return files.find((file) => keyOf(file) === before[0]?.[0]);
}

function showChoices(within, own) {
  const labels = own.map((file) => said(file)?.label);
  for (const button of all(".choices [data-say]", within)) {
    const count = labels.filter((label) => label === button.dataset.say).length;
    button.setAttribute("aria-pressed", count === labels.length || (count > 0 && "mixed"));
  }
}
