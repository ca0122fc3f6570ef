// Clock times in a named zone. Instants are epoch milliseconds throughout.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const MONTH = 30 * DAY;
const MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const TICK_STEPS = [
  ...[1, 2, 5, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120].map((count) => count * MONTH),
];

/** @type {Map<string, Intl.DateTimeFormat>} */
const offsetFormats = new Map();

/**
 * How far the zone's clocks are ahead of UTC. Throws for a zone that the browser does not know.
 * @param {number} instant
 * @param {string} timeZone
 */
export function offset(instant, timeZone) {
  const format = offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  offsetFormats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

/**
 * What the zone's clocks show, written as if it were UTC.
 * @param {number} instant
 * @param {string} zone
 */
const clockOf = (instant, zone) => instant + offset(instant, zone);

/**
 * The first instant at which the zone's clocks show a time, or the end of the jump that skips it.
 * @param {number} clock
 * @param {string} zone
 */
function instantOf(clock, zone) {
  const [byEarlierRule, byLaterRule] = [-DAY, DAY].map((shift) => clock - offset(clock + shift, zone));
  const fits = (/** @type {number} */ instant) => clockOf(instant, zone) === clock;
  return !fits(byEarlierRule) && fits(byLaterRule) ? byLaterRule : byEarlierRule;
}

/**
 * A local time with its offset.
 * @param {number} instant
 * @param {string} zone
 */
export function localIso(instant, zone) {
  const ahead = offset(instant, zone);
  const shift = (ahead < 0 ? "-" : "+") + new Date(Math.abs(ahead)).toISOString().slice(11, 16);
  return new Date(instant + ahead).toISOString().replace("Z", shift);
}

/** @param {number} instant */
export const iso = (instant) => new Date(instant).toISOString().replace(".000", "");

/**
 * The parts of a clock time that is written as if it were UTC.
 * @param {number} clock
 */
function parts(clock) {
  const date = new Date(clock);
  const [month, time] = [MONTH_NAMES[date.getUTCMonth()], date.toISOString().slice(-13, -5)];
  return { year: date.getUTCFullYear(), month, day: `${date.getUTCDate()} ${month}`, minute: time.slice(0, 5), time };
}

/**
 * @param {number} instant
 * @param {string} zone
 */
export const clockParts = (instant, zone) => parts(clockOf(instant, zone));

/**
 * @param {number} instant
 * @param {string} zone
 */
export function formatTime(instant, zone) {
  const { day, year, time } = clockParts(instant, zone);
  return `${day} ${year}, ${time}`;
}

/**
 * A time as it would be typed. Any text but an instant stays as it is.
 * @param {string} text
 * @param {string} zone
 */
export function asTyped(text, zone) {
  const instant = text.endsWith("Z") ? Date.parse(text) : NaN;
  return Number.isNaN(instant) ? text : localIso(instant, zone).slice(0, 16).replace("T", " ");
}

/**
 * The name of a window that starts at an instant.
 * @param {number} start
 * @param {string} step
 * @param {string} zone
 */
export function windowName(start, step, zone) {
  const { year, month, day, minute } = clockParts(start, zone);
  if (step.endsWith("y")) return `${year}`;
  if (step.endsWith("mo")) return day === `1 ${month}` ? `${month} ${year}` : `From ${day} ${year}`;
  return /[dw]$/.test(step) ? `${day} ${year}` : `${day} ${year}, ${minute}`;
}

/**
 * Round clock times for an axis of instants. Plotly's date axes know no zones, and an axis of clock times would
 * fold the repeated hour of a clock change onto itself.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 * @param {string} zone
 */
export function ticks(from, to, most, zone) {
  const step = TICK_STEPS.find((length) => length * most >= to - from) ?? 1200 * MONTH;
  const start = new Date(from + offset(from, zone));
  const months = step / MONTH;
  const firstMonth = Math.floor((start.getUTCFullYear() * 12 + start.getUTCMonth()) / months) * months;
  /** @type {{ tickvals: number[], ticktext: string[] }} */
  const axis = { tickvals: [], ticktext: [] };
  for (let index = 0; index <= most + 2; index++) {
    const clock =
      months >= 1 ? Date.UTC(2000, firstMonth - 24000 + index * months) : (Math.floor(+start / step) + index) * step;
    const instant = instantOf(clock, zone);
    if (clockOf(instant, zone) !== clock && step < DAY) continue;
    const { year, month, day, minute, time } = parts(clock);
    const withinDay = step < MINUTE ? time : minute;
    axis.tickvals.push(instant);
    axis.ticktext.push(months >= 1 ? `${month} ${year}` : clock % DAY === 0 ? day : withinDay);
  }
  return axis;
}
