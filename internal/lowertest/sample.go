package lowertest

import (
	"hash/crc32"
	"testing"
)

// IsSampled picks a quarter of the labelled kernels for a short run, and all for any other. It goes by the name, so
// that a new kernel does not change which others are taken.
func IsSampled(name string) bool { return !testing.Short() || crc32.ChecksumIEEE([]byte(name))%4 == 0 }
