"""Show where a WebKit compositor frame's period goes: CPU, GPU, or waiting.

With no --url, command or --from, it attaches to the running WebKitWebProcess.
"""

load("lib/webkit.star", "RECORDING", "frames_of", "record")

args = parse_args(
    positional("seconds", "how long to measure", type = "seconds", default = 5),
    RECORDING,
    examples = ["probesh webframe --url https://example.org 10", "probesh webframe --from phone.trace --json"],
)

def arm_probes(symbols):
    for name, sym in symbols.items():
        arm(sym, name = name, ret = "kernel" if name == "frame" else False, control = name == "frame")
    available = tracepoints()
    for name in ["msm_gpu_submit", "msm_gpu_submit_retired"]:
        if "drm_msm_gpu:" + name in available:
            arm(tracepoint("drm_msm_gpu:" + name), name = name, args = ["id"], everywhere = True)

trace = record(args, "webframe", args.seconds, arm_probes, args.offsets)
frames = frames_of(trace)
if "msm_gpu_submit" not in trace.names:
    warn("there are no drm_msm_gpu tracepoints, so the GPU rows are empty")

def events(part, name):
    return part.events(name) if name in trace.names else []

retired = {e.args["id"]: e.time for e in events(trace, "msm_gpu_submit_retired")}
full = [(f, e.time) for f in frames[1:-1] for e in f.events("frame")[-1:] if e.kind == "return"]
samples = {key: [] for key in ["period", "cpu_paint", "gpu_span", "gpu_tail", "paint_to_done", "done_to_next"]}
samples["period"] = [f.duration for f in frames[:-1]]

for i, (frame, end) in enumerate(full):
    samples["cpu_paint"].append(end - frame.start)
    submits = [e for e in events(frame, "msm_gpu_submit") if e.args["id"] in retired]
    if submits:
        last_retire = max([retired[e.args["id"]] for e in submits])
        samples["gpu_span"].append(last_retire - submits[0].time)
        samples["gpu_tail"].append(last_retire - end)
    for done in events(frame, "framedone")[-1:]:
        if done.time > end:
            samples["paint_to_done"].append(done.time - end)
        if i + 1 < len(full) and full[i + 1][0].start > done.time:
            samples["done_to_next"].append(full[i + 1][0].start - done.time)

rows = {key: stats([ns / 1e6 for ns in values]) for key, values in samples.items()}
if args.json:
    print(json.encode({"frames": len(frames)} | {key: {"n": s.n, "p50_ms": s.p50, "p90_ms": s.p90} for key, s in rows.items()}))
else:
    print("%d frames" % len(frames))
    table([[key, s.n] + ([format(s.p50, ".2f"), format(s.p90, ".2f")] if s.n else [None, None]) for key, s in rows.items()],
          header = ["", "n", "p50 ms", "p90 ms"], align = "<>>>")
