package remote

import (
	"sync"
	"time"
)

// recent holds the answers that the device has just given about its files. A
// script that resolves ten functions of a library asks the same things ten times.
//
// An answer is reused for as long as a few round trips would take, since a file
// can change unseen in about that time anyway. The keeper checks each file again
// before it is probed.
type recent[A any] struct {
	mu      sync.Mutex
	answers map[string]datedAnswer[A]
}

type datedAnswer[A any] struct {
	value   A
	expires time.Time
	// activity is the Device's count when the question was asked.
	activity uint64
}

const (
	reuseRoundTrips = 10
	longestReuse    = time.Second
	mostAnswers     = 256
)

// get returns the answer for key, from ask unless there is a fresh one. No answer
// outlives any news of a program, which may have changed the file.
func (r *recent[A]) get(d *Device, key string, ask func() (A, error)) (A, error) {
	activity, asked := d.activity.Load(), time.Now()
	r.mu.Lock()
	known, found := r.answers[key]
	r.mu.Unlock()
	if found && known.activity == activity && asked.Before(known.expires) {
		return known.value, nil
	}
	value, err := ask()
	if err != nil {
		return value, err
	}
	lifetime := min(reuseRoundTrips*time.Since(asked), longestReuse)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil || len(r.answers) >= mostAnswers {
		r.answers = map[string]datedAnswer[A]{}
	}
	r.answers[key] = datedAnswer[A]{value, time.Now().Add(lifetime), activity}
	return value, nil
}
