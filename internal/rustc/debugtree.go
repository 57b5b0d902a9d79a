package rustc

import (
	"bytes"
	"strings"
)

// node is a value in Rust's {:#?} format, which puts each on its own line and
// indents the fields of a struct, tuple or list. Its methods accept nil.
type node struct {
	key      string // the field's name, if it has one
	head     string // the variant's or struct's name, or all of a leaf
	children []*node
}

// parseDebugTree reads a sequence of values, without the fields named skip.
func parseDebugTree(text []byte, skip string) []*node {
	const indentWidth = 4
	root := &node{}
	stack := []*node{root}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		depth := (len(line) - len(content)) / indentWidth
		content = bytes.TrimSpace(content)
		if depth >= len(stack) || len(content) == 0 || strings.IndexByte(")]}", content[0]) >= 0 {
			continue
		}
		n := parseDebugLine(string(content))
		stack = stack[:depth+1]
		if n.key != skip {
			stack[depth].children = append(stack[depth].children, n)
			stack = append(stack, n)
		}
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
