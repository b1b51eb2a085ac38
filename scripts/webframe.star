"""Show where a WebKit compositor frame's period goes: CPU, GPU, or waiting.

With no --url, command or recording, it attaches to the running WebKitWebProcess.
"""

load("lib/tracing.star", "returns")
load("lib/webkit.star", "RECORDING", "events_of", "frames_of", "run_on_browser", "seconds_or_recording")

args = parse_args(
    seconds_or_recording(5),
    RECORDING,
    examples = ["probesh webframe --url https://example.org 10", "probesh webframe phone.trace --json"],
)

def arm_probes(symbols):
    arm(symbols.pop("frame"), name = "frame", ret = returns(args), control = True)
    if symbols:
        arm(symbols)
    available = tracepoints()
    for name in ["msm_gpu_submit", "msm_gpu_submit_retired"]:
        if "drm_msm_gpu:" + name in available:
            arm(tracepoint("drm_msm_gpu:" + name), name = name, args = ["id"], everywhere = True)

def parts_of_frames(trace, frames):
    """Returns the lengths of each part of a frame, in nanoseconds."""

    # When the GPU finished each job, and when the CPU finished painting each whole frame.
    retired = {e.args["id"]: e.time for e in events_of(trace, "msm_gpu_submit_retired")}
    painted = [(frame, e.time) for frame in frames[1:-1] for e in frame.events("frame")[-1:] if e.kind == "return"]

    samples = {key: [] for key in ["period", "cpu_paint", "gpu_span", "gpu_tail", "paint_to_done", "done_to_next"]}
    samples["period"] = [frame.duration for frame in frames[:-1]]
    for i, (frame, paint_end) in enumerate(painted):
        samples["cpu_paint"].append(paint_end - frame.start)
        submits = [e for e in events_of(frame, "msm_gpu_submit") if e.args["id"] in retired]
        if submits:
            gpu_end = max([retired[e.args["id"]] for e in submits])
            samples["gpu_span"].append(gpu_end - submits[0].time)
            samples["gpu_tail"].append(gpu_end - paint_end)
        for done in events_of(frame, "framedone")[-1:]:
            if done.time > paint_end:
                samples["paint_to_done"].append(done.time - paint_end)
            for following, _ in painted[i + 1:i + 2]:
                if following.start > done.time:
                    samples["done_to_next"].append(following.start - done.time)
    return samples

def report(trace):
    frames = frames_of(trace)
    if "msm_gpu_submit" not in trace.names:
        warn("there are no drm_msm_gpu tracepoints, so the GPU rows are empty", code = "not_recorded")
    timings = {part: stats([ns / 1e6 for ns in lengths]) for part, lengths in parts_of_frames(trace, frames).items()}
    parts = {part: {"n": s.n, "p50_ms": s.p50, "p90_ms": s.p90} for part, s in timings.items()}
    found = answer(trace, "%d frames" % len(frames), frames = len(frames), **parts)
    columns = {"": "part", "n": "n", "p50 ms": ("p50_ms", ".2f"), "p90 ms": ("p90_ms", ".2f")}
    found.table([row | {"part": part} for part, row in parts.items()], columns)
    return found

run_on_browser(args, "webframe", arm_probes, report, args.offsets)
