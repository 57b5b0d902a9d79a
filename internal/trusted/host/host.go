// Package host finds the launches in a host crate's MIR, and says what is known at each. Start with [Read].
//
// It runs every function that leads to a launch on symbols. The crate's own calls are followed, and
// those of std and of the CUDA libraries have summaries. Whatever has none may return anything and
// change all that it can reach. No proof covers this package, so a mistake yields a theorem about another host.
package host

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Site is a call that launches a kernel.
type Site struct {
	Span kernel.Span
	// Expansion counts, from 1, the function's sites that macros of other files make. Span is then its header.
	Expansion int
	// Kernel is set if the call itself names the kernel, by its path.
	Kernel string
}

// Visit is one way in which a run comes to a site. Together, a site's visits cover every real launch there.
type Visit struct {
	Site *Site
	// Entry is the function at which the run starts.
	Entry string
	// Kernel is a path if IsTyped is set, and otherwise a name in PTX. It is empty if it is not known.
	Kernel string
	// Obstacle, if set, says why nothing below is.
	Obstacle string

	World *store.World
	// Facts hold when the driver is called.
	Facts []*term.Term
	// Shape has the values of a kernel's first inputs.
	Shape     [kernel.DynamicShared]*term.Term
	Arguments []store.Value
	// Zeroed marks the buffers among the arguments that hold only zeroes.
	Zeroed map[*store.Buffer]bool
	// IsTyped is set if rustc has checked the arguments against the kernel's parameters.
	IsTyped, IsCooperative bool
}

// Program is a host crate. It is not safe for concurrent use.
type Program struct {
	Crate *rustc.Crate
	Sites []*Site
	// HasLoops is set once a run has met one. Until then, unrolling changes nothing.
	HasLoops bool

	// forges is set if the crate makes a buffer at an address of its choice, and replays if it records launches in a graph.
	forges, replays bool
	// kernels has the last names of cuda-oxide's kernels.
	kernels map[string]bool
	// isCooperative holds for the name of a launcher if all of that name are.
	isCooperative map[string]bool
	functions     []*function
	byItem        map[itemKey]*function
	byName        map[string][]*function
	graphs        map[*mir.Body]*graph
	declared      *types
}

// function is any item with a body.
type function struct {
	rustc.HostItem
	body *mir.Body
	// sites are by block.
	sites map[int]*Site
	// mentions has the last names of the functions that it refers to.
	mentions []string
	// launches is set if a call of it may come to a site.
	launches bool
}

type itemKey struct {
	file string
	line int
}

func keyOf(item *mir.Item) itemKey { return itemKey{item.Dump.File, item.Line} }

func lastName(path string) string {
	return strings.TrimPrefix(mir.Unnumbered(path[strings.LastIndex(path, ":")+1:]), "r#")
}

// Read finds the sites of a crate. Kernels are the paths of those that cuda-oxide generates launchers for.
func Read(ctx context.Context, crate *rustc.Crate, kernels []string) (*Program, error) {
	items, err := crate.HostItems(ctx)
	if err != nil {
		return nil, err
	}
	if isCore, err := crate.IsCore(ctx); err != nil || !isCore {
		return nil, errors.Join(err, errors.New("a module or a dependency has taken the name `core` or `std`"))
	}
	p := &Program{Crate: crate, kernels: map[string]bool{}, isCooperative: map[string]bool{}, byItem: map[itemKey]*function{}, byName: map[string][]*function{}, graphs: map[*mir.Body]*graph{}}
	for _, path := range kernels {
		generic, _, _ := strings.Cut(path, "::<")
		p.kernels[lastName(generic)] = true
	}
	for _, item := range items {
		f := &function{HostItem: item, sites: map[int]*Site{}}
		if f.body, err = item.Item.Body(); err != nil {
			return nil, err
		}
		if !p.isLauncher(f) {
			p.index(f)
		} else if others, isKnown := p.isCooperative[lastName(f.Item.Name)]; others || !isKnown {
			p.isCooperative[lastName(f.Item.Name)] = launchesCooperatively(f.body)
		}
	}
	for changed := true; changed; {
		changed = false
		for _, f := range p.functions {
			if !f.launches && slices.ContainsFunc(f.mentions, func(name string) bool { return len(p.launching(name)) > 0 }) {
				f.launches, changed = true, true
			}
		}
	}
	p.declared = newTypes(crate)
	return p, nil
}

func (p *Program) index(f *function) {
	name := lastName(f.Item.Name)
	p.functions, p.byItem[keyOf(f.Item)], p.byName[name] = append(p.functions, f), f, append(p.byName[name], f)
	for i, block := range f.body.Blocks {
		if call, ok := block.Terminator.Kind.(*mir.Call); ok {
			p.notice(calleeOf(call))
			if launched, isLaunch := p.launchedBy(calleeOf(call)); isLaunch {
				f.sites[i], f.launches = newSite(f, block.Terminator.Span, launched), true
				p.Sites = append(p.Sites, f.sites[i])
			}
		}
	}
	(&mir.Rewriter{Rename: func(path *mir.Path) *mir.Path {
		f.mentions = lists.AppendNew(f.mentions, lastName(path.Last().Name))
		return path
	}}).Body(f.body)
}

// notice looks for the calls after which less is known of every buffer.
func (p *Program) notice(c callee) {
	has := func(parts ...string) bool {
		return c.family > std && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(c.name, part) })
	}
	p.forges = p.forges || has("transmute", "from_raw", "upgrade_device_ptr") && (c.class == "buffer" || c.class == "CudaStream")
	p.replays = p.replays || has("begin_capture", "BeginCapture")
}

func newSite(f *function, span mir.Span, launched string) *Site {
	site := &Site{Kernel: launched}
	if home := f.body.Locals[0].Span; span.File != home.File {
		span, site.Expansion = home, 1
		for _, earlier := range f.sites {
			site.Expansion = max(site.Expansion, earlier.Expansion+1)
		}
	}
	site.Span = kernel.Span{File: span.File, Line: span.Line, Column: span.Col, EndLine: span.EndLine, EndColumn: span.EndCol}
	return site
}

func (p *Program) launching(name string) []*function {
	return lists.Filter(p.byName[name], func(f *function) bool { return f.launches })
}

// Follow lists the visits of all sites. A run starts at each function that others can call, and at each
// to which some call is not followed. If unroll is set, the first iterations of loops have visits of their own.
func (p *Program) Follow(ctx context.Context, unroll bool) ([]Visit, error) {
	entries := lists.Filter(p.functions, func(f *function) bool { return f.launches && (f.IsOpen || f.Item.Kind != mir.ItemFn) })
	entered := map[*function]bool{}
	var visits []Visit
	for i := 0; ; i++ {
		if i == len(entries) { // nothing is left out for lack of a caller
			next := slices.IndexFunc(p.functions, func(f *function) bool { return f.launches && !entered[f] })
			if next < 0 {
				return visits, ctx.Err()
			}
			entries = append(entries, p.functions[next])
		}
		w := &walker{Program: p, ctx: ctx, world: store.NewWorld(), entry: entries[i], unrolls: unroll, limit: mostSteps, entered: entered}
		w.sizes = map[string]*term.Term{}
		entered[w.entry] = true
		if obstacle := attempt(w.start); obstacle != "" {
			w.abandon(obstacle)
		}
		for _, f := range p.functions {
			if f.launches && w.world.Escaped[store.ShortName(f.Item.Name)] {
				w.missed = append(w.missed, f)
			}
		}
		visits, entries = append(visits, w.visits...), lists.AppendNew(entries, w.missed...)
	}
}
