// Command bench measures a cuq binary in floors, and prints the tables of docs/performance.md.
// A floor is the wall time of coqc on a file that only loads ZArith and Lia.
//
// Usage, from the project's root: bench CUQ [PATTERN], where the pattern selects rows.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: bench CUQ [PATTERN]")
	}
	if err := measure(os.Args[1], append(os.Args[2:], "")[0]); err != nil {
		log.Fatal(err)
	}
}

func measure(binary, pattern string) error {
	selected, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	b := &bench{ctx: context.Background()}
	if b.cuq, err = filepath.Abs(binary); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "cuq-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	b.verify(filepath.Join(kernels, "flat", "vec_add.rs"))
	b.measureFloor()
	fmt.Printf("A floor is %.2f s.\n\n| work | measured | target |\n| --- | --- | --- |\n", b.floor.Seconds())
	for _, r := range rows {
		if selected.MatchString(r.work) && b.err == nil {
			fmt.Printf("| %s | %s | %s |\n", r.work, r.measure(b), r.target)
		}
	}
	if selected.MatchString("stages") && b.err == nil {
		fmt.Print(b.stages())
	}
	return b.err
}
