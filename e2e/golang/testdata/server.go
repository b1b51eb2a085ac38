// Command server asks itself for pages over HTTP. Each path plants one kind of wait in serve.
// With -trace, the runtime records the same run. With -parks, two goroutines park so many
// times a second meanwhile.
package main

import (
	"bytes"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const planted = 20 * time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// awaitParked returns once a goroutine waits in serve, for a reason as the runtime spells it.
func awaitParked(reason string) {
	for dump := make([]byte, 1<<18); ; time.Sleep(time.Millisecond) {
		for _, stack := range bytes.Split(dump[:runtime.Stack(dump, true)], []byte("\n\n")) {
			if bytes.Contains(stack, []byte("["+reason)) && bytes.Contains(stack, []byte("main.serve(")) {
				return
			}
		}
	}
}

func holdLock(lock *sync.Mutex) {
	awaitParked("sync.Mutex.Lock")
	time.Sleep(planted) // holding
	lock.Unlock()
}

func produce(results chan<- int) {
	awaitParked("chan receive")
	time.Sleep(planted) // producing
	results <- 1
}

func answer(peer net.Listener) {
	connection := must(peer.Accept())
	awaitParked("IO wait")
	time.Sleep(planted)
	connection.Close()
}

// stopWorld has the runtime write out its heap, for which it stops every other goroutine.
func stopWorld(done *atomic.Bool) {
	nowhere := must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	debug.WriteHeapDump(nowhere.Fd()) // stopping
	nowhere.Close()
	done.Store(true)
}

//go:noinline
func serve(path string) {
	switch path {
	case "/lock":
		var lock sync.Mutex
		lock.Lock()
		go holdLock(&lock)
		lock.Lock() // locking
	case "/channel":
		results := make(chan int)
		go produce(results)
		<-results // receiving
	case "/socket":
		peer := must(net.Listen("tcp", "127.0.0.1:0"))
		connection := must(net.Dial("tcp", peer.Addr().String()))
		go answer(peer)
		connection.Read(make([]byte, 1)) // reading
		connection.Close()
		peer.Close()
	case "/sleep":
		time.Sleep(planted) // sleeping
	case "/syscall":
		for left := syscall.NsecToTimespec(int64(planted)); syscall.Nanosleep(&left, &left) != nil; {
		}
	case "/collect":
		runtime.GC() // collecting
	case "/stopped":
		var done atomic.Bool
		go stopWorld(&done)
		for !done.Load() {
		}
	}
}

// rally has two goroutines wake each other, and compute in between.
func rally(parksPerSecond int) {
	ball := make(chan int)
	play := func() {
		for range ball {
			for start := time.Now(); time.Since(start) < time.Second/time.Duration(parksPerSecond); {
			}
			ball <- 0
		}
	}
	go play()
	go play()
	ball <- 0
}

func main() {
	traceTo := flag.String("trace", "", "the file for the runtime's trace")
	parks := flag.Int("parks", 0, "how often to park in a second")
	rounds := flag.Int("rounds", 1, "how often to ask for each path")
	flag.Parse()
	debug.SetGCPercent(-1)
	if *traceTo != "" {
		must(0, trace.Start(must(os.Create(*traceTo))))
		defer trace.Stop()
	}
	if *parks > 0 {
		rally(*parks)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		trace.WithRegion(r.Context(), r.URL.Path, func() { serve(r.URL.Path) })
	}))
	for round := 0; round < *rounds; round++ {
		for _, path := range flag.Args() {
			if path == "/stopped" { // the runtime's tracing stops goroutines too
				trace.Stop()
			}
			response := must(http.Get("http://" + listener.Addr().String() + path))
			must(io.Copy(io.Discard, response.Body))
			response.Body.Close()
		}
	}
}
