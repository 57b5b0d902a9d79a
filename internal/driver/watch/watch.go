// Package watch repeats a run whenever a file that it depends on changes. Start with [Loop].
package watch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pause is the silence that ends a burst of writes.
const pause = 50 * time.Millisecond

// Run is the work to repeat. It tells reads of the files that it depends on, from any goroutine, and
// reports whether it could not read its input, so that there may be more of them.
type Run func(ctx context.Context, reads func(files []string)) (incomplete bool)

// Loop does run at once and after each edit, until ctx ends. An edit cancels the run in progress.
// The paths are as for `cuq verify`. No change in or below an output counts as an edit.
func Loop(ctx context.Context, paths, outputs []string, run Run) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch files: %w", err)
	}
	defer watcher.Close()
	l := &loop{
		watcher: watcher, due: time.NewTimer(0), learnt: make(chan []string), cancel: func() {}, pending: true,
		touched: map[string]bool{}, digests: map[string][sha256.Size]byte{},
	}
	if l.scope, err = newScope(paths, outputs); err != nil {
		return err
	}
	defer l.stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-l.due.C:
			if !l.isEcho() {
				err = l.start(ctx, run)
			}
		case files := <-l.learnt:
			err = l.learn(files)
		case l.scope.incomplete = <-l.ended:
			l.ended = nil
		case event := <-watcher.Events:
			err = l.notice(event)
		case err = <-watcher.Errors:
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				err = nil
				l.restart()
			}
		}
	}
	return err
}

type loop struct {
	watcher *fsnotify.Watcher
	scope   *scope
	due     *time.Timer
	learnt  chan []string
	// ended is nil between runs.
	ended   chan bool
	cancel  context.CancelFunc
	started time.Time
	// touched holds the files of the present burst, and digests are of those of earlier ones.
	touched map[string]bool
	digests map[string][sha256.Size]byte
	// echoes counts the bursts in a row that came during a run and changed nothing.
	echoes int
	// pending is set if a run is due, whatever the burst has changed.
	pending bool
}

func (l *loop) start(ctx context.Context, run Run) error {
	l.stop()
	if err := l.scope.eachFolder(l.watch); err != nil {
		return err
	}
	ctx, l.cancel = context.WithCancel(ctx)
	ended := make(chan bool, 1)
	l.ended, l.started, l.pending = ended, time.Now(), false
	go func() {
		ended <- run(ctx, func(files []string) {
			select {
			case l.learnt <- files:
			case <-ctx.Done():
			}
		})
	}()
	return nil
}

func (l *loop) stop() {
	if l.cancel(); l.ended != nil {
		<-l.ended
		l.ended = nil
	}
}

func (l *loop) restart() {
	l.pending = true
	l.due.Reset(pause)
}

func (l *loop) watch(folder string) error {
	// A folder may have gone since it was listed, and no run can read a forbidden one either.
	if err := l.watcher.Add(folder); err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("cannot watch %s: %w", folder, err)
	}
	return nil
}

// learn watches more files. One may have been edited since the run read it.
func (l *loop) learn(files []string) error {
	added := l.scope.add(files...)
	if len(added) == 0 {
		return nil
	}
	err := l.scope.eachFolder(l.watch)
	for _, file := range added {
		if info, err := os.Stat(file); err == nil && info.ModTime().After(l.started) && info.ModTime().Before(time.Now()) {
			l.restart()
		}
	}
	return err
}

func (l *loop) notice(event fsnotify.Event) error {
	if event.Op == fsnotify.Chmod {
		return nil
	}
	changed := []string{event.Name}
	if event.Has(fsnotify.Create) && l.scope.enters(event.Name) {
		files, err := l.scope.walk(event.Name, l.watch)
		if err != nil {
			return err
		}
		changed = append(changed, files...)
	}
	for _, file := range changed {
		if l.scope.matters(file) {
			l.touched[file], l.pending = true, l.pending || l.ended == nil
			l.due.Reset(pause)
		}
	}
	return nil
}

// isEcho reports whether the writes seem to come from the run itself, as those of a build script which
// generates the same source each time. The first may be an editor's, which the run saw half done.
func (l *loop) isEcho() bool {
	l.echoes++
	for file := range l.touched {
		var digest [sha256.Size]byte
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			text, _ := os.ReadFile(file) // the run reports what cannot be read
			digest = sha256.Sum256(text)
		}
		if before, seen := l.digests[file]; !seen || before != digest {
			l.digests[file], l.echoes = digest, 0
		}
	}
	if clear(l.touched); l.pending {
		l.echoes = 0
	}
	return l.echoes > 1
}
