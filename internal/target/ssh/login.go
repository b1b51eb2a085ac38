package ssh

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed" // for the bootstrap script
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"probesh/internal/binary/elffile"
	"probesh/internal/keeper/wire"
	"probesh/internal/target/link"
)

//go:embed bootstrap.sh
var bootstrap string

const (
	// maxBanner bounds all that the host may print before the agent greets.
	maxBanner = 1 << 20
	// patience bounds each step once the host's shell has answered. Before that,
	// the user may be typing a password.
	patience = 30 * time.Second
)

// Options say whom to reach, and connect the login to the user.
type Options struct {
	Host string
	// Version is this probesh's.
	Version string
	// Stderr takes what ssh and the host say there.
	Stderr io.Writer
	// Progress follows the upload of probesh's file.
	Progress func(done, total int64)
}

// Greeting is what is known of a device once its agent runs.
type Greeting struct {
	Arch    elffile.Arch
	Version string
}

// protocols names the versions of all that the two machines say to each other.
var protocols = fmt.Sprintf("%d.%d", link.Protocol, wire.Protocol)

// Greet is the agent's first act. mark is its second argument.
func Greet(out io.Writer, mark, version string) error {
	_, err := fmt.Fprintf(out, "\n%s agent %s %s\n", mark, protocols, version)
	return err
}

// login is the dialogue with bootstrap.sh.
type login struct {
	Options
	conn *Conn
	// mark begins the script's lines, and tells them from a login script's.
	mark  string
	files map[elffile.Arch]agentFile

	banner  int // bytes so far
	machine string
	unfit   []string // the folders that could not take the file, with the reasons
}

// Dial logs in, and returns once the agent has greeted.
func Dial(ctx context.Context, options Options) (*Conn, error) {
	if err := CheckHost(options.Host); err != nil {
		return nil, err
	}
	restoreTerminal := saveTerminal()
	conn, err := start(options.Host, options.Stderr)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", command(), err)
	}
	keepRunning := context.AfterFunc(ctx, func() { conn.Wait(0) })
	l := &login{Options: options, conn: conn, mark: rand.Text(), files: agentFiles()}
	err = l.run()
	if !keepRunning() {
		conn.Wait(0)
		restoreTerminal()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, l.explain(err, conn.Wait(time.Second))
	}
	return conn, nil
}

// saveTerminal returns a function that undoes what ssh has done to the terminal,
// should it be killed while it asks for a password.
func saveTerminal() (restore func()) {
	state, err := term.GetState(int(os.Stdin.Fd()))
	return func() {
		if err == nil {
			_ = term.Restore(int(os.Stdin.Fd()), state)
		}
	}
}

func (l *login) explain(err error, status int) error {
	_, isPipeError := errors.AsType[*os.PathError](err)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s has not answered for %s; check the link, and try again", l.Host, patience)
	case !isPipeError && !errors.Is(err, io.EOF):
		return err
	case l.machine != "":
		return fmt.Errorf("the connection to %s ended with status %d before probesh had started there; try again",
			l.Host, status)
	case status == 126 || status == 127:
		return fmt.Errorf("cannot reach %s: `%s` or the host's sh cannot be run; install ssh, or correct $%s",
			l.Host, command(), CommandVariable)
	}
	return fmt.Errorf("cannot reach %s: ssh ended with status %d; check that `%s %s sh` gives a shell there",
		l.Host, status, command(), quote(l.Host))
}

// quote makes text one word for a POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (l *login) script() string {
	return fmt.Sprintf("mark=%s sum_amd64=%s sum_arm64=%s version=%s agent_arg=%s\n%s",
		l.mark, l.files[elffile.AMD64].sum, l.files[elffile.ARM64].sum, quote(l.Version), link.AgentArg, bootstrap)
}

func (l *login) run() error {
	if _, err := io.WriteString(l.conn, l.script()); err != nil {
		return err
	}
	for {
		word, rest, err := l.nextLine()
		if err != nil {
			return err
		}
		if word == "agent" {
			return l.greeted(rest)
		}
		if err := l.act(word, rest); err != nil {
			return err
		}
		_ = l.conn.stdout.SetReadDeadline(time.Now().Add(patience))
	}
}

// nextLine returns the first word and the rest of the script's next line.
func (l *login) nextLine() (word, rest string, err error) {
	for l.banner < maxBanner {
		line, err := l.conn.in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", "", err
		}
		l.banner += len(line)
		if said, ours := strings.CutPrefix(string(line), l.mark+" "); ours {
			word, rest, _ = strings.Cut(strings.TrimSuffix(said, "\n"), " ")
			return word, rest, nil
		}
	}
	return "", "", fmt.Errorf("%s printed over %d MB before probesh could start; "+
		"keep its login scripts quiet when they run a command", l.Host, maxBanner>>20)
}

func (l *login) act(word, rest string) error {
	switch word {
	case "machine":
		return l.setMachine(rest)
	case "send":
		return l.upload(l.files[l.conn.Greeting.Arch])
	case "unfit":
		l.unfit = append(l.unfit, rest)
		return nil
	case "lacks":
		return fmt.Errorf("%s has no %s, which probesh needs to copy itself there; install busybox or coreutils",
			l.Host, rest)
	case "no-file":
		return missingFile(l.Host, l.conn.Greeting.Arch, l.Version)
	case "no-room":
		return fmt.Errorf("%s has no folder from which probesh can run; make room in one of these, "+
			"or install this version of probesh there:\n  %s", l.Host, strings.Join(l.unfit, "\n  "))
	}
	return fmt.Errorf("cannot start probesh on %s: %w", l.Host, link.ErrGarbled)
}

func (l *login) setMachine(machine string) error {
	l.machine = machine
	switch {
	case machine == "x86_64":
		l.conn.Greeting.Arch = elffile.AMD64
	case machine == "aarch64":
		l.conn.Greeting.Arch = elffile.ARM64
	case strings.HasSuffix(machine, "\r"):
		return fmt.Errorf("ssh gave the command on %s a terminal, which garbles data; add -T to $%s",
			l.Host, CommandVariable)
	default:
		return fmt.Errorf("%s is a machine of type %q; probesh traces only x86-64 and arm64", l.Host, machine)
	}
	return nil
}

func (l *login) greeted(text string) error {
	theirs, version, _ := strings.Cut(text, " ")
	if theirs != protocols {
		return fmt.Errorf("%s got probesh %s, which cannot work with this one, %s; %s",
			l.Host, version, l.Version, buildAdvice(l.conn.Greeting.Arch))
	}
	l.conn.Greeting.Version = version
	return errors.Join(l.conn.stdout.SetReadDeadline(time.Time{}), l.conn.stdin.SetWriteDeadline(time.Time{}))
}

// upload sends the size of the compressed file on a line, and then its bytes.
func (l *login) upload(file agentFile) error {
	packed, err := file.compressed()
	if err != nil {
		return fmt.Errorf("cannot read probesh's file for %s: %v", l.Host, err) //nolint:errorlint // not the link's
	}
	if _, err := fmt.Fprintln(l.conn, len(packed)); err != nil {
		return err
	}
	for done := 0; done < len(packed); {
		_ = l.conn.stdin.SetWriteDeadline(time.Now().Add(patience))
		n, err := l.conn.Write(packed[done:min(done+32<<10, len(packed))])
		if err != nil {
			return err
		}
		done += n
		l.Progress(int64(done), int64(len(packed)))
	}
	return l.conn.stdin.SetWriteDeadline(time.Time{})
}
