// A parallel projection. x runs from left to right, y from front to back, and z is up.

export const HOME = { turn: 32, tilt: 26, zoom: 1 };
const MARGIN = 0.92;

const radians = (degrees) => (degrees * Math.PI) / 180;

/** Frames `bounds`, a box, at a scale that stays the same while it turns. */
export function cameraFor(bounds, { turn, tilt, zoom }, width, height) {
  const [sinTurn, cosTurn] = [Math.sin(radians(turn)), Math.cos(radians(turn))];
  const [sinTilt, cosTilt] = [Math.sin(radians(tilt)), Math.cos(radians(tilt))];
  const across = Math.hypot(bounds.dx, bounds.dy);
  const scale = zoom * MARGIN * Math.min(width / across, height / (bounds.dz * cosTilt + across * Math.abs(sinTilt)));
  // What one millimetre along each axis adds to a point's column, row and nearness.
  const axes = [
    [cosTurn, sinTurn * sinTilt, sinTurn * cosTilt],
    [sinTurn, -cosTurn * sinTilt, -cosTurn * cosTilt],
    [0, -cosTilt, sinTilt],
  ].map((axis) => axis.map((part) => part * scale));
  const [a, b, c] = axes;
  const [middleX, middleY, middleZ] = [bounds.x + bounds.dx / 2, bounds.y + bounds.dy / 2, bounds.z + bounds.dz / 2];
  function project(x, y, z) {
    x -= middleX, y -= middleY, z -= middleZ;
    return [width / 2 + x * a[0] + y * b[0], height / 2 + x * a[1] + y * b[1] + z * c[1], x * a[2] + y * b[2] + z * c[2]];
  }
  return { axes, scale, project };
}
