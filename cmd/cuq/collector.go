package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// smallHeap is the size up to which garbage may pile up, since the searches make much of it.
const smallHeap = 350 << 20

// tuneCollector collects seldom while the heap is small, and once it has doubled when it is large.
func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		followHeap(struct{}{})
	}
}

// followHeap runs again after each collection. Under a fixed limit, a large kernel would keep the collector running.
func followHeap(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(smallHeap, 2*int64(live[0].Value.Uint64())))
	runtime.AddCleanup(new(*int), followHeap, struct{}{})
}
