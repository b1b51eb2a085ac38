package main

import "fmt"

// watch measures what probesh itself uses to leave out 100,000 fast calls a second.
func (b *bench) watch() error {
	program, err := compile("paced.c")
	if err != nil {
		return err
	}
	const script = `arm(resolve(argv[0], "serve"), ret = True, over = "20ms")
for call in follow(until = launch([argv[0], "14"])): print(call)`
	fmt.Println("\nwatch: 100,000 fast calls a second; CPU of the shell and the keeper, in % of one core")
	for _, t := range []trial{
		{tool: "over= alone", argv: []string{"-c", script, program}},
		{tool: "watch", argv: []string{"watch", program, "serve", "--over", "20ms", "--", program, "14"}},
	} {
		text, err := output(append([]string{"bash", "watch.sh", "cpu", b.probesh}, t.argv...)...)
		if err != nil {
			return err
		}
		b.atMost(t.tool, float64(number(`cpu_ns=(\d+)`, text))/10e9*100, 2)
	}
	return nil
}

// restarts watches a busy Redis for ten minutes, with a restart after each.
func (b *bench) restarts() error {
	text, err := output("bash", "watch.sh", "memory", b.probesh, "60", "10")
	if err != nil {
		return err
	}
	if number(`gaps=(\d+)`, text) < 9 {
		return fmt.Errorf("watch did not follow each restart:\n%s", text)
	}
	first, last := number(`life1_kb=(\d+)`, text), number(`life10_kb=(\d+)`, text)
	fmt.Printf("\nrestarts: the shell and the keeper hold %d MB after a minute of watch\n", first>>10)
	b.atMost("memory after ten, ×", ratio(last, first), 1.1)
	return nil
}
