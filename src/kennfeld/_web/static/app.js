// Shows one step at a time, and opens the model that this tab last used or that the server was started with.

import { $, $$, attempt } from "./page.js";
import { openModel, refresh } from "./model.js";
import "./table.js";

const { served } = document.body.dataset;

function showStep(event) {
  const steps = $$("[data-step]");
  const shown = steps.find((step) => `#${step.dataset.step}` === location.hash) ?? steps[served ? 2 : 0];
  for (const step of steps) step.hidden = step !== shown;
  for (const link of $$("nav a")) link.ariaCurrent = link.hash === `#${shown.dataset.step}` ? "step" : null;
  if (event) $("h2", shown).focus({ preventScroll: true });
  scrollTo(0, 0);
  drawFigures(shown);
  refresh();
}

addEventListener("hashchange", showStep);
showStep();
const last = sessionStorage.getItem("model");
if (!(last && (await openModel(last).then(() => true, () => sessionStorage.clear()))) && served) {
  await attempt($("#lab"), () => openModel(served));
}
