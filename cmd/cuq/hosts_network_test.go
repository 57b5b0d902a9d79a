//go:build network

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLaunchSitesGetTheirLabelsWithTheRealLibraries(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(hostsDir)))
	manifest, err := os.ReadFile(filepath.Join(dir, "Cargo.toml"))
	require.NoError(t, err)
	real := strings.NewReplacer(
		`path = "stand_ins/cudarc"`, `version = "=0.19.10", default-features = false, features = ["std", "driver", "nvrtc", "dynamic-loading", "cuda-12090"]`,
		`path = "stand_ins/cust"`, `version = "=0.3.2"`,
	).Replace(string(manifest))
	require.NotEqual(t, string(manifest), real)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Cargo.toml"), []byte(real), 0o644))
	checkLaunchSites(t, dir)
}
