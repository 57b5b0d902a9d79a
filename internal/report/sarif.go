package report

import (
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// rules are the properties, and then the kinds of message that are about none.
var rules = []struct{ id, summary, meaning string }{
	{"race", "Data race", "No two conflicting accesses are both unordered and not morally strong."},
	{"barrier", "Barrier divergence", "The threads of a block, and the lanes of a mask, reach the same barriers in the same order."},
	{"memory", "Memory fault", "Every access is in bounds, aligned and of initialised memory, and no undefined operation is reached."},
	{"panic", "Panic", "No panic or trap is reached."},
	{"ensures", "Postcondition", "The contract's postconditions hold if the launch ends."},
	{"resources", "Resources", "Shared memory and the parameters are within the architecture's limits."},
	{"ptx", "PTX synchronisation", "The emitted PTX keeps the synchronisation of the MIR."},
	{"contract", "Contract or configuration", "The kernel's contract, hints and entry in cuq.toml are well formed and up to date."},
}

// object is a SARIF object. Its keys are written in order, so the output is the same on every run.
type object = map[string]any

// SARIF writes a SARIF 2.1.0 log, with a result for all but the proofs.
func SARIF(w io.Writer, result *verify.Result, options Options) error {
	var descriptors []object
	for _, rule := range rules {
		descriptors = append(descriptors, object{
			"id": rule.id, "shortDescription": sarifText(rule.summary), "fullDescription": sarifText(rule.meaning), "help": sarifText(rule.meaning),
		})
	}
	results, seen := []object{}, map[string]int{}
	for _, k := range result.Kernels {
		for _, m := range messages(k, Normal) {
			if !m.is(judge.Proved) {
				results = append(results, sarifResult(k, m, seen))
			}
		}
	}
	notifications := []object{}
	for _, text := range result.Errors {
		notifications = append(notifications, object{"level": "error", "message": sarifText(text)})
	}
	for _, text := range runWarnings(result) {
		notifications = append(notifications, object{"level": "warning", "message": sarifText(text)})
	}
	for _, n := range result.NotBuilt {
		notifications = append(notifications, object{"level": "note", "message": sarifText(n.String()), "locations": []object{sarifLocation(n.Location())}})
	}
	return writeJSON(w, object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "cuq", "version": options.Version, "rules": descriptors}},
		"invocations": []object{{"executionSuccessful": !result.HasErrors(), "toolExecutionNotifications": notifications}},
		"columnKind":  "unicodeCodePoints",
		"results":     results,
	}}})
}

// sarifResult counts each fingerprint in seen, so that no two results share one.
func sarifResult(k *verify.Kernel, m message, seen map[string]int) object {
	rule, level := "contract", "warning"
	if len(m.properties) > 0 {
		rule = m.properties[0]
	}
	if m.is(judge.Refuted) || m.kind == errorKind {
		level = "error"
	}
	locations := m.locations
	if len(locations) == 0 {
		locations = []verify.Location{k.Location}
	}
	identity := fingerprint(k, m)
	seen[identity]++
	main := sarifLocation(locations[0])
	main["logicalLocations"] = []object{{"fullyQualifiedName": k.Name, "kind": "function"}}
	r := object{
		"ruleId": rule, "level": level, "message": sarifText(m.title() + ": " + m.prose()), "locations": []object{main},
		"partialFingerprints": object{"cuq/v1": fmt.Sprintf("%s:%d", identity, seen[identity])},
		"properties":          object{"kernel": k.Name, "kind": m.kind},
	}
	var related []object
	for i, at := range locations[1:] {
		related = append(related, sarifLocation(at))
		related[i]["id"] = i + 1
	}
	if related != nil {
		r["relatedLocations"] = related
	}
	if m.excused {
		r["suppressions"] = []object{{"kind": "external", "status": "accepted", "justification": k.Expected.Reason}}
	}
	return r
}

// fingerprint leaves out line numbers, indentation and the witness, which change with other code.
func fingerprint(k *verify.Kernel, m message) string {
	var lines []string
	for _, at := range m.locations {
		lines = append(lines, strings.Join(strings.Fields(at.Source), ""))
	}
	slices.Sort(lines)
	return cache.Key(append(lines, pathOf(k.Location), k.Name, m.title())...)
}

// sarifEscapes keep SARIF from reading text as a link or as a placeholder.
var sarifEscapes = strings.NewReplacer("](", "] (", "{", "{{", "}", "}}")

func sarifText(text string) object {
	return object{"text": sarifEscapes.Replace(Printable(text))}
}

func sarifLocation(at verify.Location) object {
	location := object{}
	if at.Label != "" {
		location["message"] = sarifText(at.Label)
	}
	if at.Line < 1 {
		return location
	}
	uri := url.URL{Path: pathOf(at)}
	if path.IsAbs(uri.Path) {
		uri.Scheme = "file"
	}
	region := object{"startLine": at.Line}
	if at.Column > 0 && at.EndColumn > at.Column {
		region["startColumn"], region["endColumn"] = at.Column, at.EndColumn
	}
	location["physicalLocation"] = object{"artifactLocation": object{"uri": uri.String()}, "region": region}
	return location
}
