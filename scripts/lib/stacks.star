"""What callers and leaks share."""

STACKS = [
    flag("top", "show the N largest stacks; JSON has them all", default = 10, metavar = "N"),
    flag("from", "analyse this recording instead", type = "path", metavar = "FILE", field = "recording"),
]

def plural(n, noun):
    return "%s %s%s" % (format(n, ","), noun, "" if n == 1 else "s")
