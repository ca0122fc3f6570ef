// The API's notes and refusals in the terms of the page's forms, with their remedies as buttons. One that is not listed
// here keeps the API's words.

import { button, el } from "./dom.js";
import { UNTYPED, zone, zooming } from "./range.js";
import * as state from "./state.js";
import { HOUR, formatTime } from "./time.js";

/** @typedef {[text: string, changes: state.Params]} Remedy */
/** @typedef {{ names: string, labels: Labels, ownWords: string }} Subject */
/** @typedef {Map<string, Set<string>>} Labels The values of each label that the form can choose among. */
/** @typedef {(subject: Subject) => [sentence: string, ...remedies: Remedy[]]} Wording */

const MOST_NAMED = 3;
const MOST_SPANS = 6;
const MOST_VALUES = 8;
const AROUND_A_SPAN = 2 * HOUR;

/** @type {(changes: state.Params, text: string) => Remedy[]} Only Reports has labels and groups to change. */
const inReports = (changes, text) => (state.get("view") === "reports" ? [[text, changes]] : []);
/** @type {(labels: Labels, key: string) => Remedy[]} */
const onlyOne = (labels, key) =>
  [...(labels.get(key) ?? [])]
    .slice(0, MOST_VALUES)
    .flatMap((value) => inReports({ label: `${key}=${value}` }, `Only ${value}`));
/** @type {() => Remedy} */
const showUse = () => [
  "Show its use",
  { stat: state.get("stat")?.startsWith("expected") ? "expected_increase" : "increase" },
];
/** @type {() => Remedy} */
const automatic = () => ["Use Automatic", { stat: "auto" }];
/** @type {Wording} */
const tooMuch = () => [
  "That is too much to read at once. Choose a shorter range, or fewer series.",
  ["Show a week", { ...UNTYPED, range: "7d" }],
];
/** @type {Wording} */
const noVehicleData = () => ["This vehicle has no data in this range."];

/** @type {Record<string, Wording>} By a note's `code`, or a problem's `reason`. */
const WORDINGS = {
  register_has_no_sum: ({ names }) => [`The readings of ${names} count up, so their sum means nothing.`, showUse()],
  mean_of_register: ({ names }) => [`The mean of ${names} only grows, as that of a meter does.`, showUse()],
  is_no_meter: ({ names }) => [`The catalog does not call ${names} a meter, so this figure means little.`, automatic()],
  only_of_use: ({ names }) => [
    `The formula of ${names} is over each window's use, and has no such statistic.`,
    automatic(),
  ],
  ranks_mixed_units: ({ labels }) => [
    "These points have different units, so their order means little.",
    ...onlyOne(labels, "unit"),
  ],
  partly_covered: ({ names }) => [
    `Readings of ${names} are missing for a part of this time, which adds nothing.`,
    ["Show how much", { stat: "coverage" }],
  ],
  hold_outlives_readings: ({ names }) => [`The readings of ${names} stop, and the last one counts for hours after.`],
  state_is_silent: ({ names }) => [
    `The state of ${names} is taken to hold, though it has been silent for far longer than before.`,
  ],
  member_lacks_value: ({ names }) => [`Some windows lack points, such as ${names}, and have only the rest.`],
  remainder_below_zero: ({ names }) => [`In some windows, ${names} takes off more than its main meter shows.`],
  member_lacks_label: ({ names }) => [`The label of the groups is missing from ${names}.`],
  cost_of_use_alone: () => [
    "The cost of some hours is that of their use alone, and has no standing charge.",
    ...inReports({ hours: null }, "Show all hours"),
  ],
  cuts_a_total: () => ["The range cuts an hour, whose total is then too small."],
  search_was_cut: ({ names }) => [`The first or the last window of ${names} may lack some use. Choose fewer points.`],
  matches_nothing: ({ names }) => [`Nothing matches ${names}, so this is of the rest.`],
  expired: () => [
    "Readings of this range have expired, and are lacking here. Hours and longer windows still have them.",
  ],
  driver_is_left_out: ({ names }) => [
    `The driver ${names} is left out, since it has too few readings before the range.`,
    ["Remove the drivers", { driver: null }],
  ],
  no_point_matches: () => [
    "No point of this site matches.",
    ["Choose all points", { match: null, label: null, point: null, submeters: null }],
  ],
  no_such_latest_point: () => ["No point of this site matches."],
  site_has_no_points: () => ["This site has no points."],
  not_all_checked: () => ["Some old values have not yet been checked for a newer reading."],
  no_device_data: noVehicleData,
  no_events: ({ names }) => [`There are no events of ${names} in this range.`],
  no_vehicle_matches: () => ["No vehicle matches.", ["Show all vehicles", { label: null }]],
  distance_unknown: ({ names }) => [
    `The fixes of ${names} do not show all of their travel. Each vehicle's trips say why.`,
  ],
  no_zones: () => ["This service has no zones."],
  no_rules: () => ["This service has no rules."],
  rejected: () => ["Some of a meter's readings were rejected as false."],
  new_register: () => ["A jump is taken for a reset or another meter, and not for use."],
  lone_rise: () => ["A lone rise far above the usual counts as use, though it may be another meter."],
  frozen: () => ["A meter froze and caught up, so its use is spread."],
  stopped: () => ["A meter that otherwise never rests has stood still, and may be stuck."],

  counts_twice: () => [
    "These include a meter and its own submeter, so their total would count some use twice.",
    ["Leave out submeters", { submeters: "out" }],
    ["Show each point", { group: null }],
  ],
  mixed_units: ({ labels }) => [
    "These points have different units, so they make no group.",
    ...onlyOne(labels, "unit"),
  ],
  mixed_currencies: () => [
    "These points are priced in different currencies, so they make no group.",
    ["Show each point", { group: null }],
  ],
  no_tariff: ({ labels, ownWords }) => [
    ownWords,
    ...onlyOne(labels, state.get("stat") === "carbon" ? "carbon" : "tariff"),
    automatic(),
  ],
  shift_misses_steps: () => [
    "Those periods have no counterpart that much earlier.",
    ["Compare with 52 weeks earlier", { compare: "-52w", step: "1w" }],
  ],
  "max-series": () => ["That is too many series to show one by one.", ...inReports({ report: "ranking" }, "Rank them")],
  "max-report-series": () => ["That is too many series for one report. Choose a label."],
  "max-windows": () => [
    "That makes too many windows. Choose a longer one, or a shorter range.",
    ["Use months", { step: "1mo" }],
  ],
  "max-partitions": tooMuch,
  "max-rows-read": tooMuch,
};

/**
 * @param {string | undefined} code
 * @param {Subject} subject
 * @param {Remedy[]} more
 */
function sentence(code, subject, more = []) {
  const [text, ...remedies] = code && Object.hasOwn(WORDINGS, code) ? WORDINGS[code](subject) : [subject.ownWords];
  return el(
    "p",
    {},
    text,
    ...[...remedies, ...more].map(([label, changes]) => button(label, () => state.set(changes))),
  );
}

/**
 * @param {{ notes?: Schemas["Note"][], series?: { name: string, title?: string }[], site?: string }} answer
 * @param {Labels} labels
 */
export function notesOf({ notes = [], series = [] }, labels) {
  const titleOf = (/** @type {string} */ name) => series.find((line) => line.name === name)?.title ?? name;
  const isOfPoints = [null, "sites", "reports"].includes(state.get("view"));
  return notes.map(({ code, text, names = [], spans = [] }) => {
    const named = names.slice(0, MOST_NAMED).map((name) => `“${titleOf(name)}”`);
    const looks = spans.slice(0, MOST_SPANS).map(({ name, from, to }) => {
      const [start, end] = [from, to].map(Date.parse);
      const readings = { stat: null, step: null, ...(isOfPoints && { view: "sites", point: name }) };
      return /** @type {Remedy} */ ([
        `${titleOf(name)}, ${formatTime(start, zone())}`,
        { ...zooming(start - AROUND_A_SPAN, end + AROUND_A_SPAN), ...readings },
      ]);
    });
    const shown = sentence(
      code,
      { names: named.join(", ") + (names.length > MOST_NAMED ? " and others" : ""), labels, ownWords: text },
      looks,
    );
    if (spans.length > MOST_SPANS) shown.append("There are more.");
    return shown;
  });
}

/**
 * @param {import("./api.js").Failure} failure
 * @param {Labels} labels
 */
export const refusalOf = ({ message, mayPass, problem }, labels) =>
  sentence(problem.reason, { names: "", labels, ownWords: message + (mayPass ? " Trying again…" : "") });
