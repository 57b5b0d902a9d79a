// Package paths compares the paths of Rust items as text.
package paths

import "strings"

// Plain drops the marks of raw identifiers.
func Plain(path string) string { return strings.ReplaceAll(path, "r#", "") }

// IsSuffix reports whether a path ends in the whole names of another.
func IsSuffix(suffix, path string) bool {
	return path == suffix || strings.HasSuffix(path, "::"+suffix)
}

// Split takes a path apart, and drops its generic arguments.
func Split(path string) (outer []string, name string) {
	path, _, _ = strings.Cut(Plain(path), "::<")
	names := strings.Split(path, "::")
	return names[:len(names)-1], names[len(names)-1]
}
