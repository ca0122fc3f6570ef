// plotly.js, loaded when first needed, in the page's colours.

import { Failure, PATIENCE_MS } from "./api.js";
import { el } from "./dom.js";

const PALETTE = ["#3b76f0", "#e8790c", "#0fa37f", "#c945b8", "#e0483e", "#0e9fc4", "#8b63e8", "#9a9312"];
/** Between an axis and its labels. */
export const LABEL_GAP = { ticklabelstandoff: 5 };
const CONFIG = { displayModeBar: false, showTips: false, showAxisRangeEntryBoxes: false, typesetMath: false };

/** @type {Promise<typeof import("plotly.js")> | undefined} */
let loading;

/** It is over 4 MB, so the lists do not wait for it. */
function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = el("script", { src: "explorer/plotly.min.js" });
    const giveUp = () => {
      loading = undefined;
      reject(new Failure("The chart library could not be loaded.", true));
    };
    // It is large, so a slow line gets longer than a request does.
    const timer = setTimeout(giveUp, 2 * PATIENCE_MS);
    script.addEventListener("load", () => resolve(Reflect.get(window, "Plotly")));
    script.addEventListener("error", giveUp);
    for (const end of ["load", "error"]) script.addEventListener(end, () => clearTimeout(timer));
    document.head.append(script);
  });
  return loading;
}

/** @param {number} index */
export const seriesColour = (index) => PALETTE[index % PALETTE.length];

/** @param {string} name A colour variable of the style sheet. */
export const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * Plotly reads tags and entities in labels and hover text.
 * @param {string} text
 */
export const plainText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @returns {Partial<import("plotly.js").LayoutAxis>} */
export const axisStyle = () => ({ type: "linear", gridcolor: themeColour("grid"), zeroline: false });

/**
 * @param {string} unit
 * @returns {Partial<import("plotly.js").LayoutAxis>}
 */
export function valueAxis(unit) {
  const numbers = { nticks: 6, exponentformat: /** @type {const} */ ("none"), separatethousands: true };
  return { ...axisStyle(), ...numbers, ...LABEL_GAP, title: { text: unit }, fixedrange: true };
}

/** One figure, which is as wide as its element. */
export class Plot {
  element = el("div", { class: "plot" });
  #isListening = false;
  #signal;
  #listen;

  /**
   * @param {AbortSignal} signal
   * @param {(figure: import("plotly.js").PlotlyHTMLElement) => void} listen Called once there is a figure.
   */
  constructor(signal, listen) {
    this.#signal = signal;
    this.#listen = listen;
  }

  /**
   * @param {Partial<import("plotly.js").PlotData>[]} traces
   * @param {Partial<import("plotly.js").Layout>} layout
   * @param {Partial<import("plotly.js").Config>} config
   */
  async draw(traces, layout, config = {}) {
    const plotly = await loadPlotly();
    if (this.#signal.aborted || !this.element.clientWidth) return;
    const style = {
      width: this.element.clientWidth,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: themeColour("muted") },
      // On a touch screen a drag has to scroll the page.
      ...(matchMedia("(pointer: coarse)").matches && { dragmode: /** @type {const} */ (false) }),
    };
    const figure = await plotly.react(
      this.element,
      traces,
      { showlegend: false, ...layout, ...style },
      { ...CONFIG, ...config },
    );
    if (this.#isListening) return;
    this.#isListening = true;
    this.#listen(figure);
    this.#signal.addEventListener("abort", () => plotly.purge(figure));
  }
}

/**
 * Calls `redraw` once a change of the element's width has settled, and when the colour scheme changes.
 * @param {HTMLElement} element
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 */
export function onLookChange(element, signal, redraw) {
  let [width, timer] = [0, 0];
  const observer = new ResizeObserver(() => {
    const before = width;
    width = element.clientWidth;
    if (!before || !width || before === width) return;
    clearTimeout(timer);
    timer = window.setTimeout(() => signal.aborted || redraw(), 150);
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
}
