package lowertest

import (
	"hash/crc32"
	"path"
	"slices"
	"testing"
)

// unsampled are the folders of labelled kernels where a wrong pass is likeliest.
var unsampled = []string{"defaults", "traps", "warp", "sync", "stated", "modern"}

// IsSampled picks a quarter of the other labelled kernels for a short run, and all for a long one. It goes by
// the name, with its folder, so that a new kernel does not change which others are taken.
func IsSampled(name string) bool {
	return !testing.Short() || slices.Contains(unsampled, path.Dir(name)) || crc32.ChecksumIEEE([]byte(name))%4 == 0
}
