package kernel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadLaysPatchesOverThePattern(t *testing.T) {
	launch := Launch{Contents: []Contents{{
		Pattern: []byte{1, 2},
		Patches: []Patch{{Offset: 3, Bytes: []byte{7, 8}}, {Offset: -2, Bytes: []byte{5, 6}}, {Offset: 4, Bytes: []byte{9, 9, 9}}},
	}}}
	bytes := make([]byte, 7)
	launch.Read(1, -1, bytes)
	assert.Equal(t, []byte{6, 1, 2, 1, 7, 8, 9}, bytes)
	assert.Equal(t, byte(2), launch.Byte(1, 7))
	assert.Zero(t, launch.Byte(2, 0))
}
