package verify

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cuq-verifier/cuq/internal/driver/survey"
	"github.com/cuq-verifier/cuq/internal/trusted/host"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
)

// hosts is the host code of one input's workspace.
type hosts struct {
	kernels  []lower.Entry
	programs []*program
	// unread says of each package that cannot be read why that is.
	unread []unreadHost
	// unbuilt has the launches of the other packages that only their text shows.
	unbuilt []unbuiltLaunch
}

type unreadHost struct {
	name, why string
	// isFinal is set unless it may build another time.
	isFinal bool
}

// program is a host crate with the visits of its sites, without and with the unrolling of loops.
type program struct {
	*host.Program
	sources  *sources
	rolled   []host.Visit
	unrolled func() []host.Visit
}

// readHosts returns nil if the run does not judge launches.
func readHosts(ctx context.Context, listings []*survey.Listing, options Options) *hosts {
	h := &hosts{}
	var crates []*rustc.Crate
	for _, listing := range listings {
		crates = append(crates, listing.Crate)
		for _, k := range listing.Kernels {
			h.kernels = append(h.kernels, k.Entry)
		}
	}
	if !options.proves || !options.wants(judge.Launch) || len(h.kernels) == 0 {
		return nil
	}
	var written []survey.Launch
	for _, found := range rustc.Hosts(ctx, crates) {
		err := found.Err
		for _, crate := range found.Crates {
			if err != nil {
				break
			}
			var p *program
			if p, err = guard(ctx, func(ctx context.Context) (*program, error) { return h.read(ctx, crate) }); err == nil {
				h.programs = append(h.programs, p)
			}
		}
		if err != nil {
			why, _, _ := strings.Cut(err.Error(), "\n")
			h.unread = append(h.unread, unreadHost{found.Package, why, errors.Is(err, rustc.ErrNeedsBackend)})
		} else {
			written = append(written, survey.Launches(found.Dir, h.generated())...)
		}
	}
	h.keepUnbuilt(ctx, written)
	return h
}

// generated has the paths of the kernels for which cuda-oxide generates launchers.
func (h *hosts) generated() (paths []string) {
	for _, k := range h.kernels {
		if k.Crate.Dialect == rustc.CUDAOxide {
			paths = append(paths, k.Name)
		}
	}
	return paths
}

// unbuiltLaunch is in a test, in an example or under a `cfg` that is off.
type unbuiltLaunch struct {
	at      kernel.Span
	kernels []lower.Entry
}

// keepUnbuilt drops the launches that are sites. One whose file names no kernel may be of any.
func (h *hosts) keepUnbuilt(ctx context.Context, written []survey.Launch) {
	type line struct {
		file   string
		number int
	}
	isSite := map[line]bool{}
	for _, p := range h.programs {
		for _, at := range p.Sites {
			span := p.spanOf(at)
			for number := span.Line; number <= max(span.Line, span.EndLine); number++ {
				isSite[line{p.sources.path(span), number}] = true
			}
		}
	}
	for _, l := range lists.Filter(written, func(l survey.Launch) bool { return !isSite[line{l.File, l.Line}] }) {
		named := lists.Filter(h.kernels, func(k lower.Entry) bool {
			return slices.Contains(l.Names, symbolOf(ctx, k)) || slices.Contains(l.Names, survey.BareName(k.Name))
		})
		if len(named) == 0 {
			named = h.kernels
		}
		h.unbuilt = append(h.unbuilt, unbuiltLaunch{kernel.Span{File: l.File, Line: l.Line}, named})
	}
}

func (h *hosts) read(ctx context.Context, crate *rustc.Crate) (*program, error) {
	defer timing.Start("host")()
	p, err := host.Read(ctx, crate, h.generated())
	if err != nil {
		return nil, err
	}
	rolled, err := p.Follow(ctx, false)
	unrolled := sync.OnceValue(func() []host.Visit {
		if !p.HasLoops {
			return rolled
		}
		visits, err := guard(ctx, func(ctx context.Context) ([]host.Visit, error) { return p.Follow(ctx, true) })
		if err != nil {
			return rolled
		}
		return visits
	})
	return &program{p, newSources(crate), rolled, unrolled}, err
}

// crates lists those that hold no kernels.
func (h *hosts) crates() (all []*rustc.Crate) {
	if h != nil {
		for _, p := range h.programs {
			if p.Crate.Project != nil {
				all = append(all, p.Crate)
			}
		}
	}
	return all
}

// launchMacro matches a line on which one of the libraries' macros is called, up to its name.
var launchMacro = regexp.MustCompile(`^([^/]*?)\b(?:cuda_)?launch!`)

// spanOf finds a macro's call in the source, since MIR has only the place of its definition.
func (p *program) spanOf(at *host.Site) kernel.Span {
	span, left := at.Span, at.Expansion
	for i, line := range p.sources.lines(span) {
		if match := launchMacro.FindStringSubmatch(line); match != nil && left > 0 && i+1 >= at.Span.Line {
			if left--; left == 0 {
				span = kernel.Span{File: span.File, Line: i + 1, Column: utf8.RuneCountInString(match[1]) + 1}
			}
		}
	}
	span.Line = max(span.Line, 1) // a site without a place still gets a verdict
	return span
}

// symbolOf is a kernel's name in PTX.
func symbolOf(ctx context.Context, k lower.Entry) string {
	if symbol, err := k.Crate.Symbol(ctx, k.Function); err == nil && symbol != "" {
		return symbol
	}
	return k.Name[strings.LastIndex(k.Name, ":")+1:]
}

// launched lists the kernels that a visit may launch. It is sure if that is one, by its name.
func (h *hosts) launched(ctx context.Context, crate *rustc.Crate, v host.Visit) (all []lower.Entry, isSure bool) {
	if v.Kernel == "" {
		return h.kernels, false
	} else if !v.IsTyped {
		all = lists.Filter(h.kernels, func(k lower.Entry) bool { return symbolOf(ctx, k) == v.Kernel })
		return all, len(all) == 1
	}
	pathOf := func(k lower.Entry) string {
		if k.Crate.Dir == crate.Dir && k.Crate.Name == crate.Name {
			return k.Name
		}
		return fmt.Sprint(k.Crate.Name, "::", k.Name)
	}
	if all = lists.Filter(h.kernels, func(k lower.Entry) bool { return pathOf(k) == v.Kernel }); len(all) > 0 {
		return all, len(all) == 1
	}
	return lists.Filter(h.kernels, func(k lower.Entry) bool { return survey.BareName(k.Name) == survey.BareName(v.Kernel) }), false
}

func isAmong(k lower.Entry, all []lower.Entry) bool {
	return slices.ContainsFunc(all, func(other lower.Entry) bool { return other.Crate == k.Crate && other.Name == k.Name })
}

// visitsOf keeps the visits of a site that may launch a kernel. Those that are not sure to get an obstacle.
func (h *hosts) visitsOf(ctx context.Context, k lower.Entry, p *program, at *host.Site, all []host.Visit) (visits []host.Visit) {
	for _, v := range all {
		if v.Site != at {
			continue
		}
		launched, isSure := h.launched(ctx, p.Crate, v)
		if isAmong(k, launched) {
			if !isSure {
				v.Kernel = ""
			}
			visits = append(visits, v)
		}
	}
	return visits
}
