"""Show what works on this machine, proved with real probes.

Each trial traces probesh itself. The status is 1 if nothing can be traced here.
"""

args = parse_args()
checks = diagnose()

if args.json:
    answer(checks = checks).print(json = True)
else:
    for check in checks:
        mark = "ok" if check.ok else "FAIL" if check.essential else "no"
        print(format(mark, "<5") + format(check.name, "<22") + check.detail)
        if check.remedy:
            print(" " * 5 + "remedy: " + check.remedy)

if [check for check in checks if check.essential and not check.ok]:
    exit(1)
