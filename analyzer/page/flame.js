// The flame graph, drawn from its root downward.
import { byId } from "./dom.js";
import { formatShare } from "./format.js";

const ROW = 19;
const THINNEST = 0.75;
const DEEPEST = 800;

export class Flame {
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.canvas = byId("flame");
    this.canvas.addEventListener("pointermove", (event) =>
      this.describe(this.at(event) ?? this.cursor),
    );
    this.canvas.addEventListener("click", (event) => this.at(event) && this.choose(this.at(event)));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("focus", () => this.draw());
    addEventListener("resize", () => this.draw());
  }

  show(branches, format) {
    this.format = format;
    this.branches = branches;
    this.functions = branches.functions;
    this.root = branches.root;
    this.search(byId("search").value, this.root);
  }

  search(text, zoomed = this.zoomed) {
    const wanted = text.toLowerCase();
    this.matches = this.functions.map(
      ({ name, place }) => text && `${name} ${place}`.toLowerCase().includes(wanted),
    );
    const sum = text ? this.branches.under(this.matches) : 0;
    byId("matches").textContent = text
      ? `matches: ${this.format(sum)}, ${formatShare(sum, this.root.width)}`
      : "";
    this.zoom(zoomed);
  }

  zoom(branch) {
    this.zoomed = branch;
    this.move(branch);
  }

  choose(branch) {
    this.zoom(branch);
    this.onChoose(branch);
  }

  move(branch) {
    this.cursor = branch;
    this.draw();
    this.describe(branch);
    const frame = this.canvas.parentElement;
    const top = branch.depth * ROW;
    frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, top + 4 * ROW - frame.clientHeight));
  }

  press(event) {
    const { cursor } = this;
    const siblings = cursor.parent ? this.branches.children(cursor.parent) : [];
    const next = {
      ArrowUp: cursor.parent,
      ArrowDown: this.branches.children(cursor)[0],
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
    };
    if (event.key === "Enter") this.choose(cursor);
    else if (event.key === "Escape") this.choose(this.root);
    else if (!(event.key in next)) return;
    event.preventDefault();
    const target = next[event.key];
    if (target && !this.boxes.some((box) => box.branch === target)) this.zoomed = target;
    if (target) this.move(target);
  }

  at({ offsetX, offsetY }) {
    const depth = Math.floor(offsetY / ROW);
    return this.boxes.find(
      ({ branch, x, width }) => branch.depth === depth && offsetX >= x && offsetX < x + width,
    )?.branch;
  }

  nameOf(branch) {
    return branch.parent ? this.functions[branch.id].name : "all";
  }

  describe(branch) {
    const place = branch.parent ? this.functions[branch.id].place : "";
    const values = branch.values.map(this.format).join(" → ");
    const share = branch.values.length > 1 ? "" : `, ${formatShare(branch.width, this.root.width)}`;
    const how = this.functions[branch.id]?.isType
      ? "allocated in a dynamic call"
      : "called dynamically";
    const part = branch.dynamic < branch.width ? ` (${this.format(branch.dynamic)})` : "";
    const dynamic = branch.dynamic ? `, ${how}${part}` : "";
    const name = `${this.nameOf(branch)} ${place}`.trimEnd();
    byId("pointed").textContent = `${values}${share}: ${name}${dynamic}`;
  }

  layOut(whole) {
    const boxes = [];
    for (let outer = this.zoomed.parent; outer; outer = outer.parent)
      boxes.push({ branch: outer, x: 0, width: whole });
    const pending = [{ branch: this.zoomed, x: 0, width: whole }];
    while (pending.length) {
      const box = pending.pop();
      boxes.push(box);
      let { x } = box;
      for (const branch of box.branch.depth < DEEPEST ? this.branches.children(box.branch) : []) {
        const width = (branch.width / this.zoomed.width) * whole;
        if (width < THINNEST) break;
        pending.push({ branch, x, width });
        x += width;
      }
    }
    return boxes;
  }

  // The user's own code is warm, libraries are cool and types are green. In a comparison, red grew
  // and blue shrank.
  colourOf({ id, values, width }, isDark) {
    const shade = (hue, strength) => `hsl(${hue} ${strength}% ${isDark ? 34 : 78}%)`;
    if (this.matches[id]) return shade(290, 75);
    const change = (values.at(-1) - values[0]) / (width || 1);
    if (values.length > 1)
      return shade(change > 0 ? 4 : 215, change ? 25 + 70 * Math.abs(change) : 0);
    if (this.functions[id]?.isType) return shade(140, 40);
    return this.functions[id]?.own
      ? shade(18 + ((id * 37) % 26), 85)
      : shade(205 + ((id * 37) % 20), 22);
  }

  draw() {
    const whole = this.canvas.clientWidth;
    this.boxes = this.layOut(whole);
    const height =
      ROW * (1 + this.boxes.reduce((deepest, box) => Math.max(deepest, box.branch.depth), 0));
    this.canvas.style.height = `${height}px`;
    this.canvas.width = whole * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    const ink = getComputedStyle(document.body).color;
    const isDark = Number(ink.match(/\d+/)[0]) > 127;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.strokeStyle = ink;
    for (const { branch, x, width } of this.boxes) {
      const y = branch.depth * ROW;
      pen.fillStyle = this.colourOf(branch, isDark);
      pen.fillRect(x, y, Math.max(width - 1, THINNEST), ROW - 1);
      if (branch.dynamic) {
        pen.fillStyle = isDark ? "#ff7b72" : "#c4161c";
        pen.fillRect(x, y, Math.max(((width - 1) * branch.dynamic) / branch.width, THINNEST), 3);
      }
      if (branch === this.cursor) pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
      const room = Math.floor((width - 8) / 7);
      const name = `${branch.dynamic ? "↯ " : ""}${this.nameOf(branch)}`;
      pen.fillStyle = ink;
      if (room > 2)
        pen.fillText(
          name.length > room ? `${name.slice(0, room - 1)}…` : name,
          x + 4,
          y + 14,
          width - 8,
        );
    }
  }
}
