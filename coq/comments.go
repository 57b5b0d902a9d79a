package coq

import "strings"

// Uncomment blanks out comments and the insides of strings, and keeps the line breaks. It reports
// whether the last of them is closed.
func Uncomment(source string) (code string, closed bool) {
	var kept strings.Builder
	depth, inString := 0, false
	for i := 0; i < len(source); i++ {
		switch {
		case source[i] == '"':
			if inString = !inString; depth == 0 {
				kept.WriteByte('"')
			}
		case !inString && strings.HasPrefix(source[i:], "(*"):
			depth, i = depth+1, i+1
		case !inString && depth > 0 && strings.HasPrefix(source[i:], "*)"):
			depth, i = depth-1, i+1
			kept.WriteByte(' ')
		case depth == 0 && !inString || source[i] == '\n':
			kept.WriteByte(source[i])
		}
	}
	return kept.String(), depth == 0 && !inString
}
