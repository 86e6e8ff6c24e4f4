// The daemon's public API. Addresses are relative, so the page also works behind a proxy's prefix.

const TIMEOUT_MS = 5000;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

// The daemon answered, and said no.
export class Refusal extends Error {}

// A busy machine passes 2^53 cycles within a day, and JSON.parse would round them. Such integers
// become BigInts; minus() and Number() take either kind.
export function parseJson(text) {
  const isBig = (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  if (!/\d{16}/.test(text)) {
    return JSON.parse(text);
  }
  const marked = text.replace(STRING_OR_NUMBER, (token) => (isBig(token) ? `["\\u0000","${token}"]` : token));
  return JSON.parse(marked, (key, value) => (Array.isArray(value) && value[0] === "\0" ? BigInt(value[1]) : value));
}

export function minus(a, b) {
  return typeof a === "bigint" || typeof b === "bigint" ? Number(BigInt(a) - BigInt(b)) : a - b;
}

async function get(path) {
  const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = parseJson(await response.text());
  if (!response.ok) {
    throw new Refusal(body.error.message);
  }
  return body;
}

export function stacksAddress(profile, parameters) {
  return `v1/profiles/${encodeURIComponent(profile)}/stacks?${new URLSearchParams(parameters)}`;
}

export function getStatus() {
  return get("v1/status");
}

export function getReport(profile, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return get(`v1/profiles/${encodeURIComponent(profile)}/report${query ? "?" : ""}${query}`);
}
