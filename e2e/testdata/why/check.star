"""check.star [measured] KIND...: checks what `why` says of planted.cc against what that says of itself.

A busy machine adds waits for a CPU, so only with `measured` must the cause come first of all, at its true size.
It traces ./planted, or $PLANTED, behind any command in $WRAPPER.
"""

# The state, the reason, the function, and then the reasons of each culprit in turn.
KINDS = {
    "loop": ["running", "code", "shape_text"],
    "faults": ["running", "page_fault", "grow_buffer"],
    "syscall": ["running", "syscall", "read_noise"],
    "sleep": ["blocked", "sleep", "back_off"],
    "disk": ["blocked", "disk", "write_journal"],
    "mutex": ["blocked", "futex", "lookup_glyph", "code"],
    "condition": ["blocked", "futex", "await_ready", "code"],
    "pipe": ["blocked", "pipe", "fetch_result", "code"],
    "socket": ["blocked", "socket", "fetch_result", "code"],
    "chain": ["blocked", "futex", "lookup_glyph", "pipe", "code"],
    "child": ["blocked", "other", "await_child", "code"],
    "rival": ["runnable", "preempted", "paint", "code"],
    "woken": ["runnable", "woken", "await_timer", "code"],
    "quota": ["runnable", "throttled", "shape_text"],
}
measured = argv[0] == "measured"
planted = env("PLANTED") or "./planted"

def want(holds, what, cause):
    if not holds:
        fail(what + ":", json.encode(cause)[:3000])

def first(causes):
    own = [c for c in causes if measured or c["state"] in ["running", "blocked"] and c["reason"] != "interrupt"]
    return own[0]

def check_cause(kind, cause, truths):
    truth = truths[0]
    state, reason, function = KINDS[kind][:3]
    want([cause["state"], cause["reason"]] == [state, reason] and function in cause["functions"], "the cause", cause)
    line = "" if kind == "quota" else "planted.cc:%d" % truth["line"]  # a thread is throttled wherever it is
    want(cause["source"].endswith(line), "the line", cause)
    want("main" in cause["functions"] and bool(cause["kernel"]) == (reason != "code"), "the stacks", cause)
    for reason, tids, line in zip(KINDS[kind][3:], zip(*[each["tids"] for each in truths]), truth["lines"]):
        want(cause["culprit"] and cause["culprit"]["tid"] in tids, "the culprit", cause)
        cause = first(cause["culprit"]["causes"])
        want(cause["reason"] == reason and cause["source"].endswith("planted.cc:%d" % line), "what the culprit did", cause)
    want(cause["culprit"] == None, "a culprit of a timer, or of running", cause)

def check_size(kind, causes, truth):
    state = KINDS[kind][0]
    size = truth["running"] if state == "running" else truth["ns"] - truth["running"]
    size -= 8e6 if kind == "woken" else 0  # its sleep
    spent = sum([c["excess_ns"] for c in causes if c["state"] == state or kind == "disk" and c["reason"] == "woken"])
    want(abs(spent - size) < 0.15 * size + 2e6, "%s of %s" % (format_duration(spent), format_duration(size)), truth)

def check(kind):
    flags = [] if measured else ["--over", "50ms"]
    command = ["sh", "-c", '$WRAPPER "$0" "$1" >truth', planted, kind]
    ran = run(["probesh", "why", planted, "frame", "number", "--json", "--top", "30", "--save", kind + ".trace"] +
              flags + ["--"] + command)
    report = json.decode(ran.stdout or fail(ran.stderr))
    truths = [json.decode(line) for line in run(["cat", "truth"]).stdout.splitlines()]
    calls = {call["args"]["number"]: call for call in report["slow"]}
    want(report["calls"] == 30 and len(truths) == 3, "the calls", report)
    check_cause(kind, first(report["causes"]), truths)
    for truth in truths:
        call = calls[truth["number"]]
        want(sum([c["ns"] for c in call["causes"]]) == call["duration_ns"], "the sum", call)
        if measured:
            check_cause(kind, call["causes"][0], [truth])
            check_size(kind, call["causes"], truth)
    print(kind, "is right")

def main():
    for kind in argv[1:] if measured else argv:
        check(kind)

main()
