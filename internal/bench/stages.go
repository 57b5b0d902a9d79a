package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cuq-verifier/cuq/internal/trusted/timing"
	"github.com/cuq-verifier/cuq/theories"
)

var timedSentence = regexp.MustCompile(`(?m)^Chars .* \[(.*)\] ([\d.]+) secs`)

// stages splits the time of each of three kernels, in floors.
func (b *bench) stages() string {
	var table strings.Builder
	table.WriteString("\n| kernel | rustc | parse | lower | search | Coq starting and loading | Coq reading | Coq computing |\n" + strings.Repeat("| --- ", 8) + "|\n")
	library, err := theories.Build(b.ctx, nil)
	if b.err = errors.Join(b.err, err); err != nil {
		return ""
	}
	timings, bundle := filepath.Join(b.dir, "timings.json"), filepath.Join(b.dir, "bundle")
	for _, name := range three {
		b.environment = []string{timing.Setting + "=" + timings}
		b.verify(sample(name), "--out", bundle)
		b.environment = nil
		var spent map[string]time.Duration
		b.err = errors.Join(b.err, json.Unmarshal([]byte(b.read(timings)), &spent))
		files, _ := filepath.Glob(filepath.Join(bundle, "kernels", "*.v")) // the pattern is well formed
		coq := b.run("coqc", append([]string{"-time", "-q", "-noglob", "-Q", library.Dir, library.Name}, files...)...)
		reading, computing := sentences(coq.output)
		fmt.Fprintf(&table, "| `%s` ", filepath.Base(name))
		for _, d := range []time.Duration{spent["rustc"], spent["parse"], spent["lower"], spent["search"], coq.wall - reading - computing, reading, computing} {
			fmt.Fprintf(&table, "| %.2f ", ratio(d, b.floor))
		}
		table.WriteString("|\n")
		b.err = errors.Join(b.err, os.RemoveAll(bundle))
	}
	return table.String()
}

// sentences adds up what `coqc -time` says of definitions, and of the ends of proofs, where they compute.
func sentences(output string) (reading, computing time.Duration) {
	for _, match := range timedSentence.FindAllStringSubmatch(output, -1) {
		seconds, _ := strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
		switch d := time.Duration(seconds * float64(time.Second)); {
		case strings.HasPrefix(match[1], "Definition"):
			reading += d
		case strings.HasPrefix(match[1], "Qed"):
			computing += d
		}
	}
	return reading, computing
}
