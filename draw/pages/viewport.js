// Pans and zooms a drawing, with a mouse, a trackpad or fingers.

class Viewport {
  #element;
  #drawing;
  #size;
  /** The point of the drawing that is in the middle, and the pixels to one of its units. */
  #view = { x: 0, y: 0, scale: 1 };
  #pointers = new Map();
  #travel = 0;

  /** `onTap` gets the element of a click that was no drag. */
  constructor(element, onTap) {
    this.#element = element;
    element.onpointerdown = (event) => {
      if (event.button !== 0) return;
      if (this.#pointers.size === 0) this.#travel = 0;
      this.#pointers.set(event.pointerId, event);
    };
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const name of ["pointerup", "pointercancel"]) {
      addEventListener(name, (event) => this.#pointers.delete(event.pointerId));
    }
    element.onclick = (event) => this.#travel < 5 && onTap(event.target);
    element.addEventListener("wheel", (event) => this.#turn(event), { passive: false });
    new ResizeObserver(() => this.#drawing && this.#move({})).observe(element);
  }

  /** A long drawing starts at its beginning, at a size that can be read. */
  show(drawing) {
    const { width, height } = drawing.viewBox.baseVal;
    const { clientWidth, clientHeight } = this.#element;
    this.#size = { width, height };
    this.#drawing = drawing;
    this.#element.replaceChildren(drawing);
    const across = width > height ? clientHeight / height : clientWidth / width;
    const scale = Math.max(this.#fittingScale(), Math.min(across, 1.2), 0.8);
    const x = width > height ? Math.min(width, clientWidth / scale) / 2 : width / 2;
    const y = width > height ? height / 2 : Math.min(height, clientHeight / scale) / 2;
    this.#move({ x, y, scale });
  }

  fit() {
    this.#move({ x: this.#size.width / 2, y: this.#size.height / 2, scale: this.#fittingScale() });
  }

  /** Keeps the point under `at` in its place, or else the middle. */
  zoom(factor, at) {
    const { x, y, scale } = this.#view;
    const next = Math.min(Math.max(scale * factor, this.#fittingScale() / 2), 8);
    const [right, down] = at ? this.#fromMiddle(at.x, at.y) : [0, 0];
    const shift = 1 / scale - 1 / next;
    this.#move({ x: x + right * shift, y: y + down * shift, scale: next });
  }

  get view() {
    return { ...this.#view };
  }

  set view(view) {
    this.#move(view);
  }

  /** The pixels to the right and down from the middle to that of an element of the drawing. */
  offsetOf(element) {
    const box = element.getBoundingClientRect();
    return this.#fromMiddle(box.x + box.width / 2, box.y + box.height / 2);
  }

  /** Pans until the element has that offset. */
  place(element, [right, down]) {
    const [x, y] = this.offsetOf(element);
    this.#pan(x - right, y - down);
  }

  /** Brings an element of the drawing to the middle, unless all of it shows. */
  reveal(element) {
    const box = element.getBoundingClientRect();
    const { left, right, top, bottom } = this.#element.getBoundingClientRect();
    if (box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom) return;
    this.place(element, [0, 0]);
  }

  #fittingScale() {
    const { clientWidth, clientHeight } = this.#element;
    return Math.min(
      1.6,
      (0.96 * clientWidth) / this.#size.width,
      (0.96 * clientHeight) / this.#size.height,
    );
  }

  #fromMiddle(x, y) {
    const box = this.#element.getBoundingClientRect();
    return [x - box.x - box.width / 2, y - box.y - box.height / 2];
  }

  #pan(right, down) {
    const { x, y, scale } = this.#view;
    this.#move({ x: x + right / scale, y: y + down / scale });
  }

  #move(change) {
    const { x, y, scale } = Object.assign(this.#view, change);
    const [width, height] = [this.#element.clientWidth / scale, this.#element.clientHeight / scale];
    this.#drawing.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer !== before);
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    this.#pointers.set(event.pointerId, event);
    this.#travel += distance(event, before);
    if (other) this.zoom(distance(event, other) / (distance(before, other) || 1), other);
    else this.#pan(before.x - event.x, before.y - event.y);
  }

  /** A trackpad reports a pinch as the wheel with Ctrl. */
  #turn(event) {
    event.preventDefault();
    const notch = Math.max(-25, Math.min(25, event.deltaY));
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-notch / 100), event);
    else this.#pan(event.deltaX, event.deltaY);
  }
}
