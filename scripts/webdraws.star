"""Show what WebKit's compositor draws in a frame: how many quads, and how large.

With no --url, command or --from, it attaches to the running WebKitWebProcess.
"""

load("lib/webkit.star", "RECORDING", "SIZE_ARGUMENT", "as_float", "events_of", "frames_of", "record")
load("lib/webkit.star", "answer", "export_answers", "require", "size_fetches", "warn_of_zeros")

args = parse_args(
    positional("seconds", "how long to measure", type = "seconds", default = 3),
    RECORDING,
    examples = ["probesh webdraws --url https://example.org", "probesh webdraws --from phone.trace --json"],
)

def arm_probes(symbols):
    arm(symbols.pop("frame"), name = "frame", control = True)
    for name, sym in symbols.items():
        arm(sym, name = name, args = size_fetches(args, name, sym))

trace = record(args, "webdraws", args.seconds, arm_probes, args.offsets)
frames = frames_of(trace)[1:-1]
require(args, "webdraws", trace, frames, "there is no whole frame between the first and the last; measure for longer")
warn_of_zeros(args, trace, SIZE_ARGUMENT)

def sizes(frame, name):
    found = [(e.args.get("w"), e.args.get("h")) for e in events_of(frame, name)]
    return [size for size in found if None not in size]

def quads(name):
    return [(as_float(w), as_float(h)) for frame in frames for w, h in sizes(frame, name)]

def per_frame(drawn):
    pixels = sum([w * h for w, h in drawn])
    return {"draws_per_frame": len(drawn) / len(frames), "mpx_per_frame": pixels / (1e6 * len(frames))}

draws = {name: per_frame(quads(name)) for name in ["dt", "dtid", "nv12"]}

counts = {}
for size in [(round(w), round(h)) for w, h in quads("dt")]:
    counts[size] = counts.get(size, 0) + 1
commonest = sorted(counts, key = lambda size: -counts[size])[:8]
top = [{"w": w, "h": h, "per_frame": counts[w, h] / len(frames)} for w, h in commonest]

surfaces = [sizes(frame, "acq") for frame in frames[:3]]
if [size for found in surfaces for size in found if min(size) <= 0 or max(size) > 0xffff]:
    warn("the surfaces are not real sizes: on x86-64, a returned object moves acquireTexture's arguments;",
         "give --debug a file with debug information")

draws_header, sizes_header = ["", "draws/frame", "Mpx/frame"], ["dt size", "draws/frame"]
draws_cells = [[name] + row.values() for name, row in draws.items()]
sizes_cells = [["%(w)dx%(h)d" % row, row["per_frame"]] for row in top]
export_answers(
    args,
    trace,
    answer("The draws of a frame", draws_header, draws_cells, [".1f", ".2f"]),
    answer("The commonest sizes", sizes_header, sizes_cells, [".1f"]),
)

if args.json:
    print(json.encode({"frames": len(frames), "top_sizes": top, "surfaces": surfaces} | draws))
else:
    print("%d frames" % len(frames))
    table(draws_cells, header = draws_header, formats = [None, ".1f", ".2f"])
    print()
    table(sizes_cells, header = sizes_header, formats = ".1f")
    print()
    for i, found in enumerate(surfaces):
        print("surfaces of frame %d: %s" % (i + 1, " ".join(["%dx%d" % size for size in found]) or "none"))
