# stack.star PROGRAM FUNCTION [TIMED...]: prints the program's own frames in each
# stack of FUNCTION, while the TIMED functions have return probes.
probe = arm(resolve(argv[0], argv[1]), stack = True)
for name in argv[2:]:
    arm(resolve(argv[0], name), ret = True)
for event in read_trace(until = launch([argv[0]])).events(probe):
    own = [f.function for f in event.stack if "libc." not in f.file]
    print(" ".join(own + ["..."] * int(event.stack.truncated)))
