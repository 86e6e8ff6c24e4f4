// The daemon's public API. Addresses are relative, so the page also works behind a proxy's prefix.

const TIMEOUT_MS = 10000;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

// The daemon answered, and said no.
export class Refusal extends Error {
  constructor({ code, message }, status) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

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
    throw new Refusal(body.error, response.status);
  }
  return { body, date: Date.parse(response.headers.get("Date")) };
}

// `route` is "report", "series" or "stacks".
export function profileAddress(profile, route, parameters) {
  return `v1/profiles/${encodeURIComponent(profile)}/${route}?${new URLSearchParams(parameters)}`;
}

// Adds `now`, by the daemon's clock, since the browser's may be off.
export async function getStatus() {
  const { body, date } = await get("v1/status");
  return { ...body, now: date || Date.now() };
}

// Remembers the answers that the page shows, so that the daemon is asked only for what may have changed.
export class Answers {
  constructor() {
    this.kept = new Map();
    this.count = 0;
  }

  // Gives the body, or a Refusal that asking again would not change. `slot` names the part of the page that
  // wants it, and the daemon is asked again when `path` or `version` is not that of the slot's last answer.
  async ask(slot, path, version) {
    const last = this.kept.get(slot);
    if (last && last.path === path && last.version === version) {
      return last.answer;
    }
    const answer = await get(path).then(({ body }) => body, (error) => {
      if (error instanceof Refusal && error.status < 500) {
        return error;
      }
      throw error;
    });
    this.kept.set(slot, { path, version, answer });
    this.count++;
    return answer;
  }
}
