# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Tables and charts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.shell import run

# For each row, the figure of each column that has one.
Figures = Mapping[str, Mapping[str, float]]
COLOURS = ("#edae49", "#8d96a3", "#d1495b", "#00798c", "#30343f", "#8a5a00")
BARS = ("set style data histograms; set style histogram gap 1; set style fill solid noborder\n"
        "unset logscale x; set autoscale x; set xtics autofreq scale 0\n")


def grid(rows: Sequence[Sequence[str]]) -> str:
    """A table in reStructuredText, with the first row as its head."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["=" * width for width in widths]
    return "".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + "\n"
                   for row in (rule, rows[0], rule, *rows[1:], rule))


def table(heading: str, figures: Figures, decimals: int = 2) -> str:
    columns = dict.fromkeys(column for row in figures.values() for column in row)
    return f"\n{heading}\n" + grid([["", *columns], *(
        [name, *(f"{row[column]:.{decimals}f}" if column in row else "-" for column in columns)]
        for name, row in figures.items())])


def plot(figures: Figures, columns: Sequence[str], using: str = "{}:xtic(1)") -> str:
    """Commands for gnuplot, with a bar or a line for each column."""
    rows = (" ".join([f'"{name}"', *(str(row.get(column, "NaN")) for column in columns)])
            for name, row in figures.items())
    curves = (f'$data using {using.format(n + 2)} lc rgb "{COLOURS[n]}" title "{column}"'
              for n, column in enumerate(columns))
    return "\n".join(["$data << END", *rows, "END", f"plot {', '.join(curves)}\n"])


def draw(path: Path, unit: str, commands: str) -> None:
    script = path.with_suffix(".gnuplot")
    path.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(f"""\
set terminal svg size 960,400 font "sans-serif,13" background "white" noenhanced
set output "{path}"
set border 3; set tics nomirror; set grid ytics lc rgb "#cccccc"
set key top left reverse Left samplen 1.5
set ylabel "{unit}"; set yrange [0:*]
{commands}""")
    run("gnuplot", script)
    print(f"The chart is {path}")
