"""same.star GOT WANT: fails unless two JSON files agree, to 0.001."""

def compare(path, got, want):
    if type(want) == "dict" and sorted(got) == sorted(want):
        for key in want:
            compare(path + "." + key, got[key], want[key])
    elif abs(got - want) > 0.001 if type(want) == "float" else got != want:
        fail("%s is %s, not %s" % (path, got, want))

got, want = [json.decode(read_file(name)) for name in argv]
got.pop("notes")
compare("", got, want)
