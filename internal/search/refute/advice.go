package refute

import (
	"fmt"
	"strings"
)

// Advice says what to try. The source lines that it cites are data, so that a stored report can follow code that moves.
type Advice []Piece

// Piece is some text or, without any, the number of a line.
type Piece struct {
	Text string
	Line int
}

// say joins strings, numbers of lines and other advice.
func say(parts ...any) (a Advice) {
	for _, part := range parts {
		switch p := part.(type) {
		case int:
			a = append(a, Piece{Line: p})
		case Advice:
			a = append(a, p...)
		case string:
			if p != "" {
				a = append(a, Piece{Text: p})
			}
		}
	}
	return a
}

// and adds a sentence, on a line of its own.
func (a Advice) and(parts ...any) Advice {
	if len(a) == 0 {
		return say(parts...)
	}
	return say(a, "\n", say(parts...))
}

func (a Advice) String() string {
	var text strings.Builder
	for _, p := range a {
		if text.WriteString(p.Text); p.Text == "" {
			fmt.Fprint(&text, p.Line)
		}
	}
	return text.String()
}
