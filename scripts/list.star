"""List a file's functions, with their offsets, sizes and sources.

Each name is spelled so that it can be pasted into resolve(), latency or trace.
One that exists only inlined needs --inlined there, and cannot be timed.
"""

load("lib/finding.star", "file_of", "no_match")

args = parse_args(
    positional("file", "a path, a library such as libc, or a program on PATH"),
    positional("pattern", "a glob, for mangled or demangled names", default = "*"),
    flag("pid", "take FILE as this process sees it", type = "process", metavar = "PID"),
    flag("markers", "list the static markers instead"),
    flag("params", "show the parameters too"),
    flag("debug", "the debug file or package, or a folder that holds it", type = "path"),
    examples = ["probesh list libc 'pthread_mutex_*'", "probesh list --params ./prog '*::draw*'"],
)

def record(sym):
    fields = {key: getattr(sym, key) for key in ["name", "spelling", "mangled", "offset", "size", "sites", "source", "inlined"]}
    if args.params:
        fields["params"] = sym.params
    return fields

def row(sym):
    params = [", ".join([str(p) for p in sym.params])] if args.params else []
    source = sym.source and sym.source.rsplit("/", 1)[-1]
    return [sym.offset, sym.size, source, sym.spelling + ("  (only inlined)" if sym.inlined else "")] + params

file = file_of(args)
if args.markers:
    found = markers(file, args.pattern)
else:
    found = functions(file, args.pattern, debug = args.debug, check = False, inlined = True)
if args.markers and not found:
    fail("no static marker in %s matches %s" % (args.file, args.pattern))
if not found:
    no_match(args, args.pattern)
if args.json:
    print(json.encode([record(sym) for sym in found]))
else:
    header = ["offset", "size", "source", "marker" if args.markers else "function"]
    header += ["params"] if args.params else []
    table([row(sym) for sym in found], header = header, formats = {"offset": "#x"})
