package drain

import (
	"io"
	"testing"
	"time"

	"probesh/internal/keeper/wire"
	"probesh/internal/testrig"
)

// onceFeed has one run of data, and no descriptor that would wake the drainer.
type onceFeed struct{ data string }

func (*onceFeed) FDs() []int { return nil }

func (f *onceFeed) Read([]byte, int64) (wire.Pages, bool, error) {
	pages := wire.Pages{Source: "test", Data: []byte(f.data)}
	f.data = ""
	return pages, false, nil
}

func TestWithAPaceDataComesUnaskedAndAWatermarkAfterIt(t *testing.T) {
	in, out := io.Pipe()
	d, err := New(NewOutlet(out), false)
	testrig.Must(t, err)
	defer d.Close()
	defer in.Close()
	d.Add(&onceFeed{"few"})
	d.SetPace(time.Millisecond)
	allocate := func(_ wire.Kind, size int) []byte { return make([]byte, size) }
	_, body, err := wire.Read(in, allocate)
	testrig.Must(t, err)
	pages, _ := wire.ParsePages(body)
	if next, _, err := wire.Read(in, allocate); string(pages.Data) != "few" || next != wire.KindWatermark {
		t.Errorf("got %+v, and then a frame of kind %d, %v", pages, next, err)
	}
}
