"""Show what was allocated and not freed, and where.

It counts what is left when the run ends, whether or not a pointer to it remains.
Of a running process, it knows only what was allocated since it attached.
"""

load("lib/stacks.star", "STACKS", "plural")
load("lib/tracing.star", "TRACING", "ending", "is_live", "returns", "run_tool")

args = parse_args(
    positional("file", "a recording that `leaks --save` made", type = "path", metavar = "RECORDING", required = False),
    flag("lib", "the library or static program that has malloc", type = "path", default = "libc", metavar = "FILE"),
    STACKS,
    TRACING,
    examples = [
        "probesh leaks -- ./server --test",
        "probesh leaks --lib libjemalloc --pid 1234 --seconds 60",
    ],
)

# The argument that holds each value. Trace.unfreed() goes by these labels.
FAMILY = {
    "malloc": {"size": 0},
    "calloc": {"count": 0, "size": 1},
    "realloc": {"frees": 0, "size": 1},
    "reallocarray": {"frees": 0, "count": 1, "size": 2},
    "aligned_alloc": {"size": 1},
    "memalign": {"size": 1},
    "posix_memalign": {"size": 2},
    "valloc": {"size": 0},
    "pvalloc": {"size": 0},
    "free": {"frees": 0},
    "free_sized": {"frees": 0},
    "free_aligned_sized": {"frees": 0},
    "operator new*(unsigned long*": {"size": 0},  # where the allocator has its own; libstdc++'s calls malloc
    "operator delete*(void[*]*": {"frees": 0},
}

def arm_one(sym, places):
    values = {label: "arg%d:u64" % place for label, place in places.items()}
    allocates = "size" in values
    options = {"args": values, "stack": allocates, "ret": returns(args, allocates), "everywhere": args.all}
    if sym.name != "posix_memalign":
        arm(sym, retval = allocates and "u64", **options)
    elif catch(arm, sym, retval = "s32", ret_args = {"block": "+0(arg0):u64"}, **options).error:
        arm(sym, **options)  # without the bpf engine, its calls can only be noticed

def arm_family():
    if not functions(args.lib, "malloc", debug = args.debug, check = False, pid = args.pid):
        resolve(args.lib, "malloc", debug = args.debug, pid = args.pid)  # which says why it is not there
    family = {}  # by offset, since two names may be one function
    for pattern, places in FAMILY.items():
        for sym in functions(args.lib, pattern, debug = args.debug, check = False, pid = args.pid):
            is_placement = re.search("^_Z(n.mPv|d.PvS_)$", sym.mangled or "")
            if "::" not in sym.name and not is_placement:
                family.setdefault(sym.offset, (sym, places))
    for sym, places in family.values():
        arm_one(sym, places)

def arm_execs():
    """A process's heap ends when it execs. Without tracepoints, as in a container, the C library shows that."""
    if catch(lambda: arm(tracepoint("sched:sched_process_exec"), args = ["pid"], everywhere = args.all)).error:
        calls = functions("libc", "*execve*", check = False, pid = args.pid)
        arm(calls, args = {"execs": "arg0"}, ret = True, everywhere = args.all, partial = True)

def doubts_about(trace, heap):
    doubts = []
    if not [name for name in trace.names if "exec" not in name and trace.count(name)]:
        doubts.append("nothing called the allocator; name any other with --lib\n%s" % trace.verdict("malloc"))
    if trace.lost:
        doubts.append("%s lost, which may hide a leak or a free; raise --buffer-kb" % plural(trace.lost, "event"))
    if trace.truncated:
        doubts.append("recording stopped at the memory limit, so later frees are missing; raise --memory-mb")
    if heap.unknown:
        cause = "; that of posix_memalign needs the bpf engine" if catch(trace.count, "posix_memalign").value else ""
        doubts.append("the result of %s could not be read" % plural(heap.unknown, "allocation") + cause)
    return doubts

def report(trace):
    if "malloc" not in trace.names or "free" not in trace.names or not [n for n in trace.names if "exec" in n]:
        fail("this is not a recording of the allocator; make one with `probesh leaks --save RECORDING`")
    heap = trace.unfreed()
    doubts = doubts_about(trace, heap)
    for doubt in doubts:
        warn("the answer is unsure:", doubt, code = "unsure")
    stacks = [{key: getattr(s, key) for key in ["bytes", "blocks", "functions", "truncated"]} for s in heap.stacks]
    found = answer(trace, amount(heap) + " not freed", bytes = heap.bytes, blocks = heap.blocks, **ending(trace))
    found.data.update(stacks = stacks, unsure = bool(doubts))
    found.stacks(heap.stacks, amount, top = max(args.top, 0))
    found.flame(stacks, {"bytes not freed": "bytes", "blocks": "blocks"})
    return found

def amount(of):
    return "%s in %s" % (plural(of.bytes, "byte"), plural(of.blocks, "block"))

def arm_probes():
    arm_family()
    arm_execs()

if args.file and is_live(args):
    usage_error("a recording takes the place of a run; leave out --pid, --all and the command")
run_tool(args, arm_probes, report, check = False)  # most of the family is silent in any one program
