package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const kernels = "testdata/kernels"

var three = []string{"flat/saxpy_grid_stride", "block/reduce_sequential", "block/matmul_tiled"}

var rows = []struct {
	work, target string
	measure      func(*bench) string
}{
	{"One kernel of `flat` or `block`: median; 80th percentile", "2; 8 floors", (*bench).oneKernel},
	{"SAXPY, a reduction and a tiled product, in three runs", "12 floors", (*bench).threeRuns},
	{"The same three, as three files in one run", "3.5 floors", (*bench).threeFiles},
	{"The same three in one crate", "4.6 floors", (*bench).threeTogether},
	{"Each file of `flat`, in one run with `--jobs 1`", "1.5 floors", (*bench).manyFiles},
	{"A kernel that stays `unknown`: median", "20 floors", (*bench).unknown},
	{"A run with nothing changed", "0.15 floors", (*bench).unchanged},
	{"Save to diagnostics in `cuq lsp`", "1.3 floors", (*bench).saveToDiagnostics},
	{"200 kernels, against 20", "11 times", (*bench).manyKernels},
	{"80 unrolled loads and stores, against 8", "5 times", func(b *bench) string { return b.compare(unrolled(8), unrolled(80)) }},
	{"500 `else if` arms, against 50", "12 times", func(b *bench) string { return b.compare(chain(50), chain(500)) }},
	{"A block of 1,024 threads, against 32", "2 times", func(b *bench) string { return b.compare(reduction(32, 10), reduction(1024, 10)) }},
	{"2^30 elements, against 2^10", "2 times", func(b *bench) string { return b.compare(reduction(256, 10), reduction(256, 30)) }},
	{"A 100 MB dump, beyond its one kernel alone", "3 floors", (*bench).largeDump},
	{"Peak memory in the rows above: cuq; any program that it runs", "400 MB; 1,500 MB", func(b *bench) string {
		return fmt.Sprintf("%d MB; %d MB", b.peaks[0]>>20, b.peaks[1]>>20)
	}},
	{"The first run, with an empty cache", "180 s", (*bench).firstRun},
}

func sample(name string) string { return filepath.Join(kernels, name+".rs") }

func (b *bench) oneKernel() string {
	var times []time.Duration
	for _, folder := range []string{"flat", "block"} {
		files, _ := filepath.Glob(filepath.Join(kernels, folder, "*.rs")) // the pattern is well formed
		for _, file := range files {
			times = append(times, b.verify(file).wall)
		}
	}
	return b.floors(percentile(times, 50)) + "; " + b.floors(percentile(times, 80)) + " floors"
}

func (b *bench) threeRuns() string {
	var total time.Duration
	for _, name := range three {
		total += b.typical(sample(name))
	}
	return b.floors(total) + " floors"
}

func (b *bench) threeFiles() string {
	return b.floors(median(func() outcome { return b.verify(sample(three[0]), sample(three[1]), sample(three[2])) })) + " floors"
}

func (b *bench) manyFiles() string {
	files, _ := filepath.Glob(filepath.Join(kernels, "flat", "*.rs")) // the pattern is well formed
	return b.floors(b.verify("--jobs=1", files...).wall/time.Duration(len(files))) + " floors"
}

func (b *bench) unknown() string {
	var times []time.Duration
	b.mayStayOpen = true
	defer func() { b.mayStayOpen = false }()
	var files []string
	for line := range strings.Lines(b.read(filepath.Join(kernels, "open.txt"))) {
		files = append(files, filepath.Join(kernels, strings.Fields(line)[0]))
	}
	for _, file := range slices.Compact(files) {
		times = append(times, b.verify(file, "--arch=sm_90").wall)
	}
	return b.floors(percentile(times, 50)) + " floors"
}

func (b *bench) threeTogether() string {
	b.write("gpu.rs", b.read(sample("gpu")))
	text := header + "mod gpu;\n"
	for _, name := range three {
		_, body, _ := strings.Cut(b.read(sample(name)), "mod gpu;")
		text += body
	}
	return b.floors(b.typical(b.write("three.rs", text))) + " floors"
}

func (b *bench) unchanged() string {
	cached := func() outcome { return b.run(b.cuq, "verify", sample(three[2])) }
	cached()
	return fmt.Sprintf("%.2f floors", ratio(median(cached), b.floor))
}

func (b *bench) manyKernels() string {
	few, many := b.verify(b.write("few.rs", crateOf(20))), b.verify(b.write("many.rs", crateOf(200)))
	return fmt.Sprintf("%.1f times, with %.1f cores busy", ratio(many.wall, few.wall), ratio(many.cpu, many.wall))
}

func (b *bench) compare(small, large string) string {
	return fmt.Sprintf("%.1f times", ratio(b.typical(b.write("large.rs", large)), b.typical(b.write("small.rs", small))))
}

func (b *bench) largeDump() string {
	alone := b.typical(b.write("alone.mir", dump(0)))
	return b.floors(b.typical(b.write("large.mir", dump(100<<20)))-alone) + " floors"
}

func (b *bench) firstRun() string {
	b.environment = []string{"CUQ_CACHE=" + filepath.Join(b.dir, "cache")}
	defer func() { b.environment = nil }()
	return fmt.Sprintf("%.0f s", b.verify(sample(three[0])).wall.Seconds())
}
