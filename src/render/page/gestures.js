"use strict";

/**
 * Turns drags on a plot into zooms and pans along x. The height always fits what is in view, and a
 * swipe up or down is left to the browser, which scrolls the page.
 */
class Drags {
  /** @type {{left: number, to: Projection, pans: boolean} | null} */ #start = null;
  band = el("div", { id: "drag-band", hidden: "" });

  /** @param {HTMLElement} surface @param {Plot} plot */
  constructor(surface, plot) {
    const leftOf = (/** @type {MouseEvent} */ event) =>
      event.clientX - surface.getBoundingClientRect().left;
    surface.onpointerdown = (event) => {
      if (event.button !== 0 || !event.isPrimary || !plot.projection) return;
      // A finger has no Shift key, so it pans once there is somewhere to go.
      const pans = event.pointerType === "touch" ? plot.isZoomed : event.shiftKey || event.altKey;
      this.#start = { left: leftOf(event), to: plot.projection, pans };
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      const span = this.#spanTo(leftOf(event));
      if (!this.#start) return;
      const { to, pans } = this.#start;
      this.band.hidden = pans || !span;
      if (span && pans) plot.preview(span);
      const [left, right] = (span ?? to.span).map((x) => to.left(x));
      this.band.style.cssText = `left: ${left}px; width: ${right - left}px; height: ${to.area.h}px`;
    };
    surface.onpointerup = (event) => {
      const span = this.#spanTo(leftOf(event));
      this.#end(plot);
      if (span) plot.zoomTo(span);
    };
    surface.onpointercancel = () => this.#end(plot);
    surface.ondblclick = () => plot.zoomTo(null);
  }

  /** @param {Plot} plot */
  #end(plot) {
    if (this.#start?.pans) plot.preview(null);
    this.#start = null;
    this.band.hidden = true;
  }

  /**
   * What the drag so far asks for. Null while it is too short to be meant.
   * @param {number} left
   * @returns {Span | null}
   */
  #spanTo(left) {
    if (!this.#start || Math.abs(left - this.#start.left) < 8) return null;
    const { to, pans } = this.#start;
    const [from, until] = [to.x(this.#start.left), to.x(left)];
    const [min, max] = to.span;
    return pans ? [min + from - until, max + from - until]
      : [Math.max(min, Math.min(from, until)), Math.min(max, Math.max(from, until))];
  }
}

/**
 * A row of marks above or below the plot. It is one stop for Tab, and the arrow keys move along it.
 */
class Lane {
  /** @param {string} id @param {string} name @param {(text: string) => void} read */
  constructor(id, name, read) {
    this.element = el("div", { id, class: "lane", role: "toolbar", "aria-label": name });
    for (const type of ["focusin", "pointerover"]) {
      this.element.addEventListener(type, ({ target }) => {
        if (target instanceof HTMLElement && target.title) read(target.title);
      });
    }
    this.element.onkeydown = (event) => {
      const marks = this.#inOrder(this.element);
      const at = marks.findIndex((mark) => mark === event.target);
      const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: marks.length - 1 };
      if (!(event.key in next) || event.altKey) return;
      event.preventDefault();
      const mark = marks[Reflect.get(next, event.key)];
      if (!mark) return;
      // The one stop for Tab goes with the focus.
      [marks[at].tabIndex, mark.tabIndex] = [-1, 0];
      mark.focus();
    };
  }

  /** @param {Dygraph} graph @param {Parameters<typeof fillLane>[2]} marks */
  show(graph, marks) {
    const fresh = el("div");
    fillLane(fresh, graph, marks);
    const symbols = this.#inOrder(fresh);
    const stop = this.element.querySelector("[tabindex='0']")?.getAttribute("title");
    const first = symbols.find(({ title }) => title === stop) ?? symbols[0];
    for (const symbol of symbols) {
      Object.assign(symbol, { tabIndex: symbol === first ? 0 : -1, role: "img" });
      symbol.dataset.key = symbol.title;
    }
    patchChildren(this.element, fresh);
  }

  /** @param {HTMLElement} lane */
  #inOrder(lane) {
    return [...lane.querySelectorAll("i")]
      .sort((a, b) => parseFloat(a.style.left) - parseFloat(b.style.left));
  }
}
