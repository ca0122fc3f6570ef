// What a customer's back end does for its page: it signs a short-lived token, with no call to trendgate.

import { createHmac } from "node:crypto";

const LIFETIME_SECONDS = 15 * 60;
/** A real back end takes this from the user's session. */
const CUSTOMER = { sub: "example", sites: ["HQ", "Tower", "Warehouse"], device_labels: { depot: ["North", "South"] } };

/** @param {object} part */
const encoded = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** @param {string} secret */
export function sign(secret, issuedAt = Date.now()) {
  const exp = Math.floor(issuedAt / 1000) + LIFETIME_SECONDS;
  const text = `${encoded({ alg: "HS256", typ: "JWT" })}.${encoded({ ...CUSTOMER, exp })}`;
  return `${text}.${createHmac("sha256", secret).update(text).digest("base64url")}`;
}
