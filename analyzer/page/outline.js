// Derives the tree that the flame graph draws from the recorded stacks: it may start at the user's
// code, leave out libraries' frames, and end in the types that were allocated.

// The bits of `node_marks`, as page/stacks.c sets them.
export const MARK_OWN = 1;
export const MARK_DYNAMIC = 2;

class Outline {
  constructor(data) {
    this.functions = data.functions.map((each) => ({ ...each, own: false }));
    this.parents = [0];
    this.functionOf = [-1];
    this.isDynamic = [false];
  }

  add(parent, id, isDynamic) {
    this.functionOf.push(id);
    this.isDynamic.push(isDynamic);
    return this.parents.push(parent) - 1;
  }

  // Adds a box that is no function of the program's, and returns its id.
  addLabel(name, isType) {
    return this.functions.push({ name, place: "", isType }) - 1;
  }
}

// Returns, for each recorded node, the outline's node at which a stack that ends there ends.
function addFrames(outline, data, { startsAtOwn, hidesLibraries }) {
  const { node_parents: parents, node_marks: marks } = data;
  const ends = new Int32Array(parents.length);
  const hasOwn = new Uint8Array(parents.length);
  // A dynamic call into a hidden frame is marked on the next box that is shown.
  const hidesDynamic = new Uint8Array(parents.length);
  const elsewhere =
    hidesLibraries && outline.add(0, outline.addLabel("[none of your code]", false), false);
  for (let node = 1; node < parents.length; node++) {
    const parent = parents[node];
    const id = data.lines[data.node_lines[node]][0];
    const isOwn = Boolean(marks[node] & MARK_OWN);
    const isDynamic = Boolean(marks[node] & MARK_DYNAMIC || hidesDynamic[parent]);
    hasOwn[node] = isOwn || hasOwn[parent];
    outline.functions[id].own ||= isOwn;
    if (hidesLibraries && !isOwn) {
      ends[node] = hasOwn[node] ? ends[parent] : elsewhere;
      hidesDynamic[node] = hasOwn[node] && isDynamic;
    } else if (isOwn && !hasOwn[parent] && (startsAtOwn || hidesLibraries)) {
      ends[node] = outline.add(0, id, false);
    } else {
      ends[node] = outline.add(ends[parent], id, isDynamic);
    }
  }
  return { ends, hidesDynamic };
}

// The result has the tree's `parents`, `functionOf` and `isDynamic` by node, its `functions`, and for
// each side the `ends`: the node at which each stack ends.
export function outlineOf(data, choices) {
  const outline = new Outline(data);
  const { ends, hidesDynamic } = addFrames(outline, data, choices);
  const typeIds = data.types.map((name) => outline.addLabel(name, true));
  const leaves = new Map();
  const leaf = (parent, type, isDynamic) => {
    const key = 2 * (parent * typeIds.length + type) + isDynamic;
    if (!leaves.has(key)) leaves.set(key, outline.add(parent, typeIds[type], isDynamic));
    return leaves.get(key);
  };
  outline.ends = data.sides.map(({ nodes, types, boxed }) =>
    nodes.map((node, i) =>
      choices.showsTypes && types[i] !== null
        ? leaf(ends[node], types[i], Boolean(boxed[i] || hidesDynamic[node]))
        : ends[node],
    ),
  );
  return outline;
}
