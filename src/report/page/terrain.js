// The objective on its grid, as the contour map and the surface both use it.
import { extent, inRows, lastAtMost, quantile } from "./series.js";

export class Terrain {
  constructor({ x, y, z }) {
    this.x = x;
    this.y = y;
    this.heights = inRows(z, x.length);
    [this.lowest, this.highest] = extent(z);
    // Levels finer than the grid can resolve would break a narrow valley into beads.
    const rise = quantile(z, 0.02) - this.lowest;
    this.finest = rise || (this.highest - this.lowest) / 100 || 1;
    this.levels = this.heights.map((line) => line.map((height) => this.level(height)));
  }

  /** The logarithm of the height above the lowest point. */
  level(height) {
    return height === null ? null : Math.log10(Math.max(height - this.lowest, 0) + this.finest);
  }

  colours(theme) {
    return [
      [0, theme.valley],
      [0.5, theme.slope],
      [1, theme.ridge],
    ];
  }

  /** Interpolates `grid`, which is `heights` or `levels`; null off the edge or beside a gap. */
  at(grid, x, y) {
    const cell = (ticks, value) => {
      const index = Math.min(lastAtMost(ticks, value), ticks.length - 2);
      return [index, (value - ticks[index]) / (ticks[index + 1] - ticks[index])];
    };
    const [[i, across], [j, up]] = [cell(this.x, x), cell(this.y, y)];
    const corners = [grid[j][i], grid[j][i + 1], grid[j + 1][i], grid[j + 1][i + 1]];
    if ([x, y, ...corners].includes(null) || !(across >= 0 && across <= 1 && up >= 0 && up <= 1))
      return null;
    const blend = (a, b, share) => a + share * (b - a);
    return blend(blend(corners[0], corners[1], across), blend(corners[2], corners[3], across), up);
  }
}
