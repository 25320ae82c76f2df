// What every step needs: talking to the server, showing its HTML, and putting errors beside their cause.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const ticked = (name, root) => $$(`[name=${name}]:checked`, root).map((box) => box.value);

export class Refusal extends Error {
  constructor({ detail, field }) {
    super(detail);
    this.field = field;
  }
}

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal({ detail: "The server does not answer. Is `kennfeld serve` still running?" });
  });
  if (response.ok) return response;
  const failed = { detail: "The server failed at this. Its console has the details." };
  throw new Refusal(await response.json().catch(() => failed));
}

/** GET, or POST if there is a body. Wrong input is an answer in the page, so it arrives with `error` and status 200. */
export async function ask(path, body, method = body === undefined ? "GET" : "POST") {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const answer = await (await request(path, { method, ...(body instanceof Blob ? { body } : json) })).json();
  if (answer.error) throw new Refusal(answer.error);
  return answer;
}

/** Shows HTML from the server, which has escaped every user's text in it. */
export function fill({ html }) {
  for (const [id, markup] of Object.entries(html)) {
    const part = document.getElementById(id);
    for (const plot of $$(".js-plotly-plot", part)) Plotly.purge(plot);
    part.innerHTML = markup;
    drawFigures(part);
  }
}

function clearError(form) {
  for (const error of $$("[data-error]", form)) error.remove();
  for (const input of $$("[aria-invalid]", form)) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

function showError(form, { message, field }, focus) {
  const place = $$("[data-field]", form).find((each) => each.dataset.field === field);
  const note = Object.assign(document.createElement("p"), { className: "error", id: `${form.id}-error`, role: "alert" });
  note.dataset.error = "";
  note.textContent = message;
  if (place) place.append(note);
  else ($(".status", form) ?? form.lastElementChild).after(note);
  const input = place && $("input:not([hidden])", place);
  input?.setAttribute("aria-invalid", "true");
  input?.setAttribute("aria-describedby", note.id);
  if (place?.closest("details")) place.closest("details").open = true;
  if (focus) input?.focus({ preventScroll: true });
  if (focus) note.scrollIntoView({ block: "center" });
}

/** Runs `work` for a form, and says if it went well. With a `status`, the user asked for it and waits. */
export async function attempt(form, work, status) {
  if (status && form.dataset.busy) return false;
  const say = (text) => {
    form.dataset.busy = text;
    if ($(".status", form)) $(".status", form).textContent = text;
  };
  if (status) clearError(form);
  if (status) say(status);
  try {
    await work(say);
    clearError(form);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    clearError(form);
    showError(form, error, Boolean(status));
    return false;
  } finally {
    if (status) say("");
  }
}

/** Runs `work` one at a time. Calls that come meanwhile become a single one after it. */
export function latest(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

export function reveal(part) {
  part.focus({ preventScroll: true });
  part.scrollIntoView({ block: "start" });
}
