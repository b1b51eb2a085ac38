"""Prints, as JSON, the attributes of the values that the reference describes only in words."""

arm(resolve("./shop", "price"), ret = True, stack = True)
trace = read_trace(until = launch(["./shop"]))
values = {
    "catch": catch(len, []),
    "configure": configure(),
    "json": json,
    "math": math,
    "run": run(["true"]),
    "sessions": sessions()[0],
    "stack": trace.events()[0].stack,
}
print(json.encode({name: {attribute: None for attribute in dir(value)} for name, value in values.items()}))
