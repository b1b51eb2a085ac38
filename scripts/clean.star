"""Remove what a dead probesh left in the kernel, and list kept sessions.

Running sessions and other tools' probes are never touched.
"""

args = parse_args(flag("kept", "also end the kept session NAME", metavar = "NAME", repeated = True))

found = sessions()
for name in args.kept:
    if name not in [s.kept for s in found]:
        fail("no session is kept as %r; `probesh clean` lists them" % name)

doomed = [s for s in found if s.kept in args.kept or not s.live and not s.kept]
still_kept = [s.kept for s in found if s.kept and s not in doomed]
for s in doomed:
    discard(s.id)

if args.json:
    answer(removed = [s.id for s in doomed], kept = still_kept).print(json = True)
else:
    for s in doomed:
        print("removed %s (probesh_%s)" % ("the kept session " + s.kept if s.kept else "a dead session", s.id))
    for name in still_kept:
        print("kept: %s (end it with `probesh clean --kept %s`)" % (name, name))
    if not doomed:
        print("nothing to remove")
