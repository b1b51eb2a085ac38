"""Show what WebKit's compositor draws in a frame: how many quads, and how large.

With no --url, command or recording, it attaches to the running WebKitWebProcess.
"""

load("lib/webkit.star", "RECORDING", "SIZE_ARGUMENT", "as_float", "events_of", "frames_of", "require")
load("lib/webkit.star", "run_on_browser", "seconds_or_recording", "size_fetches", "warn_of_zeros")

args = parse_args(
    seconds_or_recording(3),
    RECORDING,
    examples = ["probesh webdraws --url https://example.org", "probesh webdraws phone.trace --json"],
)

def arm_probes(symbols):
    arm(symbols.pop("frame"), name = "frame", control = True)
    for name, sym in symbols.items():
        arm(sym, name = name, args = size_fetches(args, name, sym))

def sizes(frame, name):
    found = [(e.args.get("w"), e.args.get("h")) for e in events_of(frame, name)]
    return [size for size in found if None not in size]

def quads(frames, name):
    return [(as_float(w), as_float(h)) for frame in frames for w, h in sizes(frame, name)]

def per_frame(frames, name):
    drawn = quads(frames, name)
    pixels = sum([w * h for w, h in drawn])
    return {"draws_per_frame": len(drawn) / len(frames), "mpx_per_frame": pixels / (1e6 * len(frames))}

def commonest_sizes(frames):
    counts = {}
    for size in [(round(w), round(h)) for w, h in quads(frames, "dt")]:
        counts[size] = counts.get(size, 0) + 1
    commonest = sorted(counts, key = lambda size: -counts[size])[:8]
    return [{"w": w, "h": h, "per_frame": counts[w, h] / len(frames)} for w, h in commonest]

def report(trace):
    frames = frames_of(trace)[1:-1]
    require(args, "webdraws", trace, frames, "no whole frame lies between the first and the last; measure for longer")
    warn_of_zeros(args, trace, SIZE_ARGUMENT)
    draws = {name: per_frame(frames, name) for name in ["dt", "dtid", "nv12"]}
    top_sizes, surfaces = commonest_sizes(frames), [sizes(frame, "acq") for frame in frames[:3]]
    if [size for of_frame in surfaces for size in of_frame if min(size) <= 0 or max(size) > 0xffff]:
        warn("the surfaces are not real sizes: on x86-64, a returned object moves acquireTexture's arguments;",
             "give --debug a file with debug information", code = "unsure")

    found = answer(trace, "%d frames" % len(frames), frames = len(frames), top_sizes = top_sizes, surfaces = surfaces)
    found.data.update(draws)
    columns = {"": "name", "draws/frame": ("draws_per_frame", ".1f"), "Mpx/frame": ("mpx_per_frame", ".2f")}
    found.table([row | {"name": name} for name, row in draws.items()], columns)
    found.table(top_sizes, {"dt size": lambda row: "%(w)dx%(h)d" % row, "draws/frame": ("per_frame", ".1f")})
    for i, of_frame in enumerate(surfaces):
        found.text("surfaces of frame %d: %s" % (i + 1, " ".join(["%dx%d" % size for size in of_frame]) or "none"))
    return found

run_on_browser(args, "webdraws", arm_probes, report, args.offsets)
