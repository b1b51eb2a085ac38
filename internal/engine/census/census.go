// Package census keeps track of the machine's threads and of the code that
// their processes map, from side-band records and surveys of /proc. It gives
// events their pid and name, stacks their files, and verdicts their evidence.
package census

import (
	"cmp"
	"iter"
	"time"

	"probesh/internal/kernel/procfs"
	"probesh/internal/kernel/sideband"
)

// Thread is a thread, with the program that it runs.
type Thread struct {
	Comm  string
	Image *Image
}

// Census is the state of the machine at the time of the last record applied.
type Census struct {
	threads map[int32]*Thread
	images  map[int32]*Image // the living, by pid
	// ended has one of each kind of image that has ended, by its signature, so
	// that a million runs of one program take the room of one.
	ended map[uint64]*Image
	// gates are launched processes that have yet to begin their program, with
	// the time from which their next exec is that program's.
	gates map[int32]int64
	// exited threads stay known for a moment: tracepoints fire after the exit.
	exited []exit
	// savedNames is a last resort, for threads that exited unseen.
	savedNames map[int32]string
	// aliases gives the name in /proc of each file that the side band names otherwise.
	aliases map[procfs.FileID]procfs.FileID
	// blindAt is the last time at which records were missed, or 0. tracedBlindAt is the
	// last at which they may have been of traced processes.
	blindAt, tracedBlindAt int64
	// alone says that the children of launched and attached processes are not traced.
	alone bool
	// serial is that of the latest image.
	serial uint32
	// members is by launch; see KeepMembers.
	members map[int32]map[int32]bool
}

type exit struct {
	tid    int32
	thread *Thread
	time   int64
}

// New returns a census that knows nothing yet.
func New() *Census {
	return &Census{
		threads: map[int32]*Thread{}, images: map[int32]*Image{}, ended: map[uint64]*Image{}, gates: map[int32]int64{},
		aliases: map[procfs.FileID]procfs.FileID{},
	}
}

// AddAlias notes what /proc calls a file that later records call otherwise.
func (c *Census) AddAlias(recorded, inProc procfs.FileID) { c.aliases[recorded] = inProc }

// ExpectLaunch notes that a gate will exec a traced program after time now.
func (c *Census) ExpectLaunch(pid int32, now int64) { c.gates[pid] = now }

// IsGate says whether a process is a launch that has not begun its program.
func (c *Census) IsGate(pid int32) bool {
	_, ok := c.gates[pid]
	return ok
}

// Seed adds processes as a survey found them. For each that is traced, launch
// gives its Image.Launch.
func (c *Census) Seed(processes []procfs.Description, savedNames map[int32]string, launch func(pid int32) int32) {
	c.savedNames = savedNames
	for _, process := range processes {
		image := c.image(process.PID, process.Comm)
		image.Launch = cmp.Or(image.Launch, launch(process.PID))
		if c.alone && launch(process.PID) == process.PID {
			image.Launch = process.PID
		}
		if !image.Complete {
			image.Complete = true
			for _, m := range process.Code {
				image.add(Mapping{Mapping: m})
			}
		}
		for _, thread := range process.Threads {
			c.join(image, thread.TID, thread.Comm)
		}
	}
}

// Thread finds a thread. One that nothing told of is taken for a process of its own.
func (c *Census) Thread(tid int32) *Thread {
	if thread, ok := c.threads[tid]; ok {
		return thread
	}
	comm := c.savedNames[tid]
	if tid == 0 {
		comm = "<idle>"
	}
	return &Thread{Comm: comm, Image: &Image{PID: tid, Comm: comm}}
}

// Apply takes the next record, in time order.
func (c *Census) Apply(r *sideband.Record) {
	c.forgetExited(r.Time - int64(time.Second))
	switch r.Kind {
	case sideband.Fork:
		c.fork(r)
	case sideband.Exec:
		c.exec(r)
	case sideband.Rename:
		image := c.image(r.PID, r.Comm)
		c.join(image, r.TID, r.Comm)
		if r.TID == r.PID {
			image.Comm = r.Comm
		}
	case sideband.Introduce:
		if _, known := c.threads[r.TID]; !known {
			c.join(c.image(r.PID, r.Comm), r.TID, r.Comm)
		}
	case sideband.Map:
		c.revive(r.PID)
		if r.Mapping.Executable || !r.Mapping.Shared {
			r.Mapping.File = cmp.Or(c.aliases[r.Mapping.File], r.Mapping.File)
			c.image(r.PID, "").add(Mapping{Mapping: r.Mapping, Time: r.Time})
		}
	case sideband.Exit:
		c.exit(r)
	case sideband.Lost:
		c.blindAt = r.Time
		if c.mayHaveLaunched(r.Time) || len(c.Living().Images) > 0 {
			c.MarkBlind(r.Time)
		}
	}
}

// mayHaveLaunched says whether a gate could have begun its program by a time.
func (c *Census) mayHaveLaunched(by int64) bool {
	for _, since := range c.gates {
		if since < by {
			return true
		}
	}
	return false
}

func (c *Census) fork(r *sideband.Record) {
	parent := c.Thread(r.ParentTID)
	if r.PID != r.TID {
		c.join(c.image(r.PID, parent.Comm), r.TID, parent.Comm)
		return
	}
	c.end(r.PID, r.Time) // an earlier process with this pid, whose exit was missed
	child := c.image(r.PID, parent.Comm)
	child.inherit(parent.Image)
	c.noteMember(child)
	c.join(child, r.TID, parent.Comm)
}

func (c *Census) exec(r *sideband.Record) {
	before := c.image(r.PID, r.Comm)
	launch, leaderLeft := before.Launch, before.LeaderLeft
	since, isGate := c.gates[r.PID]
	launched := isGate && r.Time > since
	if launched {
		delete(c.gates, r.PID)
		launch = r.PID
	}
	for tid := range before.threads { // the thread that called exec has given up its id for the process's
		c.exited = append(c.exited, exit{tid, c.threads[tid], r.Time})
	}
	c.end(r.PID, r.Time)
	image := c.image(r.PID, r.Comm)
	image.Launch, image.Launched, image.LeaderLeft, image.Complete = launch, launched, leaderLeft, true
	c.join(image, r.TID, r.Comm)
}

// revive undoes the end of a process that maps a file after its exit. The kernel reports
// an exit as a setuid or setgid program begins, before it maps the program's code.
func (c *Census) revive(pid int32) {
	thread, justExited := c.threads[pid]
	if !justExited || c.images[pid] != nil {
		return
	}
	image := thread.Image
	if signature := image.signature(); c.ended[signature] == image {
		delete(c.ended, signature)
	}
	image.Ended, c.images[pid] = 0, image
	c.join(image, pid, thread.Comm)
}

func (c *Census) exit(r *sideband.Record) {
	if thread, ok := c.threads[r.TID]; ok {
		c.exited = append(c.exited, exit{r.TID, thread, r.Time})
	}
	if r.TID == r.PID { // even of a process never heard of, it is evidence that it ended
		c.image(r.PID, "")
	}
	if image, ok := c.images[r.PID]; ok {
		delete(image.threads, r.TID)
		if len(image.threads) == 0 {
			c.end(r.PID, r.Time)
			delete(c.gates, r.PID)
		} else if r.TID == r.PID && image.Traced() {
			image.LeaderLeft = cmp.Or(image.LeaderLeft, r.Time)
		}
	}
}

func (c *Census) forgetExited(before int64) {
	for len(c.exited) > 0 && c.exited[0].time < before {
		if gone := c.exited[0]; c.threads[gone.tid] == gone.thread {
			delete(c.threads, gone.tid)
		}
		c.exited = c.exited[1:]
	}
}

func (c *Census) image(pid int32, comm string) *Image {
	image, ok := c.images[pid]
	if !ok {
		c.serial++
		image = &Image{PID: pid, Serial: c.serial, Comm: comm, threads: map[int32]struct{}{}}
		c.images[pid] = image
	}
	return image
}

func (c *Census) join(image *Image, tid int32, comm string) {
	c.threads[tid] = &Thread{Comm: comm, Image: image}
	image.threads[tid] = struct{}{}
}

// maxEnded bounds the memory of a session that outlasts very many programs.
const maxEnded = 20_000

func (c *Census) end(pid int32, now int64) {
	image, ok := c.images[pid]
	if !ok {
		return
	}
	delete(c.images, pid)
	*image = c.asEvidence(image)
	image.Ended = now
	if signature := image.signature(); len(c.ended) < maxEnded || c.ended[signature] != nil {
		c.ended[signature] = image
	} else {
		c.blindAt, c.tracedBlindAt = now, now
	}
}

// Distinguish keeps a living process from being merged with its like when it
// ends, since there is evidence that is filed under its pid.
func (c *Census) Distinguish(pid int32) {
	if image, ok := c.images[pid]; ok {
		image.distinct = true
	}
}

// Forget drops the evidence of processes that had ended by a time.
func (c *Census) Forget(before int64) {
	for signature, image := range c.ended {
		if image.Ended <= before {
			delete(c.ended, signature)
		}
	}
	if c.blindAt <= before {
		c.blindAt = 0
	}
	if c.tracedBlindAt <= before {
		c.tracedBlindAt = 0
	}
}

// MarkBlind notes that records were missed at a time. A launch's exec may have
// been among them, so no process is taken for a gate any longer.
func (c *Census) MarkBlind(at int64) {
	c.blindAt, c.tracedBlindAt = at, at
	for pid := range c.gates {
		delete(c.threads, pid)
		c.image(pid, "").Launch = pid
	}
	clear(c.gates)
}

// Traced yields the living traced processes.
func (c *Census) Traced() iter.Seq[*Image] {
	return func(yield func(*Image) bool) {
		for _, image := range c.images {
			if image.Traced() && !yield(image) {
				return
			}
		}
	}
}

// Snapshot is what is known of processes, living or ended since the last Forget.
type Snapshot struct {
	Images []Image
	// Blind says that records were missed, so absence proves nothing. TracedBlind says
	// that this goes for the traced processes too.
	Blind, TracedBlind bool
}

// Living is a Snapshot of only the living traced processes.
func (c *Census) Living() Snapshot {
	var s Snapshot
	for image := range c.Traced() {
		if !c.LeavesOut(image) {
			s.Images = append(s.Images, *image)
		}
	}
	sortImages(s.Images)
	return s
}

// Snapshot returns a copy that later records do not change.
func (c *Census) Snapshot() Snapshot {
	s := Snapshot{Blind: c.blindAt != 0, TracedBlind: c.tracedBlindAt != 0}
	s.Images = make([]Image, 0, len(c.images)+len(c.ended))
	for _, image := range c.images {
		s.Images = append(s.Images, c.asEvidence(image))
	}
	for _, image := range c.ended {
		s.Images = append(s.Images, *image)
	}
	sortImages(s.Images)
	return s
}
