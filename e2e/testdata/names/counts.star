"""Check traced counts against a program's own, which it prints as COUNT NAME lines."""

args = parse_args(
    positional("program", "prints how often it called each function"),
    flag("file", "the file that has the functions, if not the program", type = "path"),
    flag("inlined", "count inlined copies too"),
    flag("ret", "each call must make one span"),
)
lines = [line.split(" ", 1) for line in run([args.program]).stdout.splitlines()]
for _, name in lines:
    arm(resolve(args.file or args.program, name, inlined = args.inlined), name = name, ret = args.ret)
trace = read_trace(until = launch([args.program], stdout = "/dev/null"))
got = {name: (trace.count(name), len(trace.spans(name)) if args.ret else int(count)) for count, name in lines}
wrong = ["%s: %s calls and spans, not %s" % (name, got[name], count) for count, name in lines if got[name] != (int(count), int(count))]
print("\n".join(wrong) or "%d functions right" % len(lines))
