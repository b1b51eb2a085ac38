package page

import (
	"fmt"

	"probesh/internal/ui/console"
)

// Table is a tool's own answer, with its cells spelled already. The first column names the rows.
type Table struct {
	Title  string     `json:"title"`
	Header []string   `json:"header"`
	Rows   [][]string `json:"rows"`
}

// answersOf makes tables ready to show, and leaves out those without rows.
func answersOf(tables []Table) ([]Table, error) {
	var answers []Table
	for _, table := range tables {
		answer := Table{Title: console.Escape(table.Title), Header: escapeAll(table.Header)}
		for i, row := range table.Rows {
			if len(row) != len(table.Header) {
				return nil, fmt.Errorf("in the table %q, the header has %d cells, and row %d has %d",
					table.Title, len(table.Header), i, len(row))
			}
			answer.Rows = append(answer.Rows, escapeAll(row))
		}
		if len(answer.Rows) > 0 {
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

func escapeAll(texts []string) []string {
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = console.Escape(text)
	}
	return escaped
}
