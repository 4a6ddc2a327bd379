"""Times Thalweg and its peers to the same answer. docs/benchmarks.md gives the method."""

import argparse
import fnmatch
import sys
from contextlib import closing
from dataclasses import fields

from bench import table
from bench.places import Unavailable, use_build
from bench.problem import Variant
from bench.race import Race, Result
from bench.track import Track
from bench.workloads import BY_NAME, GROUPS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"names, patterns, or {' or '.join(GROUPS)} (default: all)")
    add("--list", action="store_true", help="list the workloads")
    add("--alone", action="store_true", help="time only Thalweg, against the peers' kept trials")
    add("--repeats", type=int, default=5, help="timed runs; 0 only searches the peers' tolerances")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an option for Thalweg")
    add("--write", action="store_true", help="rewrite the tables of docs/benchmarks.md")

    add = parser.add_argument_group("other data of the same kind").add_argument
    add("--seed", type=int, default=0)
    add("--scale", type=float, default=1.0, help="multiply the number of rows")
    add("--tiny", action="store_true", help="only check that it all runs; installs nothing")
    add("--correlated", action="store_true", help="neighbouring columns correlated 0.99")
    add("--rare", action="store_true", help="a rare positive class, or rare counts")
    add("--unscaled", action="store_true", help="columns of very different scales, off centre")
    add("--sorted", action="store_true", help="rows sorted by the target")
    add("--weights", action="store_true", help="row weights")
    add("--float32", action="store_true")
    add("--column-major", action="store_true", help="Fortran order, or CSC")

    arguments = parser.parse_args()
    arguments.variant = Variant(**{f.name: getattr(arguments, f.name) for f in fields(Variant)})
    arguments.names = []
    for pattern in arguments.workloads or GROUPS:
        names = GROUPS.get(pattern) or fnmatch.filter(BY_NAME, pattern)
        if not names:
            parser.error(f"no workload matches {pattern!r}; --list shows them")
        arguments.names += names
    if arguments.write:
        varied = arguments.variant != Variant() or arguments.set or arguments.alone
        if varied or not arguments.repeats or not set(arguments.workloads) <= set(GROUPS):
            parser.error("--write takes whole groups, with their standard data, options and peers")
    return arguments


def main() -> int:
    arguments = parse()
    if arguments.list:
        for name in arguments.names:
            print(f"{name:28}{BY_NAME[name].about}")
        return 0

    use_build()
    variant, results = arguments.variant, {}
    speed = table.read_speed(variant.size(500_000))
    options = dict(setting.split("=", 1) for setting in arguments.set)
    say = (lambda line: None) if variant.tiny else (lambda line: print(line, file=sys.stderr))
    with closing(Track(variant, options)) as track:
        for name in arguments.names:
            try:
                result = Race(BY_NAME[name], track, say).run(arguments.repeats, arguments.alone)
            except Unavailable as error:
                result = Result(BY_NAME[name], {"error": f"no data: {error}"})
            results[name] = result
            print(table.lines(result, speed), flush=True)

    if arguments.write:
        groups = arguments.workloads or GROUPS
        table.write_page(
            {g: [results[name] for name in GROUPS[g]] for g in groups}, speed, arguments.repeats
        )
    return int(any(result.ours and not result.arrived for result in results.values()))


sys.exit(main())
