# spans.star PROGRAM "FUNCTION [in FILE]"...: traces each function with its return
# value, and prints what the program printed, its calls and its spans.
def target(spec):
    name, _, file = spec.partition(" in ")
    return resolve(file or argv[0], name)

probes = [arm(target(spec), retval = True) for spec in argv[1:]]
program = launch([argv[0]])
trace = read_trace(until = program)
print("exit", program.exit_code)
for spec, probe in zip(argv[1:], probes):
    values = [span.retval for span in trace.spans(probe)]
    returns = len([e for e in trace.events(probe) if e.kind == "return"])
    if returns != len(values):
        fail("%s has %d returns for %d spans" % (spec, returns, len(values)))
    shown = values if len(values) < 10 else "%d that total %d" % (len(values), sum(values))
    print("%s: %d calls, spans %s" % (spec, trace.count(probe), shown))
