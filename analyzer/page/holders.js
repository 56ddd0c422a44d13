// What keeps the live blocks of the chosen stacks' lines.
import { byId, element, link, showSection } from "./dom.js";

const USUAL_HOLDERS = 4;

function holderCard(data, row, choose) {
  const id = data.functions.findIndex(
    (each) => each.function === row.function && each.file === row.file,
  );
  const fields = row.lines.flatMap(({ label, place, text, is_root }) => [
    element("dt", {}, label),
    element(
      "dd",
      is_root ? { class: "root" } : {},
      ...(place ? [element("code", {}, place), " "] : []),
      text,
    ),
  ]);
  return element(
    "article",
    { class: "cause" },
    element(
      "h3",
      {},
      `${row.heading} `,
      link(row.where, () => choose(id)),
    ),
    element("dl", {}, ...fields),
  );
}

// `stacks` are indexes into the side's columns. A card is about a whole line, whoever called it.
export function showHolders(data, title, stacks, choose) {
  if (!data.holders) return;
  const { rows, row_of_stack, caution } = data.holders;
  const chosen = [...new Set(stacks.map((i) => row_of_stack[i]))]
    .filter((index) => index !== null)
    .sort((a, b) => a - b);
  const cards = (count) =>
    chosen.slice(0, count).map((index) => holderCard(data, rows[index], choose));
  const list = element("div", { class: "pair" }, ...cards(USUAL_HOLDERS));
  const left = chosen.length - USUAL_HOLDERS;
  const more = link(`Show the next ${left}`, () => {
    list.replaceChildren(...cards(chosen.length));
    more.remove();
  });
  showSection(
    "holders",
    element("h2", {}, `Holders: ${title}`),
    list,
    left > 0 ? more : "",
    element("p", { class: "hint" }, caution),
  );
  byId("holders").hidden = !chosen.length;
}
