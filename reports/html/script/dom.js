/* Finds and makes elements. Text only ever enters the page as text nodes. */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An input or a button.
 * @param {string} id
 */
export function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...(Node | string | null | false)} children Those that are false or empty are skipped.
 */
export function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Shows text beside a point of the window, or with "" hides it.
 * @param {string} text
 * @param {number} x
 * @param {number} y
 */
export function showTip(text, x = 0, y = 0) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  const below = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.top = `${below ? y + 18 : y - 8 - tip.offsetHeight}px`;
  tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 24))}px`;
}

/** Previous and next buttons that page through rows. */
export class Pager {
  /**
   * @param {string} id
   * @param {number} size
   * @param {() => void} redraw
   */
  constructor(id, size, redraw) {
    this.size = size;
    this.first = 0;
    this.element = byId(id);
    this.buttons = [make("button", "", "Previous"), make("button", "", "Next")];
    this.buttons.forEach((button, forward) => button.addEventListener("click", () => {
      this.first += forward ? size : -size;
      redraw();
      if (button.disabled) this.buttons[1 - forward].focus();
    }));
    this.element.append(...this.buttons);
  }

  /**
   * Turns to the page with this row.
   * @param {number} row
   */
  turnTo(row) {
    this.first = row - row % this.size;
  }

  /**
   * @template Row
   * @param {Row[]} rows
   */
  page(rows) {
    this.element.hidden = rows.length <= this.size;
    this.buttons[0].disabled = !this.first;
    this.buttons[1].disabled = this.first + this.size >= rows.length;
    return rows.slice(this.first, this.first + this.size);
  }

  /**
   * "21–40 of ", if there are several pages.
   * @param {number} count
   */
  position(count) {
    const last = Math.min(this.first + this.size, count);
    return count > this.size ? `${this.first + 1}–${last} of ` : "";
  }
}
