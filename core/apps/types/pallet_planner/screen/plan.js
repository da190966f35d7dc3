// A run's three outputs, as pallets with their cases, layers and SKUs.

const TOUCHING_MM = 1e-4;
// All are light enough to carry dark numbers.
const PALETTE = [0x5fa8e8, 0xf7a14a, 0x6cc58a, 0xf0766e, 0xb497e7, 0xf5d659, 0x52c9cc, 0xf4a3cc, 0xbdd968, 0xc4936c, 0xb3d9f7, 0x93a1b3];

export async function readPlan(app) {
  const [placements, summaries, unplaced] = await Promise.all(["placements", "pallets", "unplaced"].map(app.rows));
  const skus = [...new Set(placements.map((row) => row.sku))].sort();
  const paints = new Map(skus.map((sku, at) => [sku, paint(at)]));
  const cases = placements.map((row) => ({ ...row, ...boxOf(row), ...paints.get(row.sku) }));
  const loads = Map.groupBy(cases.sort((a, b) => a.sequence - b.sequence), (each) => each.pallet);
  const pallets = summaries.map((row) => ({ ...row, cases: loads.get(row.pallet) }));
  return { pallets: pallets.sort((a, b) => a.pallet - b.pallet), unplaced: unplaced.sort((a, b) => a.line - b.line), placed: cases.length };
}

const boxOf = (row) => ({ x: row.x_mm, y: row.y_mm, z: row.z_mm, dx: row.dx_mm, dy: row.dy_mm, dz: row.dz_mm });

/** Once the palette is used up, it comes round again, mixed with another of its colours. */
function paint(index) {
  const round = Math.floor(index / PALETTE.length);
  const [own, other] = [index, index + 5 * round].map((at) => PALETTE[at % PALETTE.length]);
  const share = round ? 0.3 + ((round * 0.13) % 0.2) : 0;
  const rgb = [16, 8, 0].map((shift) => Math.round(((own >> shift) & 255) * (1 - share) + ((other >> shift) & 255) * share));
  return { rgb, colour: `rgb(${rgb})` };
}

const overlap = (start, length, other, otherLength) => Math.min(start + length, other + otherLength) - Math.max(start, other) > TOUCHING_MM;
const covers = (a, b) => overlap(a.x, a.dx, b.x, b.dx) && overlap(a.y, a.dy, b.y, b.dy);

/** Mixed loads have no level layers. So a layer is a stretch of the sequence in which no case hides another from above. */
export function layersOf(pallet) {
  if (pallet.layers) return pallet.layers;
  const layers = [];
  for (const [index, each] of pallet.cases.entries()) {
    if (!index || layers.at(-1).cases.some((earlier) => covers(each, earlier))) {
      layers.push({ number: layers.length + 1, start: index, cases: [], bottom: Infinity, top: 0 });
    }
    const layer = layers.at(-1);
    layer.cases.push(each);
    layer.bottom = Math.min(layer.bottom, each.z);
    layer.top = Math.max(layer.top, each.z + each.dz);
  }
  return (pallet.layers = layers);
}

/** Each SKU's cases, in the order in which the packer first needs them. */
export const skusOf = (pallet) => [...Map.groupBy(pallet.cases, (each) => each.sku).values()];

export const weightOf = (cases) => cases.reduce((sum, each) => sum + each.weight_kg, 0);
