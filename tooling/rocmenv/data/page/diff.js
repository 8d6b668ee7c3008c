"use strict";
const REGISTERS = 1, DIFFERS = 2;
const CONTEXT = 3, ROWS_AT_ONCE = 1500;

function add(parent, name, css, text) {
  const element = parent.appendChild(document.createElement(name));
  element.className = css;
  if (text) element.textContent = text;
  return element;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function pair(parent, css, left, right) {
  const row = add(parent, "div", "row " + css);
  add(row, "div", left === null ? "none" : "before", left);
  add(row, "div", right === null ? "none" : "after", right);
}

// Draws rows[from..to). With `folds`, what lies far from any difference is behind a button.
function draw(parent, sources, rows, from, to, folds) {
  const isNear = (at) => rows.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some((row) => row[0] === DIFFERS);
  const button = (text, start, end, foldsToo) => {
    const holder = add(parent, "div", "");
    add(holder, "button", "", text).onclick = () => {
      holder.replaceChildren();
      draw(holder, sources, rows, start, end, foldsToo);
    };
  };
  let told = [0, 0];
  for (let at = from, drawn = 0; at < to; drawn++) {
    if (drawn === ROWS_AT_ONCE) return button(`Show more of ${to - at} lines`, at, to, folds);
    let end = at;
    while (folds && end < to && !isNear(end)) end++;
    if (end - at > CONTEXT) {
      const renumbered = rows.slice(at, end).filter((row) => row[0] === REGISTERS).length;
      const note = renumbered ? `, ${renumbered} of them with other register numbers` : "";
      button(`${end - at} unchanged lines${note}`, at, end, false);
      [at, told] = [end, [0, 0]];
      continue;
    }
    const [kind, left, leftSource, right, rightSource] = rows[at++];
    const now = [leftSource || told[0], rightSource || told[1]];
    if (now[0] !== told[0] || now[1] !== told[1])
      pair(parent, "source", ...now.map((source, side) => (source === told[side] ? "" : sources[source])));
    told = now;
    pair(parent, ["same", "registers", "differs"][kind], left, right);
  }
}

document.addEventListener("toggle", async (event) => {
  const listing = event.target.open && event.target.querySelector(".listing:empty");
  if (!listing) return;
  pair(listing, "heading", "Before", "After");
  const [sources, rows] = await unpack(listing.dataset.rows);
  draw(listing, sources, rows, 0, rows.length, true);
}, true);

document.getElementById("filter")?.addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const kernel of document.querySelectorAll(".kernel")) {
    kernel.words ??= [...kernel.querySelectorAll("summary, p")].map((part) => part.textContent).join(" ").toLowerCase();
    kernel.hidden = !words.every((word) => kernel.words.includes(word));
  }
});
