// The card of a site's live points, and its filters.

import { apiUrl } from "../lib/api.js";
import { Card } from "../lib/card.js";
import { openChoiceField, choiceField, chosen } from "../lib/controls.js";
import { el, repeat } from "../lib/dom.js";
import { formatAge, withUnit } from "../lib/format.js";
import { labelFilter, labelOptions, labelParams } from "../lib/labels.js";
import { List } from "../lib/list.js";
import { follow } from "../lib/live.js";
import { entryOf } from "../lib/point_picker.js";
import * as state from "../lib/state.js";
import { MINUTE } from "../lib/time.js";
import { FAULTS } from "./faults.js";

const CONDITIONS = [
  ["", "All"],
  ["faults", "Need someone"],
];

export class Points {
  /** @type {Map<string, Schemas["Point"]>} */
  #points = new Map();
  /** @type {import("../lib/search.js").Entry[]} */
  #entries = [];
  /** @type {Map<string, Schemas["Fault"] | undefined>} */
  #faults = new Map();
  #status = el("span", { class: "badge" }, "Connecting");
  #filters = el("div", { class: "filters" });
  #site;
  #signal;
  #list;
  /** @type {(name: string) => string | undefined} */
  #colourOf = () => undefined;

  /**
   * @param {string} site
   * @param {AbortSignal} signal
   * @param {(point: Schemas["Point"]) => void} toggle
   * @param {(points: Schemas["Point"][]) => void} take Is given each point's new readings.
   */
  constructor(site, signal, toggle, take) {
    this.#site = site;
    this.#signal = signal;
    const pick = (/** @type {string} */ name) =>
      toggle(this.#points.get(name) ?? { point_id: name, ts: null, value: null });
    this.#list = new List(
      { nouns: ["point", "points"], isMultiple: true, isInLink: true, describe: (name) => this.#describe(name), pick },
      signal,
    );
    this.card = new Card("Latest values", signal);
    this.card.actions.append(this.#status);
    this.card.body.append(this.#filters, this.#list.root);
    this.card.rest("Loading…");
    follow({ site }, signal, {
      data: ({ points }, isSnapshot) => {
        this.#update(points, isSnapshot);
        take(points);
      },
      outage: (failure) => this.#fail(failure),
    });
    state.watch(signal, () => this.#filter());
    repeat(MINUTE / 2, signal, () => this.#list.render());
  }

  /** @param {Schemas["Point"][]} points */
  markFaults(points) {
    this.#faults = new Map(points.map(({ point_id, fault }) => [point_id, fault]));
    this.#filter();
  }

  /** @param {(name: string) => string | undefined} colourOf Gives none to a point that is not chosen. */
  markChosen(colourOf) {
    this.#colourOf = colourOf;
    this.#list.render();
  }

  /** @param {string} name */
  #describe(name) {
    const [point, fault] = [this.#points.get(name), this.#faults.get(name)];
    return {
      value: withUnit(point?.value, point?.unit),
      note: [point?.title && name, formatAge(point?.ts)].filter(Boolean).join(" · "),
      trouble: fault && FAULTS[fault.kind],
      colour: this.#colourOf(name),
    };
  }

  /**
   * @param {Schemas["Point"][]} points
   * @param {boolean} areAll
   */
  #update(points, areAll) {
    if (areAll) this.#points.clear();
    const known = this.#points.size;
    for (const point of points) this.#points.set(point.point_id, point);
    Object.assign(this.#status, { textContent: "Live", className: "badge live" });
    this.card.body.hidden = false;
    this.card.body.classList.remove("outdated");
    this.card.tell("");
    if (this.#points.size === 0) return this.card.showNothing("This site has no points.");
    if (this.#points.size === known) return this.#list.render();
    this.#entries = [...this.#points.values()].map(entryOf);
    if (!this.#filters.hasChildNodes()) {
      const labels = labelOptions(this.#points.values());
      if (labels.length > 1) this.#filters.append(openChoiceField("Label", "label", labels, this.#signal));
      this.#filters.append(choiceField("Show", "show", CONDITIONS, this.#signal));
    }
    this.#filter();
  }

  /** @param {import("../lib/api.js").Failure} failure */
  #fail({ message, mayPass }) {
    Object.assign(this.#status, { textContent: mayPass ? "Offline" : "Refused", className: "badge offline" });
    this.card.body.classList.add("outdated");
    this.card.tell(message + (mayPass ? " Trying again…" : ""));
  }

  #filter() {
    const [hasLabel, onlyFaults] = [labelFilter(), chosen("show", CONDITIONS)];
    const isShown = (/** @type {{ id: string }} */ { id }) =>
      hasLabel(this.#points.get(id) ?? {}) && (!onlyFaults || this.#faults.has(id));
    this.#list.setItems(this.#entries.filter(isShown), this.#entries.length);
    const [path, params] = [["sites", this.#site, "latest"], { ...labelParams(), fault: onlyFaults ? "any" : null }];
    this.card.footer.offer(apiUrl(path, params), { path, params, isRaw: true });
  }
}
