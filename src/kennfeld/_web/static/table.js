// Steps 1 and 2: choose a table, read its audit, and fit.

import { $, $$, Refusal, ask, attempt, fill, latest, onSubmit, reveal, ticked } from "./page.js";
import { openModel } from "./model.js";

const source = $("#source");
const columns = $("#columns");
let uploaded; // The newest table, which may yet be unreadable.
let table; // The one whose columns are shown, with the options that read it.
let overruled;

async function audit() {
  const reading = Object.fromEntries(new FormData(source));
  $("#reading").hidden = false;
  try {
    fill(await ask(`app/tables/${uploaded}/audit`, { reading }));
  } catch (error) {
    $("#reading").open = true;
    throw error;
  }
  table = { key: uploaded, reading };
  overruled = new Map();
  reveal($("#audit h2"));
}

function take(send) {
  const work = async () => {
    uploaded = (await send()).table;
    source.reset();
    await audit();
  };
  return attempt(source, work, "Reading the table…");
}

function upload(file) {
  const most = Number(document.body.dataset.mostBytes);
  return take(() => {
    if (file.size <= most) return ask(`app/tables?name=${encodeURIComponent(file.name)}`, file);
    throw new Refusal({ detail: `The page takes up to ${most / 2 ** 20} MB. Fit a larger file with \`kennfeld fit\`.` });
  });
}

function choices() {
  const typed = ["where", "time", "group", "classes"].map((name) => [name, columns.elements[name].value.trim()]);
  return {
    ...Object.fromEntries(typed),
    reading: table.reading,
    targets: ticked("target", columns),
    keep: ticked("keep", columns),
    overruled: Object.fromEntries(overruled),
  };
}

const review = latest(() =>
  attempt(columns, async () => {
    const asked = table;
    const answer = await ask(`app/tables/${asked.key}/roles`, choices());
    if (asked !== table) return;
    fill(answer);
    $$("[name=input]", columns).forEach((box, index) => {
      const role = answer.roles[index];
      box.disabled = role === "target";
      box.checked = !box.disabled && (overruled.get(box.value) ?? role === "input");
      $(".role", box.closest("tr")).textContent = ["input", "target"].includes(role) ? "" : role;
    });
  }),
);

async function fit(say) {
  const path = `app/fits/${(await ask(`app/tables/${table.key}/fit`, choices())).fit}`;
  const [bar, stop] = [$("progress", columns), $("#stop")];
  stop.onclick = () => ask(path, undefined, "DELETE");
  bar.hidden = stop.hidden = false;
  try {
    let job;
    while (!(job = await ask(path)).model) {
      bar.value = job.done;
      if (columns.dataset.busy !== `${job.stage}…`) say(`${job.stage}…`);
      await new Promise((resume) => setTimeout(resume, 150));
    }
    await openModel(job.model);
    reveal($("#fitted"));
  } finally {
    bar.hidden = stop.hidden = true;
  }
}

$("#browse").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => target.files.length && upload(target.files[0]);
$("#demo").onclick = () => take(() => ask("app/demo", {}));
onSubmit(source, () => attempt(source, audit, "Reading the table…"));
onSubmit(columns, () => attempt(columns, fit, "Starting…"));
columns.addEventListener("change", ({ target }) => {
  if (target.name === "input") overruled.set(target.value, target.checked);
  else review();
});

// A file that is dropped anywhere counts. Left to the browser, it would replace the page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("#drop").classList.add("over");
});
addEventListener("dragleave", () => $("#drop").classList.remove("over"));
addEventListener("drop", (event) => {
  $("#drop").classList.remove("over");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  location.hash = "table";
  upload(event.dataTransfer.files[0]);
});
