package ptx

import "errors"

// ParseTemplate reads a template as MIR prints it: `{0}` is an operand, `{{` and `}}` are braces,
// and line breaks may be escaped. constants gives the text of each `const` or `sym` operand, by its number.
func ParseTemplate(text string, constants map[int]string) (*Template, error) {
	return nil, errors.ErrUnsupported
}
