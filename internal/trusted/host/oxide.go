package host

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/mir"
)

// moduleType is the struct to which `#[cuda_module]` gives a method for each kernel.
const moduleType = "LoadedModule"

// kernelOf is the kernel that a method of [moduleType] launches, or "".
func (p *Program) kernelOf(method string) string {
	for _, suffix := range []string{"", "_unchecked", "_async", "_async_unchecked", "_async_owned", "_async_owned_unchecked"} {
		if name, ok := strings.CutSuffix(lastName(method), suffix); ok && p.kernels[name] {
			return name
		}
	}
	return ""
}

// generatedFor is the path of the kernel that a function launches, or "" if it is no such method.
func (p *Program) generatedFor(path *mir.Path) string {
	owner := len(path.Segments) - 2
	if owner < 0 || path.Segments[owner].Name != moduleType || p.kernelOf(path.Last().Name) == "" {
		return ""
	}
	last := mir.Segment{Name: p.kernelOf(path.Last().Name), Args: path.Last().Args}
	return (&mir.Path{Segments: append(slices.Clone(path.Segments[:owner]), last)}).String()
}

// isLauncher reports whether a function is such a method, whose calls are the sites.
func (p *Program) isLauncher(f *function) bool {
	if f.body.ArgCount == 0 || p.kernelOf(f.Item.Name) == "" {
		return false
	}
	self := f.body.Locals[1].Type
	return self.Kind == mir.TypeRef && lastName(self.Elem.Name()) == moduleType
}

// launchesCooperatively reads a launcher, in which `#[cooperative_launch]` has chosen the library's function.
func launchesCooperatively(launcher *mir.Body) bool {
	for _, block := range launcher.Blocks {
		if call, ok := block.Terminator.Kind.(*mir.Call); ok {
			if c := calleeOf(call); c.family == oxide && strings.HasPrefix(c.name, "launch_kernel") && strings.Contains(c.name, "cooperative") {
				return true
			}
		}
	}
	return false
}

// isLoader reports whether the call is one by which cuda-oxide loads a module.
func (c *call) isLoader() bool {
	isGenerated := c.name == "load" || c.name == "load_named" || c.name == "from_module" || c.name == "from_parent"
	return isGenerated && classOf(c.result) == "Result" && lastName(c.result.Args()[0].Name()) == moduleType
}

// prepared is the result of `prepare_NAME`, which stands for its configuration, or nil for any other call.
func (c *call) prepared() store.Value {
	if classOf(c.result) != "Result" || classOf(c.result.Args()[0]) != "PreparedLaunch" || len(c.args) < 2 ||
		len(c.path.Segments) < 2 || c.path.Segments[len(c.path.Segments)-2].Name != moduleType || !strings.HasPrefix(c.name, "prepare_") {
		return nil
	}
	return c.fallible(c.args[len(c.args)-1], c.world.Flag("the checks of `"+c.name+"`", store.Unknown))
}

func (c *call) oxideLaunch(v *Visit, path string) {
	v.Kernel, v.IsTyped, v.IsCooperative = path, true, c.isCooperative[lastName(c.name)]
	first := slices.IndexFunc(c.types, func(t *mir.Type) bool {
		return classOf(t) == "LaunchConfig" || t != nil && t.Kind == mir.TypeRef && classOf(t.Elem) == "PreparedLaunch"
	})
	isAsync := strings.HasPrefix(lastName(c.name), c.kernelOf(c.name)+"_async")
	if first < 0 && !isAsync { // a constant has no type
		first = 2
	}
	// What an asynchronous launch finds in its buffers is not known, and neither is when it runs.
	if first < 0 || first >= len(c.args) || isAsync {
		return
	}
	config, t := c.target(first)
	if classOf(t) == "PreparedLaunch" {
		c.state.Doubt("the checks of `#[launch_contract]`")
	}
	c.configure(v, config)
	for i := range c.args[first+1:] {
		argument, _ := c.target(first + 1 + i)
		v.Arguments = append(v.Arguments, argument)
	}
	v.Obstacle = ""
}
