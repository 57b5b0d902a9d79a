package mir

import "errors"

var errNoParser = errors.New("mir: the parser is not built yet")

// Parse indexes the text of a dump. File names it in errors.
func Parse(file string, text []byte) (*Dump, error) { return nil, errNoParser }

// ParseType reads a type as rustc prints it.
func ParseType(text string) (*Type, error) { return nil, errNoParser }

// ParsePath reads a path as rustc prints it.
func ParsePath(text string) (*Path, error) { return nil, errNoParser }

func parseBody(*Item) (*Body, error) { return nil, errNoParser }
