package theories

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cuq-verifier/cuq/coq"
)

// prelude loads what nearly every generated module needs. It imports nothing, so it changes no name.
const prelude = "From Cuq Require " + commonModules + "."

// sessionLength is how many texts one process checks, which bounds its memory.
const sessionLength = 64

// The files of a session. A pipe's name gets the number of its round, and an ending from Redirect.
const (
	jobFile   = "Job.v"
	startPipe = "start"
	donePipe  = "done"
	piped     = ".out"
)

// session is one run of coqc that loads libraries once, and then checks one text after another. Each
// is checked under Succeed, which undoes all its effects. A text that fails ends the session.
//
// coqc runs a fixed script. It waits for a text by writing to one named pipe, and says that it has
// accepted the text by writing to another. Each round has pipes of its own: a child of this process
// holds copies of its open files until it executes, and so could let coqc through an old pipe too early.
type session struct {
	dir    string
	cancel context.CancelFunc
	left   int
	// ended is closed when coqc has, and err then says why.
	ended chan struct{}
	err   error
}

// startSession returns at once. It has to be ended.
func (l *Library) startSession(ctx context.Context) (*session, error) {
	dir, err := os.MkdirTemp("", "cuq-coq-")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &session{dir: dir, cancel: cancel, left: sessionLength, ended: make(chan struct{})}
	script := []string{prelude}
	for round := sessionLength; round >= 0; round-- { // one is spare, so that coqc still waits after the last text
		pipes := pipesOf(round)
		script = append(script, `Redirect "`+pipes[0]+`" Check I. Succeed Load "./`+jobFile+`". Redirect "`+pipes[1]+`" Check I.`)
		for _, pipe := range pipes {
			if err := syscall.Mkfifo(filepath.Join(dir, pipe+piped), 0o600); err != nil {
				close(s.ended)
				s.end()
				return nil, err
			}
		}
	}
	go func() {
		defer close(s.ended)
		if _, s.err = l.CompileText(ctx, dir, "Session", strings.Join(script, "\n"), l.Binding); s.err == nil {
			s.err = &coq.Rejection{Tool: coq.Compiler, Output: "it ended without checking the file"}
		}
	}()
	return s, nil
}

func pipesOf(round int) [2]string {
	return [2]string{startPipe + strconv.Itoa(round), donePipe + strconv.Itoa(round)}
}

// check has coqc check a text. After an error, which is a [*coq.Rejection] if coqc refuses it, the session is spent.
func (s *session) check(ctx context.Context, text string) error {
	left := s.left
	s.left = 0
	if err := os.WriteFile(filepath.Join(s.dir, jobFile), []byte(text), 0o600); err != nil {
		return err
	}
	for _, pipe := range pipesOf(left) {
		if err := s.await(ctx, pipe); err != nil {
			return err
		}
	}
	s.left = left - 1
	return nil
}

// await returns once coqc has written to a pipe.
func (s *session) await(ctx context.Context, pipe string) error {
	// Since this is a writer too, opening does not block, and reading waits for coqc's first byte.
	file, err := os.OpenFile(filepath.Join(s.dir, pipe+piped), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	written := make(chan error, 1)
	go func() { written <- readAnswer(file) }()
	select {
	case err := <-written:
		return err
	case <-s.ended:
		return s.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readAnswer reads all that `Check I` prints, so that coqc does not write to a closed pipe.
func readAnswer(pipe io.Reader) error {
	var answer []byte
	for buffer := make([]byte, 64); !strings.HasSuffix(string(answer), "True\n"); {
		n, err := pipe.Read(buffer)
		if err != nil {
			return err
		}
		answer = append(answer, buffer[:n]...)
	}
	return nil
}

// spent reports whether the session takes no more texts.
func (s *session) spent() bool { return s.left == 0 }

// end stops coqc, and removes the session's files.
func (s *session) end() {
	s.cancel()
	<-s.ended
	_ = os.RemoveAll(s.dir) // the system clears its temporary folder
}
