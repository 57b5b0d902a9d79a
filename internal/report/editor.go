package report

import (
	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

// Message is one paragraph of a report, for an editor that marks its places in the source.
type Message struct {
	// Kind is a verdict, "error" or "warning".
	Kind       string
	Properties []string
	Text       string
	// Locations starts with the main one.
	Locations []verify.Location
}

// Messages returns what the text report says of a kernel.
func Messages(k *verify.Kernel, detail Detail) (all []Message) {
	for _, m := range messages(k, detail) {
		all = append(all, m.forEditor())
	}
	return all
}

// Mistake is the message for an input that cannot be read.
func Mistake(f verify.Finding) Message { return finding(errorKind, f).forEditor() }

func (m message) forEditor() Message {
	text := m.prose()
	if len(m.properties) > 0 {
		text = m.title() + ": " + text
	}
	return Message{Kind: m.kind, Properties: m.properties, Text: text, Locations: m.locations}
}
