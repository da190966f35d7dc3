// Pan and zoom, by pointer, wheel and pinch.

import { clamp } from "../dom.js";

const [FARTHEST, NEAREST, READABLE, LEGIBLE, FAR] = [0.005, 2, 0.8, 0.6, 0.27];
const MARGIN = { x: 28, y: 60 };
const DRAG_PX = 4;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  steered = false; // until then, it keeps the whole graph in view
  #pointers = new Map();

  constructor(viewport, moved) {
    Object.assign(this, { viewport, moved, world: viewport.firstElementChild });
    viewport.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    viewport.addEventListener("pointerdown", (event) => event.button === 2 || this.#pointers.set(event.pointerId, event));
    viewport.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) viewport.addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    viewport.addEventListener("lostpointercapture", () => setTimeout(() => viewport.classList.remove("dragging")));
  }

  /** Also true for the click that ends a drag. */
  get dragging() {
    return this.viewport.classList.contains("dragging");
  }

  set(view) {
    const { x, y, scale } = Object.assign(this, view);
    this.world.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
    this.world.classList.toggle("distant", scale < LEGIBLE);
    this.world.classList.toggle("far", scale < FAR);
    this.viewport.style.backgroundPosition = `${x}px ${y}px`;
    this.moved();
  }

  pan(dx, dy) {
    this.set({ x: this.x + dx, y: this.y + dy, steered: true });
  }

  zoom(factor, x = this.viewport.clientWidth / 2, y = this.viewport.clientHeight / 2) {
    const scale = clamp(this.scale * factor, FARTHEST, NEAREST);
    const by = scale / this.scale;
    this.set({ scale, x: x - (x - this.x) * by, y: y - (y - this.y) * by, steered: true });
  }

  fit({ width, height }) {
    const { clientWidth, clientHeight } = this.viewport;
    const scale = clamp(Math.min((clientWidth - 2 * MARGIN.x) / width, (clientHeight - 2 * MARGIN.y) / height), FARTHEST, 1);
    this.#centre({ x: 0, y: 0, width, height }, scale, false);
  }

  onScreen({ x, y, width, height }) {
    return { x: this.x + x * this.scale, y: this.y + y * this.scale, width: width * this.scale, height: height * this.scale };
  }

  /** Moves no more than it must. */
  reveal(box) {
    const { x, y, width, height } = this.onScreen(box);
    const dx = clamp(x, MARGIN.x, this.viewport.clientWidth - MARGIN.x - width) - x;
    const dy = clamp(y, MARGIN.y, this.viewport.clientHeight - MARGIN.y - height) - y;
    if (Math.abs(dx) + Math.abs(dy) > 1) this.pan(dx, dy);
  }

  /** Near enough to read it. */
  approach(box) {
    if (this.scale < LEGIBLE) this.#centre(box, READABLE, true);
    else this.reveal(box);
  }

  #centre({ x, y, width, height }, scale, steered) {
    const { clientWidth, clientHeight } = this.viewport;
    this.set({ scale, steered, x: clientWidth / 2 - (x + width / 2) * scale, y: clientHeight / 2 - (y + height / 2) * scale });
  }

  #zoomAt(factor, { clientX, clientY }) {
    const { left, top } = this.viewport.getBoundingClientRect();
    this.zoom(factor, clientX - left, clientY - top);
  }

  #wheel(event) {
    event.preventDefault();
    const { deltaX, deltaY, ctrlKey, shiftKey } = event; // a pinch on a trackpad comes with ctrlKey
    if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) this.pan(-deltaX, -deltaY);
    else this.#zoomAt(Math.exp(-clamp(deltaY * (ctrlKey ? 0.01 : 0.002), -0.3, 0.3)), event);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last || !event.buttons) return;
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!this.dragging && apart(event, last) < DRAG_PX) return;
    this.viewport.setPointerCapture(event.pointerId);
    this.viewport.classList.add("dragging");
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (other) this.#zoomAt(apart(event, other) / apart(last, other), other);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }
}
