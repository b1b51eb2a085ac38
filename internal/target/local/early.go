package local

import (
	"os"
	"sync"
	"sync/atomic"

	"probesh/internal/keeper/client"
)

// EarlyKeeper is a keeper that starts while a script is still finding its functions.
// The zero value has none.
type EarlyKeeper struct {
	// await waits for the start. It is nil before Start, and once the keeper is taken.
	await atomic.Pointer[func() (client.Conn, error)]
}

// Start starts the keeper in the background, if this process is root. Otherwise that
// would run sudo for a script that may turn out not to need it.
func (e *EarlyKeeper) Start() {
	if os.Geteuid() != 0 {
		return
	}
	start := sync.OnceValues(spawnAsRoot)
	e.await.Store(&start)
	go func() { _, _ = start() }()
}

// take returns the keeper, or nil if there is none. A failure is left for the next start to report.
func (e *EarlyKeeper) take() client.Conn {
	if e == nil {
		return nil
	}
	await := e.await.Swap(nil)
	if await == nil {
		return nil
	}
	conn, _ := (*await)()
	return conn
}

// Close ends the keeper if it was never needed.
func (e *EarlyKeeper) Close() {
	if conn := e.take(); conn != nil {
		_ = conn.Close()
		_ = conn.Wait() // it has made nothing that it could fail to remove
	}
}
