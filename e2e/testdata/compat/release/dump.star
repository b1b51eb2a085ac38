"""Prints all that the release could read from a recording."""

def fields(value, names):
    return " ".join(["%s=%r" % (name, getattr(value, name)) for name in names.split()])

trace = load_trace(argv[0])
print(fields(trace, "names start end duration lost interrupted truncated"))
for probe in trace.probes:
    print(fields(probe, "name function file build_id offset ret control"), trace.count(probe))
    print("   ", fields(trace.verdict(probe), "code reason"))
for event in trace.events():
    print(fields(event, "time name kind pid tid comm cpu args retval"))
    for entry in event.stack or []:
        print("   ", fields(entry, "function file source offset address"), event.stack.truncated)
for span in trace.spans():
    print(fields(span, "name start end duration args retval"))
