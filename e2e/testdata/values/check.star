"""Runs a program under the probes that its source's comments ask for, and fails on a wrong value.

    //: FUNCTION {EXPR: [VALUE, ...], ...}    one value for each call; "retval" is the result
    //? FUNCTION {...}                        the same, but optimised code may refuse it
    //! FUNCTION {EXPR: MESSAGE, ...}         each must be refused

"return EXPR" is read at the return. "inlined" before a function's name adds its inlined copies.
@ in it stands for the comment's own line.
"""

program, source, optimised = argv[0], argv[1], argv[2] == "optimised"
wrong, armed = [], []

def try_arm(name, expressions):
    target = resolve(program, name.removeprefix("inlined "), inlined = name.startswith("inlined "))
    args = [e for e in expressions if e != "retval" and not e.startswith("return ")]
    ret_args = {e: e.removeprefix("return ") for e in expressions if e.startswith("return ")}
    retval = "retval" in expressions or None
    return catch(lambda: arm(target, name = str(len(armed)), args = args, retval = retval, ret_args = ret_args))

for number, line in enumerate(run(["cat", source]).stdout.splitlines(), 1):
    comment = line.partition("//")[2].lstrip()  # gofmt adds a space
    if comment[:2] not in (": ", "? ", "! "):
        continue
    name, _, rest = comment[2:].partition(" {")
    name, want = name.replace("@", "%s:%d" % (source.split("/")[-1], number)), json.decode("{" + rest)
    if comment[0] == "!":
        for expression, message in want.items():
            error = try_arm(name, [expression]).error
            if message not in (error or ""):
                wrong.append("%s: %s gave %r, want %r" % (name, expression, error, message))
        continue
    attempt = try_arm(name, want)
    if not attempt.error:
        armed.append((attempt.value, name, want))
    elif comment[0] == ":" or not optimised:
        wrong.append(attempt.error)

trace = read_trace(until = launch([program], cwd = program.rpartition("/")[0]))
for probe, name, want in armed:
    events = trace.events(probe)
    for expression, values in want.items():
        if expression == "retval":
            got = [e.retval for e in events if e.kind == "return"]
        elif expression.startswith("return "):
            got = [e.args[expression] for e in events if e.kind == "return"]
        else:
            got = [e.args[expression] for e in events if e.kind != "return"]
        if repr(got) != repr(values):
            wrong.append("%s: %s is %r, want %r" % (name, expression, got, values))

if wrong:
    fail("\n".join(wrong))
print(len(armed), "probes are right")
