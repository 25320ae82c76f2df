// Draws the figures that Python built. It fits them to their frames and computes nothing.

const PLOT_CONFIG = { displayModeBar: false, showTips: false };

document.body.insertAdjacentHTML(
  "beforeend",
  `<svg width="0" height="0" style="position: absolute" aria-hidden="true">
    <pattern id="kf-hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(-45)">
      <rect width="7" height="7" fill="#f3f4f7"/><rect width="1" height="7" fill="#d9dde4"/>
    </pattern>
  </svg>`,
);

/** In a narrow frame, the colour bar lies down under the map and the legend takes less room. */
function fitted({ data, layout }, frame) {
  const narrow = frame.clientWidth < 520;
  const bar = data.find((trace) => trace.colorbar)?.colorbar;
  const small = frame.parentElement.classList.contains("small");
  layout = { ...layout, width: frame.clientWidth, height: frame.clientHeight };
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // A finger must still scroll the page.
  if (bar && small) layout.showlegend = false;
  if (bar && (small || narrow)) {
    const shrunk = (marker) => (marker.size < 5 ? { ...marker, size: 0.7 * marker.size } : marker);
    data = data.map((trace) => (trace.marker ? { ...trace, marker: shrunk(trace.marker) } : trace));
  }
  if (bar && narrow) {
    const title = { ...bar.title, side: "top" };
    const colorbar = { ...bar, title, orientation: "h", thickness: 8, xpad: 0, y: 1.02, yanchor: "bottom", nticks: 6 };
    data = data.map((trace) => (trace.colorbar ? { ...trace, colorbar } : trace));
    layout.legend = { ...layout.legend, y: 0, yref: "container", x: 0, xref: "container", font: { size: 11 } };
  }
  return { data, layout };
}

const drawn = new WeakMap();
const resized = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const { figure, width } = drawn.get(target);
    if (!target.isConnected) resized.unobserve(target);
    else if (![0, width].includes(target.clientWidth) && !matchMedia("print").matches) drawFigure(target, figure);
  }
});

async function drawFigure(frame, figure) {
  const { data, layout } = fitted(figure, frame);
  frame.setAttribute("role", "img");
  frame.setAttribute("aria-label", layout.meta.about);
  if (!drawn.has(frame)) resized.observe(frame);
  drawn.set(frame, { figure, width: frame.clientWidth });
  await Plotly.react(frame, data, layout, PLOT_CONFIG);
}

/** A hidden frame has no size yet, so it waits for the next call. */
function drawFigures(root) {
  for (const script of root.querySelectorAll(".plot + script")) {
    const frame = script.previousElementSibling;
    if (frame.clientWidth) drawFigure(frame, JSON.parse(script.textContent));
  }
}

// Plotly cannot redraw while a page prints, so each picture gets a viewBox and is scaled to the paper.
addEventListener("beforeprint", () => {
  for (const svg of document.querySelectorAll(".plot .main-svg")) {
    const [width, height] = ["width", "height"].map((side) => svg.getAttribute(side));
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.closest(".plot").style.aspectRatio = `${width} / ${height}`;
  }
});
addEventListener("afterprint", () => {
  for (const svg of document.querySelectorAll(".plot .main-svg")) {
    svg.removeAttribute("viewBox");
    svg.closest(".plot").style.aspectRatio = "";
  }
});
