package rustc

import (
	"bytes"
	"slices"
	"strings"
)

// node is a value in Rust's {:#?} format, which puts each on its own line and
// indents the fields of a struct, tuple or list. Its methods accept nil.
type node struct {
	key      string // the field's name, if it has one
	head     string // the variant's or struct's name, or all of a leaf
	children []*node
}

// parseDebugTree reads a sequence of values, as a [fieldFilter] leaves them.
func parseDebugTree(text []byte) []*node {
	root := &node{}
	stack := []*node{root}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		depth := len(line) - len(content)
		content = bytes.TrimSpace(content)
		if depth >= len(stack) || len(content) == 0 || strings.IndexByte(")]}", content[0]) >= 0 {
			continue
		}
		n := parseDebugLine(string(content))
		stack = stack[:depth+1]
		stack[depth].children = append(stack[depth].children, n)
		stack = append(stack, n)
	}
	return root.children
}

func parseDebugLine(line string) *node {
	n := &node{head: line}
	if key, value, ok := strings.Cut(line, ": "); ok && !strings.ContainsAny(key, ` (:."/`) {
		n.key, n.head = key, value
	}
	if leaf, ok := strings.CutSuffix(n.head, ","); ok {
		n.head = leaf
	} else {
		n.head = strings.TrimRight(n.head, " ([{")
	}
	return n
}

func (n *node) text() string {
	if n == nil {
		return ""
	}
	return n.head
}

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// at returns child number i.
func (n *node) at(i int) *node {
	if i < 0 || i >= len(n.list()) {
		return nil
	}
	return n.children[i]
}

// get follows a path of children, each given by its field name or else its head.
func (n *node) get(path ...string) *node {
	for _, step := range path {
		var next *node
		for _, child := range n.list() {
			if child.key == step || (child.key == "" && child.head == step) {
				next = child
				break
			}
		}
		n = next
	}
	return n
}

// all returns the outermost values with the given head, at any depth.
func (n *node) all(head string) []*node {
	if n.text() == head {
		return []*node{n}
	}
	var found []*node
	for _, child := range n.list() {
		found = append(found, child.all(head)...)
	}
	return found
}

// fieldFilter keeps the text that is written to it, less some fields and the lines that only close a value.
// It indents by one space for each level.
type fieldFilter struct {
	dropped       []string
	kept, partial []byte
	// skipBelow is one more than the indentation of the field that is being dropped, or zero.
	skipBelow int
}

func (f *fieldFilter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if len(f.partial) > 0 || line[len(line)-1] != '\n' {
			f.partial = append(f.partial, line...)
			line = f.partial
		}
		if line[len(line)-1] == '\n' {
			f.take(line)
			f.partial = f.partial[:0]
		}
	}
	return len(text), nil
}

const indentWidth = 4

func (f *fieldFilter) take(line []byte) {
	content := bytes.TrimLeft(line, " ")
	indentation := len(line) - len(content)
	if f.skipBelow > 0 && indentation >= f.skipBelow || strings.IndexByte(")]}\n", content[0]) >= 0 {
		return
	}
	f.skipBelow = 0
	if key, _, _ := bytes.Cut(content, []byte(": ")); slices.Contains(f.dropped, string(key)) {
		f.skipBelow = indentation + 1
		return
	}
	f.kept = append(f.kept, line[indentation-indentation/indentWidth:]...)
}
