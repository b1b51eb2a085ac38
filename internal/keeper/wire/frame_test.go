package wire

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
)

func allocate(_ Kind, size int) []byte { return make([]byte, size) }

func TestFramesReadBackAsWritten(t *testing.T) {
	var stream bytes.Buffer
	w := NewWriter(&stream)
	want := Pages{Source: Ftrace, Audience: Everyone, Stream: 513, Lost: 1 << 40, Data: bytes.Repeat([]byte{7}, MaxPages)}
	if err := errors.Join(w.Write(KindCredit, nil), w.WritePages(want)); err != nil {
		t.Fatal(err)
	}
	if kind, body, err := Read(&stream, allocate); kind != KindCredit || len(body) != 0 || err != nil {
		t.Fatalf("the first frame is %v, %q, %v", kind, body, err)
	}
	_, body, err := Read(&stream, allocate)
	got, parseErr := ParsePages(body)
	if err != nil || parseErr != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("the pages came back different: %v, %v", err, parseErr)
	}
	if _, _, err := Read(&stream, allocate); !errors.Is(err, io.EOF) {
		t.Errorf("the end is %v", err)
	}
}

func TestWhatIsNoFrameTakesNoMemory(t *testing.T) {
	for _, stream := range []string{
		"Welcome to postmarketOS\n",
		"\x00\x00\x00\x00\x00",
		"\x00\x00\x10\x00" + string(rune(KindPages)),
		"\x00\x00\x00\x08" + string(rune(KindReply)),
	} {
		_, _, err := Read(strings.NewReader(stream), func(_ Kind, size int) []byte {
			t.Fatalf("%q asked for %d bytes", stream, size)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "where a frame should begin") {
			t.Errorf("%q gives %v", stream, err)
		}
	}
}

func TestKeptNamesAreSafeInPathsAndDefinitions(t *testing.T) {
	for name, valid := range map[string]bool{
		"wkphase": true, "a-b_c.1": true, "": false, "..": false, "a/b": false, "a b": false,
		strings.Repeat("x", 41): false,
	} {
		if err := CheckKeptName(name); (err == nil) != valid {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("\x19\x00\x00\x00\x03\x01\x02\x00\x05\x00\x00\x00\x00\x00\x00\x00a-longer-namex"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		_, body, err := Read(bytes.NewReader(stream), func(_ Kind, size int) []byte {
			return make([]byte, min(size, len(stream)+1))
		})
		pages, parseErr := ParsePages(body)
		if err != nil || parseErr != nil {
			return
		}
		var again bytes.Buffer
		if NewWriter(&again).WritePages(pages) != nil || !bytes.Equal(again.Bytes()[headerSize:], body) {
			t.Errorf("%q is written back as %q", body, again.Bytes())
		}
	})
}
