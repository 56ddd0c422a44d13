// The stacks, as trees in which a parent comes before its children and node 0 is the root: the
// recorded tree of lines, and the outline that the flame graph draws.
// A branch is one box of the flame graph. Its children are made only when it is wide enough to draw.
import { outlineOf } from "./outline.js";

// By node: the value of the stacks that end there.
function sumByNode(nodeCount, ends, values = []) {
  const own = new Float64Array(nodeCount);
  for (let i = 0; i < values.length; i++) own[ends[i]] += values[i];
  return own;
}

export class Branches {
  // In a comparison a stack is as wide as on its greater side, so that vanished stacks show too.
  constructor(data, metric, choices) {
    Object.assign(this, outlineOf(data, choices));
    const count = this.parents.length;
    this.inverted = choices.inverted;
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    for (let node = count - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[this.parents[node]];
      this.firstChild[this.parents[node]] = node;
    }
    const owns = data.sides.map((side, i) => sumByNode(count, this.ends[i], side[metric]));
    this.sides = owns.map((own) => this.withTotals(own));
    this.widths = this.withTotals(owns[0].map((value, node) => Math.max(value, owns.at(-1)[node])));
    const ends = this.inverted ? [...owns[0].keys()].filter((node) => this.widths.own[node]) : [0];
    this.root = this.branch(null, -1, ends, ends);
  }

  // A node's `total` is its `own` value with those of all the nodes below.
  withTotals(own) {
    const total = own.slice();
    for (let node = total.length - 1; node > 0; node--) total[this.parents[node]] += total[node];
    return { own, total };
  }

  // `origins` are the nodes whose values count, and `places` those from which each goes on.
  branch(parent, id, origins, places, dynamic = 0) {
    const sum = (sums) =>
      origins.reduce((all, node) => all + sums[this.inverted ? "own" : "total"][node], 0);
    const depth = parent ? parent.depth + 1 : 0;
    return {
      parent,
      id,
      depth,
      origins,
      places,
      dynamic, // the part of the width that came through a dynamic call
      width: sum(this.widths),
      values: this.sides.map(sum),
    };
  }

  children(branch) {
    if (branch.children) return branch.children;
    const groups = new Map();
    const add = (node, origin, place) => {
      const id = this.functionOf[node];
      if (!groups.has(id)) groups.set(id, [[], [], 0]);
      if (this.isDynamic[node])
        groups.get(id)[2] += this.widths[this.inverted ? "own" : "total"][origin];
      groups.get(id)[0].push(origin);
      groups.get(id)[1].push(place);
    };
    branch.places.forEach((place, i) => {
      if (this.inverted) {
        if (place) add(place, branch.origins[i], this.parents[place]);
        return;
      }
      for (let node = this.firstChild[place]; node; node = this.nextSibling[node]) {
        if (this.widths.total[node]) add(node, node, node);
      }
    });
    branch.children = [...groups].map(([id, lists]) => this.branch(branch, id, ...lists));
    return branch.children.sort((a, b) => b.width - a.width);
  }

  // What passes through any of the functions, counted once.
  under(isWanted) {
    const inside = new Uint8Array(this.parents.length);
    let sum = 0;
    for (let node = 1; node < inside.length; node++) {
      inside[node] = inside[this.parents[node]] || isWanted[this.functionOf[node]];
      if (inside[node]) sum += this.widths.own[node];
    }
    return sum;
  }

  // The indexes of the first side's stacks that the branch stands for.
  stacksOf(branch) {
    const inside = new Uint8Array(this.parents.length);
    for (const node of branch.origins) inside[node] = 1;
    for (let node = 1; node < inside.length && !this.inverted; node++)
      inside[node] ||= inside[this.parents[node]];
    return [...this.ends[0].keys()].filter((i) => inside[this.ends[0][i]]);
  }
}

export class Stacks {
  constructor(data) {
    this.data = data;
    this.parents = data.node_parents;
    this.functionOf = data.node_lines.map((line, node) => (node ? data.lines[line][0] : -1));
  }

  // The indexes of the first side's stacks that pass through the function.
  through(id) {
    const inside = new Uint8Array(this.parents.length);
    for (let node = 1; node < inside.length; node++)
      inside[node] = inside[this.parents[node]] || this.functionOf[node] === id;
    const { nodes } = this.data.sides[0];
    return [...nodes.keys()].filter((i) => inside[nodes[i]]);
  }

  // For one function: the value under each of its lines, and under each call that they make. Each stack
  // counts once, for its innermost frame in the function.
  inside(id, metric) {
    const [side] = this.data.sides;
    const values = sumByNode(this.parents.length, side.nodes, side[metric]);
    const innermost = new Int32Array(this.parents.length);
    const called = new Int32Array(this.parents.length);
    const lines = new Map();
    const calls = new Map();
    for (let node = 1; node < innermost.length; node++) {
      const parent = this.parents[node];
      const isIn = this.functionOf[node] === id;
      innermost[node] = isIn ? node : innermost[parent];
      called[node] = isIn ? 0 : called[parent] || (innermost[node] && node);
      const value = values[node];
      if (!value || !innermost[node]) continue;
      const line = this.data.lines[this.data.node_lines[innermost[node]]][1];
      lines.set(line, (lines.get(line) ?? 0) + value);
      if (!called[node]) continue;
      const [callee, , inlined] = this.data.lines[this.data.node_lines[called[node]]];
      const key = `${line} ${callee}`;
      if (!calls.has(key)) calls.set(key, { line, callee, inlined, value: 0 });
      calls.get(key).value += value;
    }
    return { lines, calls: [...calls.values()] };
  }

  // The function `id`, and the functions that it was inlined into.
  hosts(id) {
    const found = new Set([id]);
    for (let node = 1; node < this.parents.length; node++) {
      if (this.functionOf[node] !== id) continue;
      let host = node;
      while (this.parents[host] && this.data.lines[this.data.node_lines[host]][2])
        host = this.parents[host];
      found.add(this.functionOf[host]);
    }
    return [...found];
  }
}
