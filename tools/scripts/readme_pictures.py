#!/usr/bin/env python3
"""Draws the README's two pictures.

readme_pictures.py speed            prints the chart of the tables in docs/performance.md
readme_pictures.py terminal COMMAND runs the command, and prints a picture of its output
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

PERFORMANCE = Path(__file__).resolve().parents[2] / "docs/performance.md"
# The sections whose first table is drawn, and what each was measured against.
SECTIONS = {
    "Against PyTorch, TensorFlow and JAX": "Against the fastest of those three, on Zen 4",
    "Models of timm and transformers": "Against the fastest form of PyTorch, on Ice Lake",
}
TITLE = "Times as fast as PyTorch, TensorFlow and JAX, in fp32 training on two CPU cores"
WIDTH = 820


@dataclass
class Ratio:
    model: str
    value: float
    low: float
    high: float


def ratios_under(heading: str) -> list[Ratio]:
    section = PERFORMANCE.read_text().split(f"## {heading}\n")[1]
    table = section[section.index("| Model") :].split("\n\n")[0]
    header, _, *rows = [[cell.strip() for cell in row.split("|")] for row in table.splitlines()]
    column = header.index("Ratio (range over rounds)")
    return [
        Ratio(row[1].replace("`", ""), *map(float, re.findall(r"[\d.]+", row[column])))
        for row in rows
        if "capped" not in row[1]
    ]


def svg(height: int, background: str, shapes: list[str]) -> str:
    size = f'width="{WIDTH}" height="{height}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {height}">'
    paper = f'<rect {size} rx="8" fill="{background}"/>'
    return "\n".join([start, paper, *shapes, "</svg>"])


def speed_chart() -> str:
    groups = {title: ratios_under(heading) for heading, title in SECTIONS.items()}
    left = 230
    unit = (WIDTH - left - 60) / max(ratio.high for group in groups.values() for ratio in group)
    shapes = ['<g font-family="sans-serif" font-size="13" fill="#1c2430">']

    def text(x: float, y: int, words: str, attributes: str = "") -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(words)}</text>')

    text(20, 30, TITLE, 'font-size="16"')
    y = 40
    for title, ratios in groups.items():
        text(20, y := y + 26, title, 'font-weight="bold"')
        top = y + 8
        for ratio in ratios:
            text(left - 10, y := y + 22, ratio.model, 'text-anchor="end"')
            low, high = left + unit * ratio.low, left + unit * ratio.high
            length = round(unit * ratio.value)
            shapes += [
                f'<rect x="{left}" y="{y - 12}" width="{length}" height="15" fill="#5b9bd5"/>',
                f'<path d="M{low:.0f} {y - 9}v9m0 -4.5H{high:.0f}m0 -4.5v9" stroke="#1c2430"/>',
            ]
            text(high + 6, y, f"{ratio.value:.2f}")
        shapes.append(
            f'<path d="M{left + unit:.0f} {top}V{y + 6}" stroke="#1c2430" stroke-dasharray="3 3"/>'
        )
    text(20, y + 30, "The dashed line is the peer. Whiskers span the rounds.", 'fill="#5a6675"')
    return svg(y + 46, "#fff", [*shapes, "</g>"])


def terminal_picture(command: list[str]) -> str:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    lines = [" ".join(["$", Path(command[0]).name, *command[1:]]), *output.splitlines()]
    shapes = ['<g font-family="monospace" font-size="13" fill="#e4e9ef">']
    for number, line in enumerate(lines):
        colour = ' fill="#7fd18b"' if line.startswith(("$", ">")) or " score:" in line else ""
        words = escape(line).replace(" ", "&#160;")
        shapes.append(f'<text x="16" y="{28 + 18 * number}"{colour}>{words}</text>')
    return svg(26 + 18 * len(lines), "#15191f", [*shapes, "</g>"])


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        print(speed_chart())
    elif sys.argv[1:2] == ["terminal"] and sys.argv[2:]:
        print(terminal_picture(sys.argv[2:]))
    else:
        sys.exit(__doc__)
