import uPlot from "uplot";

export const BLUE = "#1f6fb2";
export const PALE = "#1f6fb233";
export const ORANGE = "#c8611a";

export function panel(id: string): HTMLElement {
  return document.getElementById(id)!;
}

/** An empty chart of the panel's width. Its times are epoch milliseconds, as the service gives them. */
export function chart(id: string, series: uPlot.Series[], options: Partial<uPlot.Options> = {}): uPlot {
  const all = [{}, ...series];
  const size = { width: panel(id).clientWidth, height: 220 };
  return new uPlot({ ...size, ms: 1, series: all, ...options }, [[], ...series.map(() => [])], panel(id));
}

/** Bars that stand on zero. */
export const bars = { paths: uPlot.paths.bars!({ size: [0.7] }), points: { show: false } };
export const fromZero: uPlot.Scale = { range: (_, __, highest) => [0, highest] };
