// The 3D view, and turning it by mouse, touch and keyboard.

import { HOME } from "./camera.js";
import { clamp, html, iconButton } from "./markup.js";
import { Picture } from "./picture.js";

const DEGREES_PER_PIXEL = 0.45;
const ZOOM_STEP = 1.25;
const SETTLE_MS = 140;
const MOST_PIXELS = { moving: 700_000, still: 4_000_000 };
const KEYS = {
  ArrowLeft: [10, 0], ArrowRight: [-10, 0], ArrowUp: [0, -8], ArrowDown: [0, 8],
  "+": [0, 0, ZOOM_STEP], "=": [0, 0, ZOOM_STEP], "-": [0, 0, 1 / ZOOM_STEP],
};

export function turntable({ change, point, signal }) {
  const label = "The pallet in 3D. Arrow keys turn it, plus and minus zoom, and Home resets it.";
  const canvas = html("canvas", { tabindex: 0, role: "application", "aria-label": label });
  const picture = new Picture(canvas);
  const pointers = new Map();
  let shown, frame, settling;

  function paint(most) {
    const size = [canvas.clientWidth, canvas.clientHeight];
    if (!size[0] || !size[1]) return;
    const wanted = most === MOST_PIXELS.still ? Math.max(2, devicePixelRatio) : devicePixelRatio;
    picture.paint(shown, size, Math.min(wanted, Math.sqrt(most / size[0] / size[1])), getComputedStyle(canvas).color);
  }

  /** Coarsely at once, and finely when it has stopped changing. */
  function repaint() {
    clearTimeout(settling);
    frame ??= requestAnimationFrame(() => {
      frame = null;
      paint(MOST_PIXELS.moving);
      settling = setTimeout(paint, SETTLE_MS, MOST_PIXELS.still);
    });
  }

  function move(turnBy, tiltBy, zoomBy = 1) {
    const { turn, tilt, zoom } = shown.angle;
    change({ turn: ((turn + turnBy + 360) % 360).toFixed(1), tilt: (tilt + tiltBy).toFixed(1), zoom: (zoom * zoomBy).toFixed(3) });
  }

  const reset = () => change(Object.fromEntries(Object.keys(HOME).map((name) => [name, null])));
  const pointAt = (event) => point(picture.caseAt(event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight), event);
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    pointAt(event);
  };
  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return pointAt(event);
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((each) => each !== event);
    if (other) move(0, 0, apart(event, other) / apart(before, other));
    else move((before.clientX - event.clientX) * DEGREES_PER_PIXEL, (event.clientY - before.clientY) * DEGREES_PER_PIXEL);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  canvas.ondblclick = reset;
  canvas.onwheel = (event) => {
    if (!event.ctrlKey) return; // the wheel alone scrolls the page, and a touchpad's pinch sets Ctrl
    event.preventDefault();
    move(0, 0, Math.exp(-clamp(event.deltaY, -25, 25) / 100));
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Home") reset();
    else if (KEYS[event.key]) move(...KEYS[event.key]);
    else return;
    event.preventDefault();
  };

  const resized = new ResizeObserver(() => shown && repaint());
  resized.observe(canvas);
  signal.addEventListener("abort", () => resized.disconnect());
  document.addEventListener("theme-changed", () => shown && repaint(), { signal });

  const tools = html("div", { class: "tools" },
    iconButton("plus", "Zoom in", () => move(0, 0, ZOOM_STEP)),
    iconButton("minus", "Zoom out", () => move(0, 0, 1 / ZOOM_STEP)),
    iconButton("reset", "Reset the view", reset),
  );
  return {
    element: html("div", { class: "turntable" }, canvas, tools, html("p", { class: "how" }, "Drag to turn")),
    show(view) {
      shown = view;
      repaint();
    },
  };
}
