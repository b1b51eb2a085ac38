"""Print a bundled script's source, to copy and change.

A copy runs as it is: load() finds the bundled modules from any folder.
"""

args = parse_args(
    positional("name", "a script, or a module that one loads"),
    examples = ["probesh show latency > mine.star"],
)
source = script_source(args.name)
if args.json:
    answer(name = args.name, source = source).print(json = True)
else:
    print(source.removesuffix("\n"))
