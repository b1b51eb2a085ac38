package bpf

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"probesh/internal/keeper/bpf/recipe"
)

// WakeFD is the descriptor to poll. It wakes when a ring begins to fill up.
func (t *Tracer) WakeFD() int { return t.wake }

// Read returns the next run of data, with the number of its stream. A round is the calls
// with one value of round, which is the time that it began: it gives all that had been recorded
// and counted by the first, and then nothing. The data is good until the next call, and no
// longer than room.
func (t *Tracer) Read(room []byte, round int64) (stream uint16, data []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if round != t.round {
		t.beginRound(round)
	}
	for number, r := range t.rings {
		if data := r.next(room); len(data) > 0 {
			return uint16(number), data, nil
		}
	}
	if len(t.slow) > 0 {
		data, t.slow = t.slow[0], t.slow[1:]
		return recipe.HeldStream, data, nil
	}
	if len(t.losses) > 0 {
		return recipe.LossStream, encodeSome(room, &t.losses), nil
	}
	if len(t.totals) > 0 {
		return recipe.TotalsStream, encodeSome(room, &t.totals), nil
	}
	return 0, nil, t.family.checkComplete()
}

func (t *Tracer) beginRound(round int64) {
	t.round = round
	_, _ = unix.EpollWait(t.wake, make([]unix.EpollEvent, len(t.rings)+1), 0) // which takes the wake-ups
	for _, r := range t.rings {
		r.beginRound()
		if loss := r.takeLoss(); loss.Records > 0 {
			t.losses = append(t.losses, loss)
		}
	}
	for _, h := range t.heldCalls {
		t.slow = h.appendSlow(t.slow, round)
	}
	for _, s := range t.sets {
		t.totals = s.appendTotals(t.totals)
		if skipped := s.takeSkipped(); skipped > 0 {
			t.losses = append(t.losses, recipe.Loss{From: round, To: round, Records: skipped})
		}
	}
}

// encodeSome moves as many items as fit from a queue into room.
func encodeSome[T recipe.Loss | recipe.Total](room []byte, queue *[]T) []byte {
	count := min(len(*queue), len(room)/binary.Size((*queue)[0]))
	size, _ := binary.Encode(room, binary.LittleEndian, (*queue)[:count]) // they fit, and their size is fixed
	*queue = (*queue)[count:]
	return room[:size]
}
