// Steps 3 to 5: explore a model, ask it for advice, and download the results.

import { $, $$, Refusal, ask, attempt, fill, latest, onSubmit, request, reveal, ticked } from "./page.js";

const question = $("#question");
let model; // The path of its routes.
let advice; // The newest answer.
let clauses = 0;
let mapTimer;

export async function openModel(key) {
  const views = await ask(`app/models/${key}`);
  model = `app/models/${key}`;
  advice = undefined;
  sessionStorage.setItem("model", key);
  fill(views);
  $("#result").hidden = true;
  onSubmit($("#settings"), () => {});
  $("#settings").onreset = () => setTimeout(() => adopt(settings()));
  rememberAxes();
  $("#view").onchange = changeView;
  addClause("goal");
  await offerFiles();
  refresh();
}

/** A hidden map cannot be measured, so it is drawn when its step shows. */
export function refresh() {
  if (!model || !$("#lab").clientWidth) return;
  predict();
  drawMap();
}

const settings = () => $$("#settings [data-setting]:not([type=range])").map((input) => input.value);

/** Each setting shows in three places: its field, its slider, and the form for advice. */
function set(index, value, origin) {
  for (const input of $$(`[data-setting="${index}"]`)) {
    if (input !== origin && (input.type !== "range" || value.trim() && isFinite(value))) input.value = value;
  }
  $("#stale").hidden = false;
}

function adopt(values) {
  values.forEach((value, index) => set(index, value));
  refresh();
}

const predict = latest(async () => {
  const good = await attempt($("#settings"), async () => fill(await ask(`${model}/try`, { settings: settings() })));
  $(".lab").classList.toggle("invalid", !good);
});

const drawMap = latest(() =>
  attempt($("#view"), async () => {
    const { subject, x, y, show, follow } = $("#view").elements;
    const view = { ...subject.selectedOptions[0].dataset, x: x.value, y: y.value, show: show.value };
    const figure = await ask(`${model}/map`, { ...view, follow: follow.checked, settings: settings() });
    const frame = $("#map");
    const first = !frame.data;
    await drawFigure(frame, figure);
    frame.nextElementSibling.textContent = figure.layout.meta.about;
    if (first) frame.on("plotly_click", ({ points: [point] }) => moveTo(point));
  }),
);

/** A click on the map sets its two inputs, through their sliders, which round them. */
function moveTo(point) {
  if (!$("#view").elements.y.value) return;
  for (const axis of ["x", "y"]) {
    const name = $("#view").elements[axis].value;
    const knob = $$(".knob").find((each) => each.dataset.name === name);
    const input = knob && ($("[type=range]", knob) ?? $("select", knob));
    if (!input) continue;
    if (input.type === "range") input.value = point[axis];
    else input.selectedIndex = Math.round(point[axis]);
    set(input.dataset.setting, input.value);
  }
  refresh();
}

function rememberAxes() {
  const { x, y, show, follow } = $("#view").elements;
  for (const select of [x, y]) select.dataset.before = select.value;
  show.disabled = follow.disabled = !y.value;
}

/** Choosing the input that the other axis has swaps the two. */
function changeView({ target }) {
  const { x, y } = $("#view").elements;
  const other = target === x ? y : x;
  if (x.value === y.value && target.dataset.before) other.value = target.dataset.before;
  rememberAxes();
  drawMap();
}

function addClause(kind) {
  const clause = $(`#${kind}`).content.firstElementChild.cloneNode(true);
  clause.dataset.field = `clause-${clauses++}`;
  $(`#${kind}s`).append(clause);
  shapeQuestion();
  return clause;
}

/** Shows only the fields that apply: a level for a category, a value for a number. */
function shapeQuestion() {
  for (const clause of $$(".clause", question)) {
    const [kind, column, formula, value, level] = ["kind", "column", "formula", "value", "level"].map((name) =>
      $(`[name=${name}]`, clause),
    );
    const levels = JSON.parse(column.selectedOptions[0].dataset.levels);
    for (const each of kind.options) each.disabled = each.dataset.for === (levels.length ? "numbers" : "levels");
    if (kind.selectedOptions[0].disabled) kind.value = $("option:not(:disabled)", kind).value;
    const option = (each) => new Option(each, each, false, each === column.selectedOptions[0].dataset.usual);
    if (level.dataset.of !== column.value) level.replaceChildren(...levels.map(option));
    level.dataset.of = column.value;
    formula.hidden = Boolean(column.value);
    level.hidden = !levels.length;
    value.hidden = levels.length > 0 || ["maximize", "minimize"].includes(kind.value);
  }
  const today = question.elements.today.checked;
  $("#from-today").hidden = !today;
  for (const box of $$("[name=vary]", question)) $("[data-setting]", box.closest("tr")).disabled = box.checked && !today;
}

function readClause(clause) {
  const read = (name) => $(`[name=${name}]`, clause).value;
  const value = read($("[name=level]", clause).hidden ? "value" : "level");
  return { field: clause.dataset.field, kind: read("kind"), column: read("column"), formula: read("formula"), value };
}

async function advise(say) {
  const { today, max_changes, confidence } = question.elements;
  $("#stale").hidden = false;
  advice = await ask(`${model}/advice`, {
    goals: $$("#goals .clause").map(readClause),
    limits: $$("#limits .clause").map(readClause),
    settings: settings(),
    vary: ticked("vary", question),
    today: today.checked,
    max_changes: max_changes.value,
    confidence: confidence.value,
  });
  $("#stale").hidden = true;
  $("#result").hidden = false;
  $("#adopt").hidden = !advice.settings;
  fill(advice);
  reveal($("#result"));
  await offerFiles();
  if (!advice.tradeoff) return;
  say("Tracing the trade-off…");
  fill(await ask(`app/advice/${advice.advice}/tradeoff`));
}

async function offerFiles() {
  fill(await ask(`${model}/files?advice=${advice?.advice ?? ""}`));
}

/** Fetched first, so that a failure shows as a sentence and not as a broken file. */
async function download(link) {
  const response = await request(link.href);
  const attachment = response.headers.get("Content-Disposition");
  if (!attachment) throw new Refusal((await response.json()).error);
  const name = decodeURIComponent(attachment.split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("input", ({ target }) => {
  if (target.closest("#question")) $("#stale").hidden = false;
  if (!target.dataset.setting) return;
  set(target.dataset.setting, target.value, target);
  if (!target.closest("#settings")) return;
  predict();
  clearTimeout(mapTimer); // Drawing holds up the page, so the map waits for a slider to rest.
  mapTimer = setTimeout(drawMap, 90);
});
question.addEventListener("change", shapeQuestion);
question.addEventListener("click", ({ target }) => {
  if (target.dataset.add) $("select", addClause(target.dataset.add)).focus();
  if (!target.matches(".remove")) return;
  $("[data-add]", target.closest("fieldset")).focus();
  target.closest(".clause").remove();
  $("#stale").hidden = false;
});
onSubmit(question, () => attempt(question, advise, "Searching…"));
$("#adopt").onclick = () => {
  adopt(advice.settings);
  location.hash = "explore";
};
$("#files").addEventListener("click", (event) => {
  if (!event.target.matches("a[download]")) return;
  event.preventDefault();
  attempt($("#files"), () => download(event.target), "Preparing the file…");
});
