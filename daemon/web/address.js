// The reader's choices, which are kept in the address for bookmarks and the Back button. An empty one is left
// to the page.

const NAMES = ["profile", "event", "window", "since", "until", "syscall", "sort", "order", "filter"];

// The address names something that is not there. `remedy` is the change of choices that gets past it.
export class BadChoice extends Error {
  constructor(message, remedy) {
    super(message);
    this.remedy = remedy;
  }
}

export function readChoices() {
  const saved = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(NAMES.map((name) => [name, saved.get(name) || ""]));
}

// The present address, with some choices changed.
export function addressWith(changes) {
  const choices = { ...readChoices(), ...changes };
  const pairs = NAMES.filter((name) => choices[name]).map((name) => [name, choices[name]]);
  return `#${new URLSearchParams(pairs).toString().replace(/%3A/g, ":")}`;
}

// Changes with the same `gesture`, such as the letters of a word, are one step for Back.
export function saveChoices(changes, gesture = null) {
  const address = addressWith(changes);
  if (address === addressWith({})) {
    return;
  }
  if (gesture && history.state === gesture) {
    history.replaceState(gesture, "", address);
  } else {
    history.pushState(gesture, "", address);
  }
}
