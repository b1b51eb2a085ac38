package render

import "strings"

// Some lists the first few names, and counts the rest: "a, b and 3 more".
// A single name past shown is listed too, since "and 1 more" would be no shorter.
func Some(names []string, shown int) string {
	if len(names)-1 <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " and " + Count(len(names)-shown) + " more"
}
