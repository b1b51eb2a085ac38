# Counts a page's animation frames. The careless way forgets the old browser.
way, url = argv

if way == "careful":
    print("stopped:", stop_scope("app-*Epiphany-*.scope"))
    run(["rm", "-f", ".local/share/epiphany/session_state.xml"])  # or its tabs come back

# Debian's WebKit is stripped, but exports what runs each animation callback.
overloads = functions("libjavascriptcoregtk-4.1", "JSC::profiledCall*")
[callback] = [f for f in overloads if "NakedPtr" in f.params[-1].type]
arm(callback, name = "frame", control = True)

launch(["epiphany", url], scope = "app-gnome-org.gnome.Epiphany", stdout = "/dev/null", stderr = "/dev/null")
page = run(["timeout", "60", "sh", "-c", 'until [ -s "$0" ]; do sleep 0.1; done; cat "$0"', way])
print("probe: %d calls" % read_trace().count("frame"))
print("page: %s frames" % page.stdout)
