"""From the words of a tool's command line to Symbols."""

def file_of(args):
    """Returns the file to look in: with --pid, the one that the process has."""
    pid = getattr(args, "pid", None)
    return args.file if pid == None else locate(args.file, pid = pid) or args.file

def find(args, name):
    """Returns the Symbol of one function, of a marker's provider:name, or of a pair START..END."""
    return resolve(file_of(args), name, debug = args.debug, inlined = args.inlined)

def no_match(args, pattern):
    """Fails for a glob. resolve() knows why a name is missing: a typing slip, an import, a stripped file."""
    name = max(re.split(r"[*?]", pattern), key = len) or "main"
    why = catch(resolve, file_of(args), name, debug = args.debug).error
    fail("no function in %s matches %s" % (args.file, pattern) + ("\n" + why if why else ""))

def find_all(args, patterns):
    """Returns the Symbols that some names or globs match, each once."""
    file, symbols = file_of(args), set()
    for pattern in patterns:
        if ".." in pattern and "..." not in pattern and "*" not in pattern:
            symbols.add(find(args, pattern))
            continue
        matches = ":" in pattern and catch(markers, file, pattern).value
        matches = matches or functions(file, pattern, debug = args.debug, check = False)
        if not matches and "*" in pattern and catch(find, args, pattern).error:
            no_match(args, pattern)

        # With no match, resolve() gives the nearest names, or finds inlined copies.
        matches = matches or [find(args, pattern)]
        symbols.update([find(args, s.spelling) for s in matches] if args.inlined else matches)
    return list(symbols)

def find_timed(args, names):
    """Returns the Symbols that are named, by name, and a list of the others that globs find.

    One that is named must be timed. Of the others, some may not allow it.
    """
    globs = [name for name in names if "*" in name and catch(find, args, name).error]
    named = {name: find(args, name) for name in names if name not in globs}
    return named, list(set(find_all(args, globs)) - set(named.values()))

def timed_names(trace):
    """Lists the probes of a trace that recorded returns."""
    return [probe.name for probe in trace.probes if probe.ret] or fail(
        "the recording has no timed calls; make one with `probesh latency FILE FUNCTION --save RECORDING`",
    )

def one_timed(trace, name):
    """Returns the name of the timed function that is meant: the one that is given, or else the trace's only one."""
    timed = [probe.name for probe in trace.probes if probe.ret and not probe.call_site]
    if name in timed or name == None and len(timed) == 1:
        return name or timed[0]
    usage_error("name one of the recording's timed functions: " + (", ".join(timed) or "it has none"))

def chosen(names, patterns):
    """Returns those of a recording's probes that some names or globs match, or all if none are given."""
    found = set()
    for pattern in patterns:
        glob = "^%s$" % ".*".join([r"\Q%s\E" % part for part in pattern.split("*")])
        matches = [name for name in names if re.search(glob, name)]
        found.update(matches or fail("no probe of the recording matches %s; `probesh report` lists them" % pattern))
    return list(found) or names
