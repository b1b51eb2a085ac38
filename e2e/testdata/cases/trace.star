"""Traces one case, and prints what it saw under the keys of the case's own case.json."""

case, folder = json.decode(argv[0]), argv[1]
file, name = folder + "/" + case["file"], case["function"]
several = "several" in case

target = functions(file, name) if several else resolve(file, name, inlined = "inlined" in case)
arm(target, args = list(case.get("args", [])) or None, retval = "retval" in case or None, stack = "stack" in case)
program = launch([folder + "/prog"], cwd = folder, stdout = folder + "/traced.txt")
trace = read_trace(until = program)
calls = [e for e in trace.events() if e.kind == "entry"]

seen = {
    "exit": program.exit_code,
    "calls": trace.count(),
    "args": {label: [call.args[label] for call in calls] for label in case.get("args", [])},
    "retval": [e.retval for e in trace.events() if e.kind == "return"],
    "listed": {glob: len(functions(file, glob)) for glob in case.get("listed", [])},
}
if "stack" in case:
    seen["stack"] = [entry.function for entry in calls[0].stack][:len(case["stack"])]
if several and catch(lambda: resolve(file, name)).error:
    seen["several"] = len(target)
if "ambiguous" in case and catch(lambda: resolve(file, case["ambiguous"])).error:
    seen["ambiguous"] = case["ambiguous"]
print(json.encode(seen))
