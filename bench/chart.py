"""Ratios as an SVG dot chart on a logarithmic axis."""

import math
from html import escape
from typing import NamedTuple

AXIS_TITLE = "The fastest peer's time over Thalweg's"
WIDTH, LEFT, RIGHT, TOP, LINE_HEIGHT = 760, 165, 25, 58, 22
MET, MISSED, SLOWER, INK, GRID = "#1f77b4", "#e69f00", "#c1272d", "#333", "#e2e2e2"


class Dot(NamedTuple):
    line: str  # dots with the same label share a line
    ratio: float
    target: float
    is_bound: bool

    @property
    def colour(self) -> str:
        return MET if self.ratio >= self.target else SLOWER if self.ratio < 1 else MISSED


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _rule(x: float, top: float, bottom: float, colour: str, width: float = 1) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def _mark(x: float, y: float, colour: str, is_bound: bool = False) -> str:
    paint = f'fill="{colour}" fill-opacity=".8"'
    if is_bound:
        return f'<path d="M{x - 3:.1f} {y - 5}l9 5l-9 5z" {paint}/>'
    return f'<circle cx="{x:.1f}" cy="{y}" r="4.5" {paint}/>'


def _legend(dots: list[Dot]) -> list[str]:
    parts = [_rule(LEFT, 30, 44, INK, 2), _text(LEFT + 10, 37, "target")]
    keys = [(MET, "met", False), (MISSED, "missed", False), (SLOWER, "slower", False)]
    keys += [(MET, "at least: every peer was cut off", True)] * any(dot.is_bound for dot in dots)
    for place, (colour, meaning, is_bound) in enumerate(keys, 1):
        x = LEFT + 80 * place
        parts += [_mark(x, 37, colour, is_bound), _text(x + 10, 37, meaning)]
    return parts


def draw(dots: list[Dot]) -> str:
    lines = list(dict.fromkeys(dot.line for dot in dots))
    values = [0.5, 10, *(dot.ratio for dot in dots), *(dot.target for dot in dots)]
    low, high = math.log10(min(values) / 1.3), math.log10(max(values) * 1.3)
    bottom = TOP + LINE_HEIGHT * len(lines)

    def across(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(ratio) - low) / (high - low)

    def down(line: str) -> float:
        return TOP + LINE_HEIGHT * (lines.index(line) + 0.5)

    parts = [_text(LEFT, 14, AXIS_TITLE), *_legend(dots)]
    for line in lines:
        parts.append(f'<path d="M{LEFT} {down(line)}H{WIDTH - RIGHT}" stroke="{GRID}"/>')
        parts.append(_text(LEFT - 10, down(line), line, "end"))
    for tick in (step * 10.0**power for power in range(-4, 5) for step in (1, 2, 5)):
        if low <= math.log10(tick) <= high:
            parts.append(_rule(across(tick), TOP, bottom, SLOWER if tick == 1 else GRID))
            parts.append(_text(across(tick), bottom + 12, f"{tick:g}x", "middle"))
    for line, target in dict.fromkeys((dot.line, dot.target) for dot in dots):
        parts.append(_rule(across(target), down(line) - 8, down(line) + 8, INK, 2))
    parts += [_mark(across(dot.ratio), down(dot.line), dot.colour, dot.is_bound) for dot in dots]

    size = f'width="{WIDTH}" height="{bottom + 30}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
