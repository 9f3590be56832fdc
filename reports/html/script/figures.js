/* Numbers as people read them. */

const grouped = new Intl.NumberFormat("en-US");

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun = "") {
  return grouped.format(count) + (noun && ` ${noun}${count === 1 ? "" : "s"}`);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole ? 100 * part / whole : 0;
  return part && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/**
 * A moment.
 * @param {number} time In microseconds.
 * @param {number} decimals
 */
export function seconds(time, decimals = 3) {
  return `${(time / 1e6).toFixed(decimals)} s`;
}

/**
 * A length of time.
 * @param {number} time In microseconds.
 */
export function duration(time) {
  const [value, unit] = time >= 999500 ? [time / 1e6, "s"] : [time / 1e3, "ms"];
  return `${value.toFixed(value >= 100 ? 0 : value < 10 && unit === "s" ? 2 : 1)} ${unit}`;
}

/**
 * The last component of a path.
 * @param {string} path
 */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Drops a function's parameters, then its template arguments, then its outer scopes, until it fits.
 * @param {string} name
 * @param {number} letters
 */
export function shortName(name, letters) {
  let short = name;
  for (const part of [/([\w>])\([^()]*\)(?: const)?$/, /(\w)<[^<>]*>/, /^()\w+::/]) {
    while (short.length > letters && part.test(short)) short = short.replace(part, "$1");
  }
  return short || name;
}
