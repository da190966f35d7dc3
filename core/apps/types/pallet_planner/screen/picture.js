// Paints a pallet and its load on a canvas.

import { cameraFor } from "./camera.js";
import { clamp, figure } from "./markup.js";
import { FACES, NOTHING, Raster } from "./raster.js";

const WOOD = [208, 176, 132];
const PALE = [214, 218, 222];
const INK = "#14181c";
const EDGE_SHADE = 0.52;
const MOST_OUTLINED = 24;

/** Boards and blocks, which are only scenery. */
function woodUnder({ length_mm: length, width_mm: width }) {
  const height = Math.min(144, 0.18 * Math.min(length, width));
  const [board, foot] = [0.16 * height, Math.min(0.14 * width, 0.14 * length, 145)];
  const spread = (count, size, within) => Array.from({ length: count }, (_, at) => (at * (within - size)) / (count - 1));
  const [columns, rows] = [spread(3, foot, length), spread(3, foot, width)];
  return [
    ...rows.map((y) => ({ x: 0, y, z: -height, dx: length, dy: foot, dz: board })),
    ...rows.flatMap((y) => columns.map((x) => ({ x, y, z: board - height, dx: foot, dy: foot, dz: height - 3 * board }))),
    ...columns.map((x) => ({ x, y: 0, z: -2 * board, dx: foot, dy: width, dz: board })),
    ...spread(5, 0.17 * width, width).map((y) => ({ x: 0, y, z: -board, dx: length, dy: 0.17 * width, dz: board })),
  ];
}

const pixel = (red, green, blue, light) => (255 << 24) | ((blue * light) << 16) | ((green * light) << 8) | (red * light);

export class Picture {
  #raster = new Raster();
  #boxes = [];

  constructor(canvas) {
    this.context = canvas.getContext("2d");
  }

  /** `size` is in CSS pixels, each of which is painted as `sharpness` squared. */
  paint({ pallet, step, sku = null, angle }, [width, height], sharpness, ink) {
    const { context } = this;
    const [columns, rows] = [Math.round(width * sharpness), Math.round(height * sharpness)];
    if (this.image?.width !== columns || this.image.height !== rows) {
      Object.assign(context.canvas, { width: columns, height: rows });
      this.image = context.createImageData(columns, rows);
    }
    const wood = woodUnder(pallet);
    const bounds = { x: 0, y: 0, z: wood[0].z, dx: pallet.length_mm, dy: pallet.width_mm, dz: pallet.height_mm - wood[0].z };
    const camera = cameraFor(bounds, angle, columns, rows);
    const next = pallet.cases[step];
    this.#boxes = [...wood, ...pallet.cases.slice(0, step + 1)];
    this.#raster.draw(this.#boxes, camera, columns, rows);
    this.#shade(camera, (each) => (each === next || each.sku === sku ? 0 : sku !== null ? 0.88 : next ? 0.5 : 0));
    context.putImageData(this.image, 0, 0);

    const flat = cameraFor(bounds, angle, width, height);
    context.setTransform(sharpness, 0, 0, sharpness, 0, 0);
    measure(context, flat, bounds, ink, width);
    const picked = this.#boxes.filter((each) => each.sku === sku);
    if (picked.length <= MOST_OUTLINED) for (const each of picked) outline(context, flat, each, 0.75);
    if (next) outline(context, flat, next, 1.75);
    else markCentreOfGravity(context, flat, pallet);
  }

  /** The case seen at these shares of the width and the height. */
  caseAt(across, down) {
    const box = this.#boxes[this.#raster.boxAt(across * this.#raster.width, down * this.#raster.height)];
    return box?.sequence ? box : null;
  }

  #shade(camera, paleness) {
    const sideLight = ([column, , nearness]) => 0.82 + (0.09 * Math.sign(nearness) * -column) / camera.scale;
    const lights = [sideLight(camera.axes[0]), sideLight(camera.axes[1]), 1];
    const [fills, edges] = [0, 1].map(() => new Int32Array(this.#boxes.length * FACES));
    for (const [at, box] of this.#boxes.entries()) {
      const pale = box.rgb ? paleness(box) : 0;
      const [red, green, blue] = (box.rgb ?? WOOD).map((part, channel) => part + pale * (PALE[channel] - part));
      for (let axis = 0; axis < FACES; axis++) {
        fills[at * FACES + axis] = pixel(red, green, blue, lights[axis]);
        edges[at * FACES + axis] = pixel(red, green, blue, lights[axis] * EDGE_SHADE);
      }
    }
    const { faces, width, height } = this.#raster;
    const pixels = new Int32Array(this.image.data.buffer).fill(0);
    for (let at = width, end = width * (height - 1); at < end; at++) {
      const face = faces[at];
      if (face === NOTHING) continue;
      const isEdge = face !== faces[at + 1] || face !== faces[at + width] || faces[at - 1] === NOTHING || faces[at - width] === NOTHING;
      pixels[at] = isEdge ? edges[face] : fills[face];
    }
  }
}

function trace(context, camera, lines) {
  context.beginPath();
  for (const line of lines) {
    for (const [at, point] of line.entries()) context[at ? "lineTo" : "moveTo"](...camera.project(...point));
  }
}

/** Light under dark, so that it shows on any colour. */
function strokeBoldly(context, width) {
  for (const [strokeStyle, lineWidth] of [["#fff", width + 2], [INK, width]]) {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round", lineCap: "round" }).stroke();
  }
}

/** The edges of its near faces. They are drawn over everything, so that a hidden place can be found. */
function outline(context, camera, { x, y, z, dx, dy, dz }, width) {
  const ends = [[x, x + dx], [y, y + dy], [z, z + dz]];
  const faces = camera.axes.map(([, , nearness], axis) =>
    [[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]].map((corner) =>
      corner.toSpliced(axis, 0, nearness > 0 ? 1 : 0).map((end, along) => ends[along][end]),
    ),
  );
  trace(context, camera, faces);
  strokeBoldly(context, width);
}

function markCentreOfGravity(context, camera, { cog_x_mm: x, cog_y_mm: y, cog_z_mm: z }) {
  const [column, row] = camera.project(x, y, z);
  for (let quarter = 0; quarter < 4; quarter++) {
    context.beginPath();
    context.moveTo(column, row);
    context.arc(column, row, 6, (quarter * Math.PI) / 2, ((quarter + 1) * Math.PI) / 2);
    Object.assign(context, { fillStyle: quarter % 2 ? "#fff" : INK }).fill();
  }
  context.beginPath();
  context.arc(column, row, 6, 0, 2 * Math.PI);
  strokeBoldly(context, 1);
}

/** Names the two near sides, beside the pallet's foot. */
function measure(context, camera, { z, dx, dy }, ink, width) {
  const [alongX, alongY] = camera.axes;
  const sides = [
    [alongY, alongY[2] > 0 ? ["Back", dx / 2, dy] : ["Front", dx / 2, 0], dx],
    [alongX, alongX[2] > 0 ? ["Right", dx, dy / 2] : ["Left", 0, dy / 2], dy],
  ];
  Object.assign(context, { fillStyle: ink, font: "11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const [[across, down, nearness], [name, x, y], length] of sides) {
    const [outX, outY] = [across, down].map((part) => (part * Math.sign(nearness || -1)) / camera.scale);
    if (Math.abs(nearness) < 0.15 * camera.scale && Math.abs(down) < 0.5 * camera.scale) continue; // seen edge on
    const [column, row] = camera.project(x, y, z);
    const text = `${name} · ${figure(length)} mm`;
    const half = context.measureText(text).width / 2;
    const middle = column + clamp(3 * outX, -1, 1) * (half + 8);
    context.fillText(text, clamp(middle, half + 4, width - half - 4), row + (outY < -0.3 ? -12 : 14));
  }
}
