# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Turns timings into a table, a CSV file and a chart."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from rig.shell import run

from .race import Race, Times

BATCH_BLOCKS = 16
WORKS = {"hash": "{}", "salted": "salt + {}", "batch": "16 x (salt + {})",
         "pieces": "{} in 4 KiB updates", "output": "{} of output"}
CHARTED = {"ours": ("blake3-kmod", "#d1495b"), "upstream": ("upstream BLAKE3", "#00798c"),
           "sha256": ("SHA-256", "#edae49"), "sha256-2x": ("SHA-256, two at a time", "#8a5a00"),
           "sha512": ("SHA-512", "#8d96a3"), "blake2b": ("BLAKE2b", "#30343f")}
BARS = ("#edae49", "#8d96a3", "#d1495b")


def label(race: Race) -> str:
    size = next((f"{race.size >> shift} {unit}" for shift, unit in ((20, "MiB"), (10, "KiB"))
                 if race.size % (1 << shift) == 0), f"{race.size} B")
    return WORKS[race.work].format(size)


def speed(race: Race, ns: float) -> float:
    """In GB/s, not counting a salt."""
    return race.size * (BATCH_BLOCKS if race.work == "batch" else 1) / ns


def table(times: Times, races: Sequence[Race], peers: Sequence[str], ours: str = "ours") -> str:
    """Our time and speed, and how many times as fast as each peer that is."""
    rows = [["Work", "Backend", "ns", "GB/s", *(f"x {peer}" for peer in peers)]]
    for race in races:
        best = times[race]
        rows.append([label(race), race.backend, f"{best[ours]:.0f}",
                     f"{speed(race, best[ours]):.2f}",
                     *(f"{best[p] / best[ours]:.2f}" if p in best else "-" for p in peers)])
    return grid(rows)


def grid(rows: Sequence[Sequence[str]]) -> str:
    """A table in reStructuredText, with the first row as its head."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["=" * width for width in widths]
    return "".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + "\n"
                   for row in (rule, rows[0], rule, *rows[1:], rule))


def write_csv(times: Times, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["work", "bytes", "backend", "contender", "ns", "GB/s"])
        for race, best in times.items():
            writer.writerows([race.work, race.size, race.backend, contender, ns,
                              f"{speed(race, ns):.3f}"] for contender, ns in best.items())


def write_chart(times: Times, sweep: Sequence[Race], bars: Sequence[Race], title: str,
                path: Path) -> None:
    def block(name: str, races: Sequence[Race]) -> str:
        rows = (" ".join([f'"{label(race)}"', str(race.size),
                          *(f"{speed(race, times[race][who]):.3f}" if who in times[race] else "NaN"
                            for who in CHARTED)]) for race in races)
        return "\n".join([f"${name} << END", *rows, "END"])

    def plot(data: str, using: str, style: str, skip: Sequence[str]) -> str:
        return "plot " + ", ".join(
            f'${data} using {using.format(column)} {style} lc rgb "{colour}" title "{name}"'
            for column, (who, (name, colour)) in enumerate(CHARTED.items(), 3) if who not in skip)

    draw(path, f"""\
{block("sweep", sweep)}
{block("bars", bars)}
set multiplot layout 1,2 title "{title}"
set key top left reverse Left samplen 1.5
set ylabel "GB/s"; set yrange [0:*]; set offsets 0, 0, graph 0.15, 0
set title "One message"
set logscale x 2; set xrange [60:1.1 * 2**24]
set xtics ("64 B" 64, "1 KiB" 2**10, "16 KiB" 2**14, "256 KiB" 2**18, "16 MiB" 2**24)
{plot("sweep", "2:{}", "with lines lw 2", ["sha256-2x"])}
set title "dm-verity blocks"
unset logscale x; set xtics autofreq scale 0; set xrange [-0.5:{len(bars) - 0.4}]
set style data histograms; set style histogram gap 1; set style fill solid noborder
{plot("bars", "{}:xtic(1)", "", ["sha512", "blake2b"])}
unset multiplot
""")


def write_bars(groups: Mapping[str, Mapping[str, float]], names: Sequence[str], title: str,
               unit: str, path: Path) -> None:
    """A group of bars for each entry, with a bar for each of the names that it has."""
    rows = "\n".join(" ".join([f'"{group}"', *(str(row.get(name, "NaN")) for name in names)])
                     for group, row in groups.items())
    bars = ", ".join(f'$bars using {column}:xtic(1) lc rgb "{colour}" title "{name}"'
                     for column, (name, colour) in enumerate(zip(names, BARS, strict=True), 2))
    draw(path, f"""\
$bars << END
{rows}
END
set title "{title}"; set ylabel "{unit}"; set yrange [0:*]; set xtics scale 0
set key top left reverse Left samplen 1.5
set style data histograms; set style histogram gap 1; set style fill solid noborder
plot {bars}
""")


def draw(path: Path, commands: str) -> None:
    script = path.with_suffix(".gnuplot")
    script.write_text(f"""\
set terminal svg size 960,400 font "sans-serif,13" background "white" noenhanced
set output "{path}"
set border 3; set tics nomirror; set grid ytics lc rgb "#cccccc"
{commands}""")
    run("gnuplot", script)
