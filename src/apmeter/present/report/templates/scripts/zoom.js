// Zooms and moves an SVG by wheel, drag, pinch and keys.

const MOST_ZOOM = 400;
const DRAG = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Zoom {
  constructor(element, onChange) {
    Object.assign(this, { element, onChange, view: [0, 0, 1, 1], whole: [0, 0, 1, 1], pointers: new Map() });
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.by(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 400), event);
    }, { passive: false });
    element.onpointerdown = (event) => this.pointers.set(event.pointerId, event);
    element.onpointerup = element.onpointercancel = element.onpointerleave = (event) => this.pointers.delete(event.pointerId);
    element.onpointermove = (event) => this.drag(event);
    element.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.stopPropagation();
      this.move(...ARROWS[event.key].map((sign) => -40 * sign));
    };
    new ResizeObserver(() => this.show(this.view)).observe(element);
  }

  // The canvas's units in one pixel of the screen.
  get unit() {
    return Math.max(this.view[2] / this.element.clientWidth, this.view[3] / this.element.clientHeight);
  }

  // A view is x, y, width and height.
  show(view) {
    this.view = view;
    this.element.setAttribute("viewBox", view.join(" "));
    if (this.element.clientWidth) this.onChange();
  }

  // The point under the pointer, or else the middle, stays where it is.
  by(factor, pointer) {
    const [x, y, width, height] = this.view;
    const zoom = (this.whole[2] / width) * factor;
    if ((zoom > MOST_ZOOM && factor > 1) || (zoom < 0.25 && factor < 1)) return;
    const still = pointer
      ? new DOMPoint(pointer.clientX, pointer.clientY).matrixTransform(this.element.getScreenCTM().inverse())
      : { x: x + width / 2, y: y + height / 2 };
    this.show([still.x - (still.x - x) / factor, still.y - (still.y - y) / factor, width / factor, height / factor]);
  }

  move(right, down) {
    const [x, y, width, height] = this.view;
    this.show([x - right * this.unit, y - down * this.unit, width, height]);
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    // Until it has moved, a press may still be a click on a shape.
    if (!this.element.hasPointerCapture(event.pointerId) && apart(before, event) < DRAG) return;
    this.element.setPointerCapture(event.pointerId);
    const other = [...this.pointers.values()].find((each) => each !== before);
    if (other) this.by(apart(event, other) / apart(before, other) || 1, other);
    else this.move(event.clientX - before.clientX, event.clientY - before.clientY);
    this.pointers.set(event.pointerId, event);
  }
}
