/** What a factor on durations means, as it is spelled in the selection. */
export function describeFactor(text: string): string {
  const factor = text.trim() === "" ? Number.NaN : Number(text);
  const times = (ratio: number): number => Number(ratio.toPrecision(3));
  if (!(factor >= 0)) return "no factor";
  if (factor === 0) return "free";
  if (factor === 1) return "as measured";
  return factor < 1 ? `${times(1 / factor)}× as fast` : `${times(factor)}× as long`;
}
