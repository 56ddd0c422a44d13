// Ties the parts to the controls. The analyzer joins the modules into one, without their imports.
import { showCauses } from "./causes.js";
import { showDetails } from "./details.js";
import { byId, element } from "./dom.js";
import { Flame } from "./flame.js";
import { metricsOf } from "./format.js";
import { showHistory } from "./history.js";
import { showHolders } from "./holders.js";
import { enableRange } from "./range.js";
import { showChanges, showCompilation, showSites, showSpread, showSummary } from "./sections.js";
import { Branches, Stacks } from "./stacks.js";

function start(data) {
  const metrics = metricsOf(data);
  let offered = metrics;
  const metricNamed = (name) => offered.find((metric) => metric.name === name);
  const stacks = new Stacks(data);
  const flame = new Flame(chooseBranch);
  const chosenMetric = () => metricNamed(byId("metric").value);
  let chosen = -1;

  function showFunction(id) {
    chosen = id;
    showDetails(stacks, id, chosenMetric(), choose);
  }

  function explain(title, under) {
    showCauses(data, title, under, chosenMetric(), choose);
    showHolders(data, title, under, choose);
  }

  function choose(id, takesFocus = true) {
    if (data.titles || id < 0) return;
    showFunction(id);
    explain(data.functions[id].name, stacks.through(id));
    if (takesFocus) byId("details").firstChild.focus();
  }

  function chooseSite({ function: name, file }) {
    choose(data.functions.findIndex((each) => each.function === name && each.file === file));
  }

  function offer(some, preferred) {
    offered = some;
    byId("metric").replaceChildren(
      ...some.map(({ name, title }) => element("option", { value: name }, title)),
    );
    byId("metric").value = (metricNamed(preferred) ?? some[0]).name;
  }

  // A type has no code, so the function that is nearest to it in the graph is shown.
  function chooseBranch(branch) {
    if (data.titles) return;
    explain(flame.nameOf(branch), flame.branches.stacksOf(branch));
    const beside = flame.branches.inverted ? flame.branches.children(branch)[0] : branch.parent;
    const { id } = (flame.functions[branch.id]?.isType && beside) || branch;
    if (data.functions[id]) showFunction(id);
  }

  function redraw() {
    const choices = {
      inverted: byId("invert").checked,
      startsAtOwn: byId("from-own").checked,
      hidesLibraries: byId("hide-libraries").checked,
      showsTypes: byId("types").checked,
    };
    flame.show(new Branches(data, chosenMetric().name, choices), chosenMetric().format);
    if (chosen < 0) chooseBranch(flame.root);
    else choose(chosen, false);
  }

  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => flame.draw());
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    flame.draw();
  });
  offer(metrics, data.metric);
  for (const control of ["metric", "invert", "from-own", "hide-libraries", "types"])
    byId(control).addEventListener("change", redraw);
  byId("types").parentElement.hidden = !data.types.length;
  byId("search").addEventListener("input", () => flame.search(byId("search").value));
  byId("reset").addEventListener("click", () => flame.choose(flame.root));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });

  showSummary(data, metrics);
  redraw();
  if (data.titles) return showChanges(data, metrics);
  const chart = showHistory(data.history);
  if (chart) {
    enableRange(data, chart, chooseSite, (ofRange) => {
      offer(ofRange ?? metrics, byId("metric").value);
      redraw();
    });
  }
  showSites(data, metrics, chooseSite);
  showSpread(data.history);
  showCompilation(data.compilation, metrics);
}

start(JSON.parse(byId("data").textContent));
