package rustc

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLayoutSearchPassesOverWhatOnlyTheHostLibrariesUse(t *testing.T) {
	linker, half := &Crate{Name: "linker"}, &Crate{Name: "half"}
	v := &view{root: &itemIndex{crate: &Crate{Name: "app", Deps: []*Crate{{Name: "cuda_host", Deps: []*Crate{linker, half}}, linker, half}}}}
	for name, isSkipped := range map[string]bool{
		"(u32, linker::Options)": true, "(u32, half::f16)": false, "(u32, app::linker::Options)": false, "(u32, other::Options)": false,
	} {
		n := parseModule(`!1 = !DICompositeType(name: "` + name + `")`).order[0]
		assert.Equal(t, isSkipped, v.isOfHostLibrary(n, "(u32, half::f16)"), name)
	}
}
