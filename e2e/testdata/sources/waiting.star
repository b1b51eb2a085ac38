"""Waits on what ticker.c does, without guessing how long it takes."""

def until_ready(path):
    while run(["test", "-e", path]).exit_code:
        sleep(0.005)

def release(path):
    run(["rm", path])

def read_until_fired(name):
    while True:
        trace = read_trace(seconds = 0.02, check = False)
        if trace.count(name):
            return trace
