// Boxes to pixels, through a depth buffer. It needs no GPU, and unlike sorting it is right for
// boxes that overlap one another in a ring.

export const FACES = 3; // of a box, those across x, y and z that face the viewer
export const NOTHING = -1;
const SEAM = 1e-6; // a pixel exactly between two faces belongs to both, not to neither

export class Raster {
  faces = new Int32Array(); // at each pixel, box * FACES + axis
  #nearness = new Float32Array();

  /** `camera.project` gives a point's column, row and nearness. */
  draw(boxes, camera, width, height) {
    Object.assign(this, { width, height });
    if (this.faces.length < width * height) {
      this.faces = new Int32Array(width * height);
      this.#nearness = new Float32Array(width * height);
    }
    this.faces.fill(NOTHING, 0, width * height);
    this.#nearness.fill(-Infinity, 0, width * height);
    const [alongX, alongY, alongZ] = camera.axes;
    const [farX, farY, farZ] = camera.axes.map(([, , nearness]) => (nearness > 0 ? 1 : 0));
    // Later boxes are higher, so going backwards hides most pixels before they are written.
    for (let at = boxes.length - 1; at >= 0; at--) {
      const { x, y, z, dx, dy, dz } = boxes[at];
      this.#face(at * FACES, camera.project(x + farX * dx, y, z), alongY, dy, alongZ, dz);
      this.#face(at * FACES + 1, camera.project(x, y + farY * dy, z), alongX, dx, alongZ, dz);
      this.#face(at * FACES + 2, camera.project(x, y, z + farZ * dz), alongX, dx, alongY, dy);
    }
  }

  /** The index of the box seen there, or NOTHING. */
  boxAt(column, row) {
    const inside = column >= 0 && column < this.width && row >= 0 && row < this.height;
    return inside ? Math.floor(this.faces[Math.floor(row) * this.width + Math.floor(column)] / FACES) : NOTHING;
  }

  /** Fills the parallelogram corner + u * a + v * b, for u and v from 0 to 1. */
  #face(id, corner, axisA, lengthA, axisB, lengthB) {
    const ax = axisA[0] * lengthA, ay = axisA[1] * lengthA, az = axisA[2] * lengthA;
    const bx = axisB[0] * lengthB, by = axisB[1] * lengthB, bz = axisB[2] * lengthB;
    const area = ax * by - ay * bx;
    if (Math.abs(area) < 1e-4) return; // seen edge on
    const { faces, width } = this, nearness = this.#nearness;
    const left = corner[0] - 0.5, top = corner[1] - 0.5; // pixels are sampled at their centres
    const uStep = by / area || 1e-12, vStep = -ay / area || 1e-12, slope = uStep * az + vStep * bz;
    const lastRow = Math.min(this.height - 1, Math.floor(top + Math.max(0, ay) + Math.max(0, by)));
    for (let row = Math.max(0, Math.ceil(top + Math.min(0, ay) + Math.min(0, by))); row <= lastRow; row++) {
      const u = (-bx * (row - top)) / area, v = (ax * (row - top)) / area;
      const u0 = (-SEAM - u) / uStep, u1 = (1 + SEAM - u) / uStep;
      const v0 = (-SEAM - v) / vStep, v1 = (1 + SEAM - v) / vStep;
      const first = Math.max(0, Math.ceil(left + Math.max(Math.min(u0, u1), Math.min(v0, v1))));
      const last = Math.min(width - 1, Math.floor(left + Math.min(Math.max(u0, u1), Math.max(v0, v1))));
      if (first > last) continue;
      let near = corner[2] + u * az + v * bz + (first - left) * slope;
      for (let at = (row * width + first) | 0, end = (row * width + last) | 0; at <= end; at++, near += slope) {
        if (near > nearness[at]) {
          nearness[at] = near;
          faces[at] = id;
        }
      }
    }
  }
}
