package page

import (
	"fmt"
	"strings"

	"probesh/internal/ui/console"
)

// Node is a function in the answer of `tree`, with the calls that it makes. Times are in nanoseconds.
type Node struct {
	Name     string  `json:"name"`
	Source   string  `json:"source"`
	Offset   uint64  `json:"offset"`
	Calls    int     `json:"calls"`
	Total    float64 `json:"total_ns"`
	Self     float64 `json:"self_ns"`
	Probes   float64 `json:"probes_ns"` // how much of Total is the probes' own
	Children []Node  `json:"children"`
}

// place tells two calls of one function apart: by their lines, or else by their offsets.
func (n *Node) place() string {
	if n.Source == "" && n.Offset != 0 {
		return fmt.Sprintf("%#x", n.Offset)
	}
	return console.Escape(n.Source)
}

// treeRow is a Node in the table. Its shares are of the root's total.
type treeRow struct {
	Name                name
	Source              string
	Calls               int
	Total, Self, Probes duration
	Share, SelfShare    float64
	// Guides name the lines to its left, one for each level: see style.css.
	Guides []string
}

// ShortSource is Source without its folder.
func (r treeRow) ShortSource() string { return r.Source[strings.LastIndexByte(r.Source, '/')+1:] }

func treeRows(root *Node) []treeRow {
	if root == nil {
		return nil
	}
	var rows []treeRow
	var add func(n *Node, guides, inherited []string)
	add = func(n *Node, guides, inherited []string) {
		rows = append(rows, treeRow{
			Name: newName(n.Name), Source: n.place(), Calls: n.Calls, Guides: guides,
			Total: duration(n.Total), Self: duration(n.Self), Probes: duration(n.Probes),
			Share: shareOf(n.Total, root.Total), SelfShare: shareOf(max(n.Self, 0), root.Total),
		})
		inherited = inherited[:len(inherited):len(inherited)] // so that each append copies
		for i := range n.Children {
			own, below := "fork", "line"
			if i == len(n.Children)-1 {
				own, below = "last", "none"
			}
			add(&n.Children[i], append(inherited, own), append(inherited, below))
		}
	}
	add(root, nil, nil)
	return rows
}
