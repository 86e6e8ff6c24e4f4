"""Printing figures, as Markdown."""

import random
import statistics

TARGETS = []


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values):
    """The median, and half the distance between the quartiles."""
    if len(values) < 2:
        return figure(values[0])
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{figure(middle)} ±{figure(float(f'{(high - low) / 2:.2g}'))}"


def interval(values):
    """A 95% interval of the median, by the bootstrap."""
    chance = random.Random(1)
    medians = sorted(statistics.median(chance.choices(values, k=len(values))) for _ in range(1000))
    return medians[25], medians[974]


def table(title, head, rows):
    print(f"\n{title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def target(what, values, limit, unit=""):
    """Notes a figure that should be no more than the limit. Several values are rounds, each paired in itself."""
    values = values if isinstance(values, list) else [values]
    value = statistics.median(values)
    margin = " ({:.3f} to {:.3f})".format(*interval(values)) if len(values) >= 5 else ""
    shown = f"{value:.3f}" if margin else figure(value)
    TARGETS.append((what, f"{shown}{unit}{margin}", f"≤ {limit:g}{unit}", "met" if value <= limit else "MISSED"))


def print_targets():
    if TARGETS:
        table("Targets (in brackets, the 95% interval of the median)", ["what", "measured", "target", ""], TARGETS)
