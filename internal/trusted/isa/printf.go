package isa

import (
	"regexp"
	"strings"
)

// Printed is an argument of vprintf, within the bytes that hold them all.
type Printed struct {
	Offset, Size int
	IsString     bool
}

// conversion matches one in a format, with its width, precision, size and type. The last is empty if it is not known.
var conversion = regexp.MustCompile(`%[-+ #0]*(\*|\d*)(\.\*|\.\d*|)(hh?|ll?|[zjt]|)([%cdiouxXbeEfFgGaAps]?)`)

// PrintedBy lists the arguments that vprintf reads for a format, which lacks its closing zero.
func (m *Machine) PrintedBy(format string) (all []Printed) {
	const word, double = 4, 8
	end := 0
	add := func(size int, isString bool) {
		end += -end & (size - 1)
		all, end = append(all, Printed{end, size, isString}), end+size
	}
	for _, match := range conversion.FindAllStringSubmatch(format, -1) {
		for range strings.Count(match[1]+match[2], "*") {
			add(word, false)
		}
		switch size, kind := match[3], match[4]; {
		case kind == "" || size != "" && strings.Contains("%csp", kind):
			m.Unsupported("the conversion `%s` in the format %q", match[0], format)
		case kind == "%":
		case strings.Contains("eEfFgGaAps", kind) || size != "" && size[0] != 'h':
			add(double, kind == "s")
		default:
			add(word, false)
		}
	}
	return all
}
