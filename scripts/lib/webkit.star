"""What the WebKit tools share: where their probes go, and how a run is recorded.

The tools are ports of those of the porthole project (porthole-dev/porthole).
"""

load("tracing.star", "ENGINE", "EXPORT", "JIT", "KERNEL_RETURNS", "LIMITS")
load("tracing.star", "deliver", "launch_command", "prepare", "read_whole")

# Each tool's events. A glob picks an overload whatever its later parameters are.
EVENTS = {
    "webframe": {
        "frame": "WebKit::ThreadedCompositor::renderLayerTree",
        "didrender": "WebKit::AcceleratedSurface::didRenderFrame",
        "framedone": "WebKit::AcceleratedSurface::frameDone",
    },
    "webdraws": {
        "frame": "WebKit::ThreadedCompositor::renderLayerTree",
        "dt": "WebCore::TextureMapper::drawTexture(WebCore::BitmapTexture const&,*",
        "dtid": "WebCore::TextureMapper::drawTexture(unsigned int,*",
        "nv12": "WebCore::TextureMapper::drawTextureSemiPlanarYUV",
        "acq": "WebCore::BitmapTexturePool::acquireTexture",
    },
    "wkphase": {
        "updateRendering": "WebCore::Page::updateRendering()",
        "style": "WebCore::Document::resolveStyle(WebCore::Document::ResolveStyleType)",
        "layout": "WebCore::LocalFrameViewLayoutContext::performLayout(bool)",
        "compositing": "WebCore::RenderLayerCompositor::updateCompositingLayers" +
                       "(WebCore::CompositingUpdateType, WebCore::RenderLayer*)",
        "intersection": "WebCore::Document::updateIntersectionObservations()",
        "afterUpdate": "WebCore::Page::doAfterUpdateRendering()",
    },
}

# Which argument holds a draw's size, where there is no signature to say.
SIZE_ARGUMENT = {"dt": 2, "dtid": 3, "nv12": 4, "acq": 1}

LIBRARY = [
    flag("lib", "the WebKit library; by default $PORTHOLE_WKPHASE_LIB, or the installed one",
         type = "path", metavar = "FILE"),
    flag("debug", "its debug file or package, or a folder that holds it", type = "path", metavar = "FILE"),
]

RECORDING = [
    LIBRARY,
    flag("offsets", "'name=0x... ...' from wkoffsets, for a device without symbols", metavar = "OFFSETS"),
    flag("url", "stop Epiphany, arm, and start it again on this page", metavar = "URL"),
    flag("settle", "wait S seconds before the window opens (5 with --url, else 0)", type = "seconds", metavar = "S"),
    flag("from", "analyse this recording instead", type = "path", metavar = "FILE", field = "recording"),
    flag("save", "keep the recording", type = "output", metavar = "FILE"),
    EXPORT,
    KERNEL_RETURNS,
    JIT,
    ENGINE,
    LIMITS,
    trailing("command", "a program to launch once the probes are armed"),
]

def seconds_or_recording(default):
    return positional("seconds", "how long to measure; or a recording", metavar = "SECONDS", default = str(default))

def recording_of(args):
    """Returns the path of the recording that takes the place of a run, or None."""
    if catch(float, args.seconds).error:
        return args.seconds if not args.recording else usage_error("%r is not a number of seconds" % args.seconds)
    if not (0 <= float(args.seconds) and float(args.seconds) < float("inf")):
        usage_error("SECONDS must be 0 or more")
    return args.recording

def library(args):
    return (args.lib or env("PORTHOLE_WKPHASE_LIB") or locate("libwebkitgtk-6.0") or locate("libwebkit2gtk-4.1") or
            fail("neither libwebkitgtk-6.0 nor libwebkit2gtk-4.1 is installed; name the library with --lib"))

def pairs(words, example):
    """Returns the dict that words of the form name=value stand for."""
    found = {}
    for word in words:
        name, _, value = word.partition("=")
        if not name.replace("_", "a").isalnum() or not value or name in found:
            usage_error("cannot use %r; give each name once, as in %s" % (word, example))
        found[name] = value
    return found

def find(args, function):
    """Returns the Symbol of a function, or of the one overload that a glob matches."""
    if not function.endswith(",*"):
        return resolve(library(args), function, debug = args.debug)
    matches = functions(library(args), function, debug = args.debug)
    if len(matches) != 1:
        why = catch(resolve, library(args), function.split("(")[0], debug = args.debug).error
        fail("%d functions match %s" % (len(matches), function) + ("\n" + why if why else ""))
    return matches[0]

def size_parameter(sym):
    """Returns the index of the parameter that holds a draw's rectangle, or a texture's size."""
    wanted = "IntSize" if "acquireTexture" in sym.name else "FloatRect"
    found = [i for i, p in enumerate(sym.params) if wanted in p.type and "&" in p.type]
    if not found:
        fail("%s takes no %s const&; this WebKit needs a changed webdraws" % (sym.spelling, wanted))
    return found[0]

def size_register(sym):
    """Returns the N of the argN that holds that parameter, going by the signature alone."""
    earlier = [p.type for p in sym.params[:size_parameter(sym)] if p.type not in ["float", "double"]]
    for name in earlier:  # of what WebKit passes by value, enums and OptionSets take one integer register
        if name[-1] not in "&*" and [word for word in ["Float", "Rect", "Matrix", "std::"] if word in name]:
            fail("cannot tell where %s has its size, after a %s;" % (sym.name, name),
                 "give --debug a file with debug information")
    return 1 + len(earlier)  # `this` is arg0

def size_fetches(args, name, sym):
    """Returns the args of arm() that fetch the width and the height of a draw's rectangle, or of a texture."""
    if args.offsets:
        base = "arg%d" % SIZE_ARGUMENT[name]
    else:
        base = "$param%d" % size_parameter(sym) if sym.source else "arg%d" % size_register(sym)
    w, h = ("+0(%s):s32", "+4(%s):s32") if name == "acq" else ("+8(%s):f32", "+12(%s):f32")
    return {"w": w % base, "h": h % base}

def as_float(value):
    """ftrace and perf have no float type, so their text holds a float's bits. A small int is no such thing."""
    if type(value) == "float" or value < 0x800000:
        return value
    fraction, exponent = value & 0x7fffff, value >> 23 & 0xff
    return (0x800000 + fraction) * math.pow(2, exponent - 150)

def parse_offset(text):
    return catch(int, text, 0).value or usage_error("%r is not an offset such as 0x1a2b" % text)

def symbols(args, tool, offsets):
    """Returns a dict from each of a tool's events to its Symbol."""
    if offsets:
        given = pairs(offsets.split(), "frame=0x1a2b")
        if tool != "wkphase" and ("frame" not in given or set(given) - set(EVENTS[tool])):
            names = ", ".join(EVENTS[tool])
            usage_error("--offsets takes %s; get them from `probesh wkoffsets --for %s`" % (names, tool))
        return {name: at(library(args), parse_offset(text)) for name, text in given.items()}
    found = catch(lambda: {name: find(args, function) for name, function in EVENTS[tool].items()})
    if found.error:
        fail(found.error + "\nwhere the debug file is on another machine,",
             "run `probesh wkoffsets --for %s` there, and give its result to --offsets" % tool)
    return found.value

def run_on_browser(args, tool, arm_probes, report, offsets, buffer_kb = None):
    """Delivers the Answer of report(trace), for the trace that args ask for. arm_probes() gets a dict of Symbols."""
    if len([source for source in [recording_of(args), args.url, args.command] if source]) > 1:
        usage_error("give only one of a recording, --url and -- COMMAND")
    prepare(args)
    if recording_of(args):
        return deliver(args, load_trace(recording_of(args)), report)
    found = symbols(args, tool, offsets)  # before the browser is stopped for nothing
    if args.url:
        stop_scope("app-*Epiphany-*.scope")
    running = processes("WebKitWebProcess")
    if args.url and running:
        pids = ", ".join([str(pid) for pid in running])
        fail("a WebKitWebProcess is still alive (pid %s); quit the program that owns it, and try again" % pids)
    if not (args.url or args.command or running):
        fail("no WebKitWebProcess is running; start the browser first, or give --url URL or -- COMMAND")

    configure(buffer_kb = args.buffer_kb or buffer_kb)
    arm_probes(found)
    if args.url:
        scope = "app-gnome-org.gnome.Epiphany"
        silent = {"stdout": "/dev/null", "stderr": "/dev/null"}
        started = [launch(["epiphany", args.url], scope = scope, jit = args.jit, **silent)]
    elif args.command:
        started = [launch_command(args)]
    else:
        started = [attach(pid) for pid in running]
    measure(args, report, until = started[0] if len(started) == 1 else None)

def measure(args, report, until = None, fresh = False):
    """Lets the browser settle, and delivers the Answer for the next seconds of events."""
    settle = args.settle if args.settle != None else 5 if args.url else 0
    if settle:
        skipped = read_trace(seconds = settle, until = until, fresh = fresh, check = False)
        if skipped.interrupted:
            exit(130)
        if until and not until.running and skipped.count():
            void(skipped, "the program ended before the window opened; give a shorter --settle", [])
    finish_first()
    trace, failure = read_whole(seconds = float(args.seconds), until = until, fresh = fresh and not settle)
    deliver(args, trace, (lambda trace: fail(failure)) if failure else report, failure = None if trace else failure)

def void(trace, problem, names):
    """Ends a run that measured nothing, with the verdict on each of the probes."""
    verdicts = {}
    for name in names:
        verdicts.setdefault(catch(trace.verdict, name).value or "not armed", []).append(name)
    reasons = [escape("%s: %s" % (", ".join(group), verdict)) for verdict, group in verdicts.items()]
    fail("\n".join(["the run is void: " + problem] + reasons))

def require(args, tool, trace, result, problem):
    """Ends the run as void if a tool's result is empty. A live run has been warned of its silent probes already."""
    if not result:
        void(trace, problem, [name for name in EVENTS[tool] if recording_of(args) and not events_of(trace, name)])

def warn_of_zeros(args, trace, names):
    """Explains the zeros that read_trace() has not: those of a recording, and of probes that were left out."""
    for name in names:
        if name not in trace.names:
            warn("%s was not recorded, so its zero says nothing" % name, code = "not_recorded")
        elif recording_of(args) and not trace.count(name):
            warn(escape("no events from %s: %s" % (name, trace.verdict(name))), code = "no_events")

def events_of(trace, name):
    """Returns the events of a probe that the trace may lack."""
    return trace.events(name) if name in trace.names else []

def frames_of(trace):
    """Returns the trace cut into compositor frames."""
    if not catch(trace.count, "frame").value:
        void(trace, "there are no frames", ["frame"])
    if len(set([e.tid for e in trace.events("frame")])) > 1:
        warn("more than one compositor was drawing, and their frames are mixed; close the other pages", code = "mixed")
    return trace.frames("frame")
