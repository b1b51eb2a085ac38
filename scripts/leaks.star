"""Show what was allocated and not freed, and where.

It finds the allocators that the program uses, and counts its own mmap too. What
is left when the run ends counts, whether or not a pointer to it remains.
Of a running process, it knows only what was allocated since it attached.
"""

load("lib/stacks.star", "STACKS", "plural")
load("lib/tracing.star", "TRACING", "ending", "is_live", "returns", "run_tool")

args = parse_args(
    positional("file", "a recording that `leaks --save` made", type = "path", metavar = "RECORDING", required = False),
    flag("lib", "also look for an allocator in this library or program", type = "path", metavar = "FILE",
         repeated = True),
    flag("prefix", "also take functions such as PREFIXmalloc and PREFIXfree for an allocator's", repeated = True),
    STACKS,
    TRACING,
    examples = [
        "probesh leaks -- ./server --test",
        "probesh leaks --pid 1234 --seconds 60",
    ],
)

armed = []  # the result of arm_allocators(), in a live run

def arm_probes():
    if args.pid != None:
        attach(args.pid)  # which tells what it has loaded
    if args.all:
        warn("of other processes, only the C library's allocator and those of --lib are seen", code = "other_processes")
    files = [locate(file, pid = args.pid) or file for file in args.lib]
    armed.append(arm_allocators(args.command, files, args.prefix, args.debug, returns(args), args.all))

def flaws_of(trace, heap):
    """Lists why the blocks that are left may be too many or too few."""
    flaws = []
    if trace.lost and not trace.truncated:
        flaws.append("%s lost, which may hide a leak or a free; raise --buffer-kb" % plural(trace.lost, "event"))
    if trace.truncated:
        flaws.append("recording stopped at the memory limit, so later frees are missing; raise --memory-mb")
    for name, calls in heap.unknown_of.items():
        cause = "; that needs the bpf engine" if "posix_memalign" in name else ""
        flaws.append("the size or result of %s of %s could not be read" % (plural(calls, "call"), name) + cause)
    return flaws

def has_missed(notes):
    return "missed_allocator" in [note.code for note in notes]

def amount(of):
    return "%s in %s" % (plural(of.bytes, "byte"), plural(of.blocks, "block"))

def report(trace):
    heap = trace.unfreed()
    if not heap.allocators:
        fail("this is not a recording of the allocator; make one with `probesh leaks --save RECORDING`")
    for missed in armed[0].missed() if armed else []:
        warn(escape(missed), code = "missed_allocator")
    flaws = flaws_of(trace, heap)
    is_whole = not flaws and not has_missed(answer(trace).notes)
    if is_whole and not heap.used:
        flaws.append("nothing called an allocator that leaks knows; name any other with --lib or --prefix")
    for flaw in flaws:
        warn("the answer is unsure:", escape(flaw), code = "unsure")

    if not is_whole:
        headline = "How much was not freed is not known." + (" These have no recorded free:" if heap.stacks else "")
    else:
        headline = amount(heap) + " not freed" if heap.used else "No allocation was seen."
    keys = ["bytes", "blocks", "functions", "lines", "truncated"]
    stacks = [{key: getattr(stack, key) for key in keys} for stack in heap.stacks]
    found = answer(trace, headline, stacks = stacks, allocators = heap.used, **ending(trace))
    found.data.update(bytes = heap.bytes if is_whole else None, blocks = heap.blocks if is_whole else None)
    found.data.update(unsure = bool(flaws) or not is_whole)
    found.stacks(heap.stacks, amount, top = max(args.top, 0))
    found.flame(stacks, {"bytes not freed": "bytes", "blocks": "blocks"})
    return found

def show(found):
    found.print(json = args.json)
    if has_missed(found.notes):
        fail("there is no total, because an allocator may have been missed; " +
             "if only a helper has it, leave that out with --no-children or --pid")

if args.file and is_live(args):
    usage_error("a recording takes the place of a run; leave out --pid, --all and the command")
run_tool(args, arm_probes, report, show = show, check = False)  # most functions are silent in any one program
