// Which node an arrow key leads to.

const HEADINGS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const headingOf = (key) => HEADINGS[key];

/** Left and right follow an edge if there is one. Otherwise it is the nearest node that way. */
export function nodeTowards([dx, dy], from, boxes, edges) {
  const here = boxes.get(from);
  if (!here) return [...boxes].sort(([, a], [, b]) => a.x - b.x || a.y - b.y)[0]?.[0];
  const nearest = (ids) => {
    const distances = ids.map((id) => {
      const [x, y] = [boxes.get(id).x - here.x, boxes.get(id).y - here.y];
      return { id, ahead: x * dx + y * dy, aside: Math.abs(x * dy + y * dx) };
    });
    const cost = ({ ahead, aside }) => ahead + 3 * aside;
    return distances.filter(({ ahead }) => ahead > 0).sort((a, b) => cost(a) - cost(b))[0]?.id;
  };
  const joined = edges.flatMap(({ source, target }) => (source === from ? target : target === from ? source : []));
  return (dx && nearest(joined)) || nearest([...boxes.keys()]);
}
