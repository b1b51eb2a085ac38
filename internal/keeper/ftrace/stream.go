package ftrace

import (
	"errors"
	"fmt"

	"probesh/internal/keeper/wire"
	"probesh/internal/kernel/ring"
	"probesh/internal/kernel/tracefs"
)

// stream is one CPU's buffer of one ftrace instance, as a drain.Feed.
type stream struct {
	buffer   *tracefs.Buffer
	audience wire.Audience
	layout   ring.Layout
	lost     uint64 // the losses already reported
	offline  bool
}

func newStream(buffer *tracefs.Buffer, audience wire.Audience, layout ring.Layout, reported []wire.Loss) *stream {
	s := &stream{buffer: buffer, audience: audience, layout: layout}
	for _, loss := range reported {
		if loss.Audience == audience && int(loss.CPU) == buffer.CPU {
			s.lost = loss.Records
			s.noteCleared()
		}
	}
	return s
}

// noteCleared allows for the kernel having emptied the buffer, and its count of losses.
func (s *stream) noteCleared() {
	total, _ := s.buffer.Lost()
	s.lost = min(s.lost, total)
}

func (s *stream) FDs() []int {
	if s.offline {
		return nil
	}
	return []int{s.buffer.FD()}
}

func (s *stream) Read(room []byte, until int64) (pages wire.Pages, more bool, err error) {
	size, lossy := 0, false
	more = true
	for more && size+s.layout.PageSize <= len(room) {
		page := room[size:][:s.layout.PageSize]
		found, err := s.buffer.ReadPage(page)
		s.offline = errors.Is(err, tracefs.ErrOffline)
		if err != nil && !s.offline {
			return pages, false, err
		}
		more = found && s.layout.Time(page) <= until
		if found {
			size += len(page)
			lossy = lossy || s.layout.FollowsLoss(page)
		}
	}
	pages = wire.Pages{Source: wire.Ftrace, Audience: s.audience, Stream: uint16(s.buffer.CPU), Data: room[:size]}
	if lossy {
		total, err := s.buffer.Lost()
		if err != nil {
			return pages, false, fmt.Errorf("cannot count lost events: %w", err)
		}
		pages.Lost, s.lost = total-min(total, s.lost), total
	}
	return pages, more, nil
}
