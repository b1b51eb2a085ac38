package page_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"probesh/internal/testrig"
)

// firefox drives Firefox through WebDriver BiDi.
type firefox struct {
	cmd     *exec.Cmd
	profile string
	socket  *websocket.Conn
	tab     string
	lastID  int
}

// object is a part of a BiDi command.
type object = map[string]any

func startFirefox() (_ driver, err error) {
	f := &firefox{}
	if f.profile, err = os.MkdirTemp("", "firefox"); err != nil {
		return f, err
	}
	address, err := f.launch()
	if err != nil {
		return f, err
	}
	f.socket, _, err = websocket.Dial(context.Background(), address+"/session", nil)
	if err != nil {
		return f, err
	}
	f.socket.SetReadLimit(-1)
	var tab struct{ Context string }
	err = errors.Join(
		f.call("session.new", object{"capabilities": object{}}, nil),
		f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.Context
	events := []string{"log.entryAdded", "browsingContext.userPromptOpened", "network.beforeRequestSent"}
	return f, errors.Join(err, f.call("session.subscribe", object{"events": events, "contexts": []string{f.tab}}, nil))
}

// launch returns the address at which the new browser listens.
func (f *firefox) launch() (string, error) {
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		program = "firefox"
	}
	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", f.profile, "--remote-debugging-port=0")
	cmd.Env = append(os.Environ(), "HOME="+f.profile)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	said, err := cmd.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	f.cmd = cmd
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); found {
			go func() { _, _ = io.Copy(io.Discard, said) }()
			return address, nil
		}
	}
	return "", errors.New("it ended before it listened")
}

func (f *firefox) close() {
	if f.cmd != nil {
		_ = syscall.Kill(-f.cmd.Process.Pid, syscall.SIGKILL)
		_ = f.cmd.Wait()
	}
	_ = os.RemoveAll(f.profile)
}

// call sends a command, and takes the events that come before its reply.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), testrig.Lifetime)
	defer cancel()
	f.lastID++
	err := wsjson.Write(ctx, f.socket, object{"id": f.lastID, "method": method, "params": params})
	for err == nil {
		var got struct {
			Type, Method, Message string
			Result                json.RawMessage
			Params                struct {
				Text    string
				Request struct{ URL string }
			}
		}
		switch err = wsjson.Read(ctx, f.socket, &got); {
		case got.Method == "network.beforeRequestSent":
			watcher.request(got.Params.Request.URL)
		case got.Type == "event":
			watcher.add(got.Method + ": " + got.Params.Text)
		case got.Type == "error":
			return fmt.Errorf("%s: %s", method, got.Message)
		case got.Type == "success" && result != nil:
			return json.Unmarshal(got.Result, result)
		case got.Type == "success":
			return nil
		}
	}
	return err
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) resize(width, height int) error {
	size := object{"width": width, "height": height}
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": size}, nil)
}

func (f *firefox) evaluate(expression string) (json.RawMessage, error) {
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{
		"expression": "Promise.resolve(" + expression + ").then(JSON.stringify)",
		"target":     object{"context": f.tab}, "awaitPromise": true,
	}, &reply)
	if reply.ExceptionDetails != nil {
		err = errors.New(reply.ExceptionDetails.Text)
	}
	return json.RawMessage(reply.Result.Value), err
}

// perform plays the actions of some devices side by side.
func (f *firefox) perform(devices ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": devices}, nil)
}

// stroke is a pointer that goes down at one place, and up at another.
func stroke(id, kind string, from, to point) object {
	move := func(p point) object { return object{"type": "pointerMove", "x": p.x, "y": p.y} }
	return object{"type": "pointer", "id": id, "parameters": object{"pointerType": kind}, "actions": []object{
		move(from), {"type": "pointerDown", "button": 0}, move(to), {"type": "pointerUp", "button": 0},
	}}
}

func (f *firefox) click(at point) error      { return f.drag(at, at) }
func (f *firefox) drag(from, to point) error { return f.perform(stroke("mouse", "mouse", from, to)) }

func (f *firefox) pinch(at point, from, to float64) error {
	apart := func(by float64) point { return point{at.x + by, at.y} }
	return f.perform(stroke("thumb", "touch", at, at), stroke("finger", "touch", apart(from), apart(to)))
}

// webDriverKeys spells keys as WebDriver does.
var webDriverKeys = strings.NewReplacer(
	kb.Backspace, "\ue003", kb.Tab, "\ue004", kb.Enter, "\ue006", kb.Escape, "\ue00c",
	kb.ArrowLeft, "\ue012", kb.ArrowUp, "\ue013", kb.ArrowRight, "\ue014", kb.ArrowDown, "\ue015")

func keyboard(actions ...object) object {
	return object{"type": "key", "id": "keys", "actions": actions}
}

func (f *firefox) press(keys string) error {
	var actions []object
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)})
		actions = append(actions, object{"type": "keyUp", "value": string(key)})
	}
	return f.perform(keyboard(actions...))
}

func (f *firefox) zoomByWheel(at point) error {
	const ctrl = "\ue009"
	turn := object{"type": "scroll", "x": int(at.x), "y": int(at.y), "deltaX": 0, "deltaY": -120}
	return errors.Join(
		f.perform(keyboard(object{"type": "keyDown", "value": ctrl})),
		f.perform(object{"type": "wheel", "id": "wheel", "actions": []object{turn}}),
		f.perform(keyboard(object{"type": "keyUp", "value": ctrl})))
}

func (f *firefox) setTheme(string) error {
	return errors.New("WebDriver cannot change Firefox's theme")
}
