// Lists of whole numbers, written like "0,3,8-11".

/** Whether an item such as "3" or "8-11" holds a number. Null if it is no such item. */
export function rangeOf(item: string): ((value: number) => boolean) | null {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(item) ?? [];
  return first === undefined ? null : (value) => value >= Number(first) && value <= Number(last);
}

export function inList(list: string): (value: number) => boolean {
  const ranges = list.split(",").map(rangeOf);
  return (value) => ranges.some((holds) => holds?.(value));
}

export function formatList(values: Iterable<number>): string {
  const ranges: [number, number][] = [];
  for (const value of [...new Set(values)].sort((a, b) => a - b)) {
    const open = ranges.at(-1);
    if (open && open[1] === value - 1) open[1] = value;
    else ranges.push([value, value]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}
