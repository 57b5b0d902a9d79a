package report_test

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"
	"golang.org/x/text/encoding/unicode"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

const hostile = "\"'><script>alert(1)</script><img src=x>]]> [a](b) %0A,: ##[error]\n::error::x\r\x1b[2J\u009b\u202e\x00"

// sample has a kernel of each verdict, and extra in all the text that can come from a crate.
func sample(extra string) *verify.Result {
	at := func(line int, label string) verify.Location {
		return verify.Location{
			File: "lib.rs" + extra, Path: "gpu/lib.rs" + extra, Line: line, Column: 5, EndColumn: 7, Label: label + extra, Source: "    *a = 1; // " + extra,
		}
	}
	barrier, write := at(2, ""), at(4, "")
	race := verify.Property{Name: "race", Verdict: judge.Refuted, Theorem: "K.race_refuted", Findings: []verify.Finding{{
		Message: "two threads reach `a`" + extra, Help: "add a barrier" + extra, Locations: []verify.Location{at(4, "writes"), at(3, "reads")},
	}}, Witness: &verify.Witness{
		Arguments: []verify.Argument{{Name: "a" + extra, Value: "[0]"}}, Schedule: []verify.Turn{{Steps: 1}},
		Exact: &verify.Exact{}, Threads: 3, Lanes: []string{"thread 0 of block 0", "thread 1 of block 0"}, Events: []verify.Event{
			{Lane: 0, Kind: "barrier", Text: "barrier", Location: &barrier},
			{Lane: 1, Kind: "write", Text: "writes a_buffer_with_a_very_long_name[1]" + extra, Location: &write, Skipped: 2},
			{Lane: 1, Kind: "barrier", Text: "barrier", Location: &barrier},
			{Lane: 0, Kind: "read", Text: "reads a[0]", Faulty: true},
			{Lane: 1, Kind: "write", Text: "writes a[0]", Faulty: true},
		},
	}}
	stuck := []verify.Finding{{Message: "stuck" + extra, Locations: []verify.Location{at(9, "")}}}
	result := &verify.Result{Errors: []string{"unreadable" + extra}, Warnings: []string{"no z3" + extra}}
	for _, p := range []verify.Property{
		race, {Name: "race", Verdict: judge.Proved, Theorem: "K.race_free"},
		{Name: "panic", Verdict: judge.Unknown, Findings: stuck}, {Name: "memory", Verdict: judge.Unsupported, Findings: stuck},
	} {
		result.Kernels = append(result.Kernels, &verify.Kernel{
			Name: p.Verdict.String() + extra, Location: at(1, ""), Verdict: p.Verdict, Properties: []verify.Property{p},
			Requires: []string{"n > 0" + extra}, Assumptions: []string{}, Listing: &verify.Listing{FirstLine: 1, Lines: []string{"fn k() {" + extra}},
		})
	}
	result.Kernels[1].Buffers = []verify.Buffer{{Name: "a" + extra, NeverRead: true, Theorem: "K.data_movement"}}
	result.Kernels[3].Expected = &verify.Expectation{Verdict: judge.Unsupported, Reason: "later" + extra, Location: at(1, ""), Standing: verify.Met}
	return result
}

func render(t *testing.T, name string, result *verify.Result) string {
	t.Helper()
	var out strings.Builder
	for _, format := range report.Formats {
		if format.Name == name {
			require.NoError(t, format.Write(&out, result, report.Options{Version: "v1", Detail: report.Verbose}))
		}
	}
	require.NotEmpty(t, out.String())
	return out.String()
}

func TestNoFormatLetsTextSteerATerminalOrARunner(t *testing.T) {
	for _, format := range report.Formats {
		out := render(t, format.Name, sample(hostile))
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x{9b}\x{202e}]`, out, format.Name)
		assert.NotRegexp(t, `(?m)^\s*::error::`, out, format.Name)
		assert.Equal(t, out, render(t, format.Name, sample(hostile)), format.Name)
	}
	assert.NotContains(t, render(t, "text", sample(hostile)), "##[")
	assert.NotRegexp(t, `<script|<img`, render(t, "html", sample(hostile)))
}

func TestEveryFormatSaysThatTheTheoriesAreModified(t *testing.T) {
	proved := &verify.Result{Kernels: sample("").Kernels[1:2]}
	for _, format := range report.Formats {
		proved.Kernels[0].Theories = nil
		assert.NotContains(t, render(t, format.Name, proved), "Trusted/Event.v", format.Name)
		proved.Kernels[0].Theories = &verify.Theories{Folder: "mine", Changed: []string{"Trusted/Event.v"}}
		assert.Contains(t, render(t, format.Name, proved), "Trusted/Event.v", format.Name)
	}
}

func TestJSONFitsItsSchemaAndReadsBack(t *testing.T) {
	schema, err := os.ReadFile("../../docs/report.schema.json")
	require.NoError(t, err)
	text := render(t, "json", sample(hostile))
	verdict, err := gojsonschema.Validate(gojsonschema.NewBytesLoader(schema), gojsonschema.NewStringLoader(text))
	require.NoError(t, err)
	assert.Empty(t, verdict.Errors())
	read, err := report.ReadJSON([]byte(text))
	require.NoError(t, err)
	assert.Equal(t, sample(hostile), read)

	for _, broken := range []string{
		`null`, `{"schema": 2, "kernels": []}`, `{"schema": 1, "kernels": [null]}`, `{"schema": 1, "kernels": [{"properties": [{}]}]}`,
		strings.Replace(text, `"verdict": "refuted"`, `"verdict": "proved"`, 1), strings.Replace(text, `"lane": 1`, `"lane": 7`, 1),
	} {
		_, err := report.ReadJSON([]byte(broken))
		assert.Error(t, err)
	}
}

func readSARIF(t *testing.T, result *verify.Result) []*sarif.Result {
	t.Helper()
	var log sarif.Report
	require.NoError(t, json.Unmarshal([]byte(render(t, "sarif", result)), &log))
	return log.Runs[0].Results
}

func TestSARIFFitsTheOfficialSchema(t *testing.T) {
	for _, result := range []*verify.Result{sample(hostile), {}} {
		verdict, err := gojsonschema.Validate(gojsonschema.NewStringLoader(sarifSchema(t)), gojsonschema.NewStringLoader(render(t, "sarif", result)))
		require.NoError(t, err)
		assert.Empty(t, verdict.Errors())
	}
}

// sarifSchema is the copy of the schema in go-sarif, which does not export it.
func sarifSchema(t *testing.T) string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	require.NoError(t, err)
	return strings.Split(string(source), "`")[1]
}

func TestSARIFHasBothPlacesOfARaceAndNoProof(t *testing.T) {
	results := readSARIF(t, sample(hostile))
	require.Len(t, results, 3)
	race := results[0]
	assert.Equal(t, []string{"race", "error", "warning"}, []string{*race.RuleID, race.Level, results[1].Level})
	assert.Equal(t, 4, *race.Locations[0].PhysicalLocation.Region.StartLine)
	assert.Equal(t, 3, *race.RelatedLocations[0].PhysicalLocation.Region.StartLine)
	uri, err := url.Parse(*race.Locations[0].PhysicalLocation.ArtifactLocation.URI)
	require.NoError(t, err)
	assert.Equal(t, "gpu/lib.rs"+hostile, uri.Path)
	assert.NotContains(t, *race.Message.Text, "[a](b)")
	assert.Empty(t, race.Suppressions)
	assert.Len(t, results[2].Suppressions, 1)
}

func TestFingerprintsSurviveAMoveButNotAnEdit(t *testing.T) {
	result := sample("")
	before, at := readSARIF(t, result)[0].PartialFingerprints, &result.Kernels[0].Properties[0].Findings[0].Locations[0]
	at.Line, at.Source = at.Line+10, "    "+at.Source
	assert.Equal(t, before, readSARIF(t, result)[0].PartialFingerprints)
	at.Source = "*b = 1;"
	assert.NotEqual(t, before, readSARIF(t, result)[0].PartialFingerprints)
}

func TestJUnitCountsEachOutcome(t *testing.T) {
	var suites struct {
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Skipped  int      `xml:"skipped,attr"`
		Texts    []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal([]byte(render(t, "junit", sample(hostile))), &suites))
	assert.Equal(t, []int{5, 1, 2, 1}, []int{suites.Tests, suites.Failures, suites.Errors, suites.Skipped})
	require.Len(t, suites.Texts, 1)
	assert.Contains(t, suites.Texts[0], "</script><img src=x>]]>")
}

func TestGitHubWritesOneCommandForEachAnnotation(t *testing.T) {
	command := regexp.MustCompile(`(?m)^::(\w+) (?:file=[^,:]*,line=(\d+),col=5,endColumn=6,)?title=[^,:]*::.*$`)
	out := render(t, "github", sample(hostile))
	assert.Equal(t, "error 4\nnotice 3\nwarning 9\nnotice 9\nerror \nwarning \n4 kernels: 1 proved, 1 refuted, 1 unknown, 1 unsupported (1 as expected)\n",
		command.ReplaceAllString(out, "$1 $2"))
}

func TestArrivalsAtOneBarrierShareARow(t *testing.T) {
	out := render(t, "html", sample(""))
	rows := regexp.MustCompile(`class="step barrier" transform="translate\(\d+ (\d+)\)"`).FindAllStringSubmatch(out, -1)
	require.Len(t, rows, 2)
	assert.Equal(t, rows[0][1], rows[1][1])
	assert.Equal(t, 2, strings.Count(out, ` faulty"`))
	assert.Contains(t, out, `<path class="clash"`)
}

func TestSARIFEscapesBraces(t *testing.T) {
	assert.Contains(t, render(t, "sarif", sample(" {0} }")), `"text": "unreadable {{0}} }}"`)
}

func TestEveryFormatIsRecognisedAndNothingElse(t *testing.T) {
	results := []*verify.Result{sample(hostile), {Kernels: []*verify.Kernel{}, Shard: &verify.Shard{Share: verify.Share{Index: 2, Count: 2}}}}
	results = append(results, &verify.Result{Kernels: []*verify.Kernel{}, Shard: results[1].Shard, NotBuilt: []verify.NotBuilt{{Name: "k", File: "a.rs", Line: 1, Why: "off"}}})
	for _, k := range sample("").Kernels {
		results = append(results, &verify.Result{Kernels: []*verify.Kernel{k}})
	}
	for _, format := range report.Formats {
		for _, result := range results {
			for _, detail := range []report.Detail{report.Quiet, report.Normal} {
				var out strings.Builder
				require.NoError(t, format.Write(&out, result, report.Options{Detail: detail}))
				assert.True(t, report.IsOwn([]byte(out.String())), out.String())
				assert.False(t, report.IsOwn([]byte("my notes\n"+out.String())), format.Name)
			}
		}
	}
	for _, other := range []string{
		"", "{}", `{"kernels": ["saxpy"]}`, `{"runs": [{"tool": {"driver": {"name": "clippy"}}}]}`, "error: mine\n", "3 kernels to write\n",
		`<?xml version="1.0"?><testsuites name="unit" tests="1"/>`, "<!DOCTYPE html><title>cuq: my notes</title>",
	} {
		assert.False(t, report.IsOwn([]byte(other)), other)
	}
}

func TestAReportIsReadAsPowerShellSavesIt(t *testing.T) {
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(render(t, "json", sample("é")))
	require.NoError(t, err)
	read, err := report.ReadJSON([]byte(saved))
	require.NoError(t, err)
	assert.Equal(t, sample("é"), read)
}
