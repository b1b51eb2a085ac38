"""Show what WebKit's compositor draws in a frame: how many quads, and how large.

With no --url, command or --from, it attaches to the running WebKitWebProcess.
"""

load("lib/webkit.star", "RECORDING", "SIZE_ARGUMENT", "frames_of", "record", "size_parameter", "size_register", "void")

args = parse_args(
    positional("seconds", "how long to measure", type = "seconds", default = 3),
    RECORDING,
    examples = ["probesh webdraws --url https://example.org", "probesh webdraws --from phone.trace --json"],
)

def arm_probes(symbols):
    arm(symbols.pop("frame"), name = "frame", control = True)
    for name, sym in symbols.items():
        if args.offsets:
            base = "arg%d" % SIZE_ARGUMENT[name]
        else:
            base = "$param%d" % size_parameter(sym) if sym.source else "arg%d" % size_register(sym)
        w, h = ("+0(%s):s32", "+4(%s):s32") if name == "acq" else ("+8(%s):f32", "+12(%s):f32")
        arm(sym, name = name, args = {"w": w % base, "h": h % base})

trace = record(args, "webdraws", args.seconds, arm_probes, args.offsets)
frames = frames_of(trace)[1:-1]
if not frames:
    void(trace, "there is no whole frame between the first and the last; measure for longer", [])

# A live run has been warned of its silent probes already.
for name in SIZE_ARGUMENT:
    if name not in trace.names:
        warn("%s was not recorded, so its zero says nothing" % name)
    elif args.recording and not trace.count(name):
        warn("no events from %s: %s" % (name, trace.verdict(name)))

def length(value):
    """ftrace and perf have no float type, so their text holds a float's bits. A small int is no such thing."""
    return value if type(value) == "float" or value < 0x800000 else ((value & 0x7fffff) + 0x800000) * math.pow(2, (value >> 23 & 0xff) - 150)

def sizes(frame, name):
    events = frame.events(name) if name in trace.names else []
    return [[e.args["w"], e.args["h"]] for e in events if e.args.get("w") != None and e.args.get("h") != None]

quads = {name: [(length(w), length(h)) for f in frames for w, h in sizes(f, name)] for name in ["dt", "dtid", "nv12"]}
draws = {
    name: {"draws_per_frame": len(found) / len(frames), "mpx_per_frame": sum([w * h for w, h in found]) / (1e6 * len(frames))}
    for name, found in quads.items()
}
counts = {}
for size in [(round(w), round(h)) for w, h in quads["dt"]]:
    counts[size] = counts.get(size, 0) + 1
top = [{"w": w, "h": h, "per_frame": n / len(frames)} for (w, h), n in sorted(counts.items(), key = lambda item: -item[1])[:8]]
surfaces = [sizes(f, "acq") for f in frames[:3]]
if [side for found in surfaces for size in found for side in size if side <= 0 or side > 0xffff]:
    warn("the surfaces are not real sizes: on x86-64, a returned object moves acquireTexture's arguments; give --debug a file with debug information")

if args.json:
    print(json.encode({"frames": len(frames), "top_sizes": top, "surfaces": surfaces} | draws))
else:
    print("%d frames" % len(frames))
    table([[name, format(d["draws_per_frame"], ".1f"), format(d["mpx_per_frame"], ".2f")] for name, d in draws.items()], header = ["", "draws/frame", "Mpx/frame"])
    print()
    table([["%dx%d" % (s["w"], s["h"]), format(s["per_frame"], ".1f")] for s in top], header = ["dt size", "draws/frame"])
    print()
    for i, found in enumerate(surfaces):
        print("surfaces of frame %d: %s" % (i + 1, " ".join(["%dx%d" % (w, h) for w, h in found]) or "none"))
