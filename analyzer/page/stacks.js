// The stacks, as a tree of lines in which a parent comes before its children and node 0 is the root.
// A branch is one frame of the flame graph. Its children are made only when it is wide enough to draw.

export class Stacks {
  constructor(data) {
    this.data = data;
    this.parents = data.node_parents;
    this.functionOf = data.node_lines.map((line, node) => (node ? data.lines[line][0] : -1));
    this.firstChild = new Int32Array(this.parents.length);
    this.nextSibling = new Int32Array(this.parents.length);
    for (let node = this.parents.length - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[this.parents[node]];
      this.firstChild[this.parents[node]] = node;
    }
  }

  // By node: the value of the stacks that end there, and that sum with all the nodes below.
  sums(side, metric) {
    const own = new Float64Array(this.parents.length);
    const { nodes, [metric]: values = [] } = this.data.sides[side];
    for (let i = 0; i < values.length; i++) own[nodes[i]] += values[i];
    return { own, total: this.accumulate(own) };
  }

  accumulate(own) {
    const total = own.slice();
    for (let node = total.length - 1; node > 0; node--) total[this.parents[node]] += total[node];
    return total;
  }

  // In a comparison a stack is as wide as on its greater side, so that vanished stacks show too.
  choose(metric, inverted) {
    this.inverted = inverted;
    this.sides = this.data.sides.map((_, side) => this.sums(side, metric));
    const own = this.sides[0].own.map((value, node) =>
      Math.max(value, this.sides.at(-1).own[node]),
    );
    this.widths = { own, total: this.accumulate(own) };
    const ends = inverted ? [...own.keys()].filter((node) => own[node]) : [0];
    return this.branch(null, -1, ends, ends);
  }

  // `origins` are the nodes whose values count, and `places` those from which each goes on.
  branch(parent, id, origins, places) {
    const sum = (sums) =>
      origins.reduce((all, node) => all + sums[this.inverted ? "own" : "total"][node], 0);
    const depth = parent ? parent.depth + 1 : 0;
    return {
      parent,
      id,
      depth,
      origins,
      places,
      width: sum(this.widths),
      values: this.sides.map(sum),
    };
  }

  children(branch) {
    if (branch.children) return branch.children;
    const groups = new Map();
    const add = (id, origin, place) => {
      if (!groups.has(id)) groups.set(id, [[], []]);
      groups.get(id)[0].push(origin);
      groups.get(id)[1].push(place);
    };
    branch.places.forEach((place, i) => {
      if (this.inverted) {
        if (place) add(this.functionOf[place], branch.origins[i], this.parents[place]);
        return;
      }
      for (let node = this.firstChild[place]; node; node = this.nextSibling[node]) {
        if (this.widths.total[node]) add(this.functionOf[node], node, node);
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

  // For one function: the value under each of its lines, and under each call that they make. Each stack
  // counts once, for its innermost frame in the function.
  inside(id) {
    const innermost = new Int32Array(this.parents.length);
    const called = new Int32Array(this.parents.length);
    const lines = new Map();
    const calls = new Map();
    for (let node = 1; node < innermost.length; node++) {
      const parent = this.parents[node];
      const isIn = this.functionOf[node] === id;
      innermost[node] = isIn ? node : innermost[parent];
      called[node] = isIn ? 0 : called[parent] || (innermost[node] && node);
      const value = this.widths.own[node];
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
