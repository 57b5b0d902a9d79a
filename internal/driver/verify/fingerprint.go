package verify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// place is a line of a file, as a [Location] names it.
type place struct {
	File, Path string
	Line       int
}

// fingerprint digests every field of a value, so that a field added later cannot be forgotten.
// Of a span it takes the text and not the line's number, so code that only moves keeps its digest.
type fingerprint struct {
	sum     hash.Hash
	sources *sources
	// places lists the lines of the spans, in the order in which they first occur.
	places   []place
	lines    map[kernel.Span]int
	pointers map[pointer]int
	// opaque is set by a value with no contents to digest, such as a function.
	opaque bool
}

type pointer struct {
	to      reflect.Type
	address uintptr
}

func takeFingerprint(files *sources, values ...any) (digest string, places []place, ok bool) {
	f := &fingerprint{sum: sha256.New(), sources: files, lines: map[kernel.Span]int{}, pointers: map[pointer]int{}}
	f.add(reflect.ValueOf(values))
	return hex.EncodeToString(f.sum.Sum(nil)), f.places, !f.opaque
}

func (f *fingerprint) add(v reflect.Value) {
	switch v.Kind() {
	case reflect.Invalid:
		fmt.Fprint(f.sum, "nil;")
	case reflect.Interface:
		if !v.IsNil() {
			fmt.Fprintf(f.sum, "%s:", v.Elem().Type())
		}
		f.add(v.Elem())
	case reflect.Pointer:
		f.addPointer(v)
	case reflect.Struct:
		f.addStruct(v)
	case reflect.Slice, reflect.Array:
		fmt.Fprintf(f.sum, "[%d]", v.Len())
		for i := range v.Len() {
			f.add(v.Index(i))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		fmt.Fprintf(f.sum, "{%d}", len(keys))
		for _, key := range keys {
			f.add(key)
			f.add(v.MapIndex(key))
		}
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		f.opaque = f.opaque || !v.IsNil()
	default:
		fmt.Fprintf(f.sum, "%#v;", v)
	}
}

// addPointer visits what is shared only once: as a tree, a term can be exponentially large.
func (f *fingerprint) addPointer(v reflect.Value) {
	identity := pointer{v.Type(), v.Pointer()}
	if number, seen := f.pointers[identity]; seen {
		fmt.Fprintf(f.sum, "@%d;", number)
		return
	}
	f.pointers[identity] = len(f.pointers)
	f.add(v.Elem())
}

func (f *fingerprint) addStruct(v reflect.Value) {
	if v.Type() != reflect.TypeFor[kernel.Span]() || !v.CanInterface() {
		for i := range v.NumField() {
			f.add(v.Field(i))
		}
		return
	}
	span := v.Interface().(kernel.Span)
	line := kernel.Span{File: span.File, Line: span.Line}
	if _, seen := f.lines[line]; !seen && span.Line > 0 {
		at := f.sources.locate(line, "")[0]
		f.places = append(f.places, place{at.File, at.Path, at.Line})
		f.lines[line] = len(f.places)
		fmt.Fprintf(f.sum, "%q %q", filepath.Base(span.File), at.Source)
	}
	fmt.Fprintf(f.sum, "%d:%d-%t:%d;", f.lines[line], span.Column, span.EndLine == span.Line, span.EndColumn)
	f.add(reflect.ValueOf(span.Call))
}
