package mir

import (
	"regexp"
	"slices"
	"strings"
)

// A dump prints one operand of a closure for each variable that it mentions, so some are missing
// if it captures several fields of one. -Zunpretty=stable-mir has them all, in a like syntax.

var (
	capturedFields = regexp.MustCompile(`debug \S+__\S+ => \(.*\n *debug \S+__\S+ => \(`)
	localLine      = regexp.MustCompile(`^ *let +(?:mut )?(_\d+): (.*?);(?: *//.*)?$`)
	labelLine      = regexp.MustCompile(`^ *(bb\d+)(?: \(cleanup\))?: \{`)
	closureLine    = regexp.MustCompile(`^( *(_\d+) = \{closure@.*?\} \{ )(.*?)( \};.*)$`)
	stableLine     = regexp.MustCompile(`^( *(_\d+) = \{closure@.*?\}\()(.*)(\);)$`)
)

// MayLackCaptures reports whether a closure captures fields, so that [Dump.WithCaptures] may be needed.
func (d *Dump) MayLackCaptures() bool {
	return slices.ContainsFunc(d.texts, capturedFields.MatchString)
}

// WithCaptures returns a copy of the dump in which closures have all their operands. Stable is
// the same MIR as -Zunpretty=stable-mir prints it. A closure that is in doubt stays as it is.
func (d *Dump) WithCaptures(stable []byte) (*Dump, error) {
	complete := map[closureSite][][]string{}
	eachClosure(strings.Split(string(stable), "\n"), stableLine, func(_ int, site closureSite, match []string) {
		operands := splitOperands(match[3])
		for i, operand := range operands {
			if !strings.HasPrefix(operand, "move ") {
				operands[i] = "copy " + operand
			}
		}
		complete[site] = append(complete[site], operands)
	})
	lines := strings.Split(strings.Join(d.texts, ""), "\n")
	eachClosure(lines, closureLine, func(line int, site closureSite, match []string) {
		printed, found := splitOperands(match[3]), slices.CompactFunc(slices.Clone(complete[site]), slices.Equal)
		isSame := func(named, operand string) bool { return strings.HasSuffix(named, ": "+operand) }
		if len(found) == 1 && len(found[0]) > len(printed) && slices.EqualFunc(printed, found[0][:len(printed)], isSame) {
			lines[line] = match[1] + strings.Join(append([]string{match[3]}, found[0][len(printed):]...), ", field: ") + match[4]
		}
	})
	return Parse(d.File, []byte(strings.Join(lines, "\n")))
}

// closureSite is what both forms say of the statement that makes a closure.
type closureSite struct{ block, local, closure string }

func eachClosure(lines []string, pattern *regexp.Regexp, visit func(line int, site closureSite, match []string)) {
	types, block := map[string]string{}, ""
	for i, line := range lines {
		if match := labelLine.FindStringSubmatch(line); match != nil {
			block = match[1]
		} else if !strings.Contains(line, "{closure@") {
			continue
		} else if match := localLine.FindStringSubmatch(line); match != nil {
			types[match[1]] = match[2]
		} else if match := pattern.FindStringSubmatch(line); match != nil {
			visit(i, closureSite{block, match[2], types[match[2]]}, match)
		}
	}
}

// splitOperands relies on places having their types within parentheses.
func splitOperands(text string) []string {
	var operands []string
	open := false
	for part := range strings.SplitSeq(text, ", ") {
		if open {
			part, operands = operands[len(operands)-1]+", "+part, operands[:len(operands)-1]
		}
		operands, open = append(operands, part), strings.Count(part, "(") > strings.Count(part, ")")
	}
	return operands
}
