"""Made shop.trace, with the released probesh, after `gcc -g -o shop shop.c`."""

arm(resolve("./shop", "order"), args = ["item", "id"], retval = True, control = True)
arm(resolve("./shop", "price"), args = ["$params"], retval = True, stack = True)
arm(resolve("./shop", "depth"), args = {"level": "n"}, retval = True)
arm(resolve("./shop", "refund"))
arm(resolve("./shop", "discount"), args = ["percent"], filter = "percent > 50")
arm(resolve("libm", "cbrt"))
arm(tracepoint("sched:sched_process_exec"), args = ["filename"])
read_trace(until = launch(["./shop"])).save("shop.trace")
