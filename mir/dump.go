package mir

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Dump is the MIR of one crate. It is safe for concurrent use.
type Dump struct {
	File  string
	Items []*Item // in the order printed, without the copies made for const evaluation

	texts  []string
	byName map[string][]*Item
	allocs map[int]*Alloc

	// Most lines repeat, so what they mean is kept by their text.
	types, statements, terminators sync.Map
}

// Lookup returns every item with the given name. Names are not identities: two
// blocks of one function can each declare an f, and then there are two.
func (d *Dump) Lookup(name string) []*Item { return d.byName[name] }

// Alloc returns allocation number id, or nil. Numbers are local to a dump.
func (d *Dump) Alloc(id int) *Alloc { return d.allocs[id] }

// ItemKind tells functions, constants and statics apart.
type ItemKind uint8

// The kinds of item.
const (
	ItemFn     ItemKind = iota // also closures and tuple constructors
	ItemConst                  // also promoted and anonymous constants
	ItemStatic                 // static or static mut
)

// Item is a function, constant or static.
type Item struct {
	Dump *Dump
	Kind ItemKind
	// Name is as printed: without the crate's name or generic parameters, and
	// with <impl at FILE:L:C: L:C> for an impl block.
	Name    string
	Mutable bool // static mut
	Line    int  // in the dump

	source    cursor // at its header
	signature string // the header after the name

	once sync.Once
	body *Body
	err  error
}

// Signature is the item's header after its name.
func (it *Item) Signature() string { return it.signature }

// Body parses the item, once. The error is a [*SyntaxError].
func (it *Item) Body() (*Body, error) {
	it.once.Do(func() { it.body, it.err = parseBody(it) })
	return it.body, it.err
}

// Alloc is constant or static memory.
type Alloc struct {
	ID       int
	Static   string // the static's name, or "" for anonymous memory
	Extern   bool   // declared in an extern block
	Function string // set if the allocation stands for a function or a vtable
	HasBytes bool   // if not, the fields below are unset
	Size     uint64
	Align    uint64
	Bytes    []byte // zero where uninitialised or part of a pointer
	Init     []bool
	Pointers []AllocPointer
}

// AllocPointer is a pointer stored in the 8 bytes of an [Alloc] that start At.
type AllocPointer struct {
	At     uint64
	Alloc  int
	Offset uint64
}

// Mentions returns, in order, every path without generic arguments that starts
// with one of the given crates and that the dump may contain, and its prefixes.
func (d *Dump) Mentions(crates ...string) []string {
	paths := map[string]bool{}
	for _, text := range d.texts {
		for _, crate := range crates {
			addMentions(paths, text, crate+"::")
		}
		if slices.Contains(crates, "core") {
			throughStd := map[string]bool{}
			addMentions(throughStd, text, "std::")
			for path := range throughStd {
				paths["core"+strings.TrimPrefix(path, "std")] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

func addMentions(paths map[string]bool, text, prefix string) {
	for {
		before, after, found := strings.Cut(text, prefix)
		if !found {
			return
		}
		end := strings.IndexFunc(after, func(r rune) bool { return r != ':' && !isWordRune(r) })
		if last, _ := utf8.DecodeLastRuneInString(before); end > 0 && last != ':' && !isWordRune(last) {
			path := strings.TrimRight(text[len(before):len(before)+len(prefix)+end], ":")
			for ; len(path) > len(prefix) && !paths[path]; path = path[:strings.LastIndex(path, "::")] {
				paths[path] = true
			}
		}
		text = after
	}
}
