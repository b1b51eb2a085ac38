"""Print WebKit's probe offsets, for a device that has no symbols.

Run it on a copy of the device's library and its debug file. It needs no root,
and the library may be of another architecture. The result is a line for `eval`.
"""

load("lib/webkit.star", "EVENTS", "LIBRARY", "SIZE_ARGUMENT", "find", "pairs", "size_register")

args = parse_args(
    positional("functions", "events of your own, in place of the tool's",
               metavar = "NAME=FUNCTION", repeated = True, required = False),
    flag("for", "the tool whose events to find", choices = list(EVENTS), default = "wkphase", field = "tool"),
    LIBRARY,
    examples = [
        "probesh wkoffsets --lib libwebkitgtk-6.0.so.4 --debug libwebkitgtk-6.0.so.4.debug",
        "probesh wkoffsets --lib ./libwebkit.so paint=RenderLayer::paint",
    ],
)

events = pairs(args.functions, "style=Document::resolveStyle") or EVENTS[args.tool]
if "notes" in events and args.json:
    usage_error("the JSON has its own key `notes`; give that event another name")
symbols = {name: find(args, function) for name, function in events.items()}
offsets = {name: hex(sym.offset) for name, sym in symbols.items()}

# An offset says less than a symbol does.
for name, sym in symbols.items():
    if len(sym.sites) > 1:
        warn("%s has %d entries, and one offset catches the calls of only one" % (sym.name, len(sym.sites)),
             code = "offset")
    if args.tool == "webdraws" and name in SIZE_ARGUMENT and size_register(sym) != SIZE_ARGUMENT[name]:
        warn("%s has its size in arg%d," % (name, size_register(sym)),
             "but webdraws --offsets reads arg%d; leave it out, or use --debug on the device" % SIZE_ARGUMENT[name],
             code = "offset")

if args.json:
    found = answer()
    found.data.update(offsets)
    found.print(json = True)
else:
    print("export TK_WKPHASE_OFFSETS='%s'" % " ".join(["%s=%s" % pair for pair in offsets.items()]))
