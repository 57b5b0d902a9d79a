package contract

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const (
	expectKey = "expect"
	reasonKey = "reason"
)

// Expect is the verdict that an entry of cuq.toml records, as written. It is no part of the contract.
type Expect struct {
	// Either Verdict is the kernel's, or Properties has one for each property that is not proved.
	Verdict    string
	Properties map[string]string
	Reason     string
	Span       kernel.Span
}

func (e configEntry) expect(name string, places keyPlaces) (*Expect, error) {
	expect := &Expect{Span: places.span(place{name, expectKey}, 0)}
	wrongForm := errorAt(expect.Span, "`expect` takes a verdict, such as \"refuted\", or a table, such as { race = \"refuted\" }")
	switch value := e.Expect.(type) {
	case nil:
		if e.Reason != nil {
			return nil, errorAt(places.span(place{name, reasonKey}, 0), "`reason` explains an `expect`, and this entry has none")
		}
		return nil, nil
	case string:
		expect.Verdict = value
	case map[string]any:
		expect.Properties = map[string]string{}
		for property, verdict := range value {
			text, ok := verdict.(string)
			if !ok {
				return nil, wrongForm
			}
			expect.Properties[property] = text
		}
	default:
		return nil, wrongForm
	}
	if expect.Reason, _ = e.Reason.(string); strings.TrimSpace(expect.Reason) == "" {
		return nil, errorAt(expect.Span, "`expect` needs a reason beside it, such as reason = \"the last block is never launched\"")
	}
	return expect, nil
}
