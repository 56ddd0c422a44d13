// Ties the parts to the controls. The analyzer joins the modules into one, without their imports.
import { showDetails } from "./details.js";
import { byId, element } from "./dom.js";
import { Flame } from "./flame.js";
import { metricsOf } from "./format.js";
import { showHistory } from "./history.js";
import { showChanges, showCompilation, showSites, showSpread, showSummary } from "./sections.js";
import { Stacks } from "./stacks.js";

function start(data) {
  const metrics = metricsOf(data);
  const metricNamed = (name) => metrics.find((metric) => metric.name === name);
  const stacks = new Stacks(data);
  const flame = new Flame(stacks, (id) => choose(id, false));
  let chosen = -1;

  function choose(id, takesFocus = true) {
    if (data.titles || id < 0) return;
    chosen = id;
    showDetails(stacks, id, metricNamed(byId("metric").value).format, choose);
    if (takesFocus) byId("details").firstChild.focus();
  }

  function redraw() {
    const metric = byId("metric").value;
    flame.show(metric, metricNamed(metric).format, byId("invert").checked);
    choose(chosen, false);
  }

  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => flame.draw());
  byId("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    flame.draw();
  });
  byId("metric").append(
    ...metrics.map(({ name, title }) => element("option", { value: name }, title)),
  );
  byId("metric").value = (metricNamed(data.metric) ?? metrics[0]).name;
  byId("metric").addEventListener("change", redraw);
  byId("invert").addEventListener("change", redraw);
  byId("search").addEventListener("input", () => flame.search(byId("search").value));
  byId("reset").addEventListener("click", () => flame.zoom(flame.root));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });

  showSummary(data, metrics);
  redraw();
  if (data.titles) return showChanges(data, metrics);
  showHistory(data.history);
  showSites(data, metrics, choose);
  showSpread(data.history);
  showCompilation(data.compilation, metrics);
}

start(JSON.parse(byId("data").textContent));
