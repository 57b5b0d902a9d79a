package report

import (
	"encoding/xml"
	"io"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases    []junitCase `xml:"testcase"`
	Warnings string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Proof   string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each kernel, and a case for each property. A refutation is a failure,
// an open property an error, and a verdict that cuq.toml expects is skipped.
func JUnit(w io.Writer, result *verify.Result, _ Options) error {
	all := junitSuites{junitCounts: junitCounts{Name: "cuq"}}
	for _, k := range result.Kernels {
		suite := junitSuite{junitCounts: junitCounts{Name: OneLine(k.Name)}, Warnings: prose(warnings(k))}
		suite.Warnings = strings.TrimSpace(strings.Join(append(modifiedTheories(k), suite.Warnings), "\n\n"))
		for _, p := range k.Properties {
			suite.Cases = append(suite.Cases, junitProperty(k, p))
		}
		all.add(suite)
	}
	if len(result.NotBuilt) > 0 {
		suite := junitSuite{junitCounts: junitCounts{Name: "not built"}}
		for _, n := range result.NotBuilt {
			suite.Cases = append(suite.Cases, junitCase{
				Name: OneLine(n.Name), Class: suite.Name, File: OneLine(pathOf(n.Location())), Line: n.Line, Skipped: &junitOutcome{Message: OneLine(n.Why)},
			})
		}
		all.add(suite)
	}
	if len(result.Errors) > 0 {
		text := Printable(strings.Join(result.Errors, "\n"))
		headline, _, _ := strings.Cut(text, "\n")
		unread := junitCase{Name: "inputs", Class: "cuq", Error: &junitOutcome{headline, errorKind, text}}
		all.add(junitSuite{junitCounts: junitCounts{Name: "cuq"}, Cases: []junitCase{unread}})
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func (all *junitSuites) add(suite junitSuite) {
	for _, c := range suite.Cases {
		for _, counts := range []*junitCounts{&suite.junitCounts, &all.junitCounts} {
			counts.Tests++
			switch {
			case c.Failure != nil:
				counts.Failures++
			case c.Error != nil:
				counts.Errors++
			case c.Skipped != nil:
				counts.Skipped++
			}
		}
	}
	all.Suites = append(all.Suites, suite)
}

func junitProperty(k *verify.Kernel, p verify.Property) junitCase {
	at := append(p.Locations[:len(p.Locations):len(p.Locations)], k.Location)[0]
	c := junitCase{Name: OneLine(p.Name), Class: OneLine(k.Name), File: OneLine(pathOf(at)), Line: at.Line}
	said := describe(k, []verify.Property{p}, Normal)
	outcome := &junitOutcome{Message: Printable(said[0].headline), Type: p.Verdict.String(), Text: prose(said)}
	switch {
	case p.Verdict == judge.Proved:
		c.Proof = outcome.Text
	case k.Excuses(p):
		outcome.Message, outcome.Type = p.Verdict.String()+", as expected: "+Printable(k.Expected.Reason), ""
		c.Skipped = outcome
	case p.Verdict == judge.Refuted:
		c.Failure = outcome
	default:
		c.Error = outcome
	}
	return c
}

func prose(all []message) string {
	texts := make([]string, len(all))
	for i, m := range all {
		texts[i] = m.prose()
	}
	return strings.Join(texts, "\n\n")
}
