"""Print the causes of each call of serve as JSON. The arguments are the server's command."""

def describe(cause):
    found = {key: getattr(cause, key) for key in ["state", "reason", "ns", "source"]}
    if cause.culprit:
        found["culprit"] = cause.culprit.goroutine
        found["meanwhile"] = [{"reason": c.reason, "source": c.source} for c in cause.culprit.causes]
    return found

configure(budget = "none")
serve = arm(resolve(argv[0], "main.serve"), ret = True)
arm(profiler(), within = serve)
trace = read_trace(until = launch(argv))
print(json.encode([
    {"goroutine": span.goroutine, "ns": span.duration, "causes": [describe(cause) for cause in span.causes]}
    for span in trace.spans()
]))
