// Package timing adds up the wall time of cuq's stages, for `make bench`.
package timing

import (
	"encoding/json"
	"os"
	"sync"
	"time"
)

// Setting is the environment variable that names the file for [Save].
const Setting = "CUQ_TIMINGS"

var (
	mutex sync.Mutex
	spent = map[string]time.Duration{}
)

// Start begins a stretch of a stage, and returns the function that ends it. Stretches may overlap.
func Start(stage string) (stop func()) {
	start := time.Now()
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		spent[stage] += time.Since(start)
	}
}

// Save writes each stage's nanoseconds as JSON, if a file is named for them.
func Save() error {
	file := os.Getenv(Setting)
	if file == "" {
		return nil
	}
	mutex.Lock()
	defer mutex.Unlock()
	text, err := json.Marshal(spent)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}
