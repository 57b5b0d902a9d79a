package report

import (
	"fmt"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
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
	{"termination", "Hang", "Every launch ends."},
	{"resources", "Resources", "Shared memory and the parameters are within the architecture's limits."},
	{"ptx", "PTX synchronisation", "The emitted PTX keeps the synchronisation of the MIR."},
	{"launch", "Launch site", "Each launch in the workspace's host code meets the contract and every assumption."},
	{"contract", "Contract or configuration", "The kernel's contract, hints and entry in cuq.toml are well formed and up to date."},
}

// SARIF writes a SARIF 2.1.0 log, with a result for all but the proofs.
func SARIF(w io.Writer, result *verify.Result, options Options) error {
	driver := sarif.NewToolComponent().WithName("cuq").WithVersion(options.Version)
	for _, rule := range rules {
		summary, meaning := sarif.NewMultiformatMessageString().WithText(rule.summary), sarif.NewMultiformatMessageString().WithText(rule.meaning)
		driver.AddRule(sarif.NewReportingDescriptor().WithID(rule.id).WithShortDescription(summary).WithFullDescription(meaning).WithHelp(meaning))
	}
	invocation := sarif.NewInvocation().WithExecutionSuccessful(!result.HasErrors())
	for _, text := range result.Errors {
		invocation.AddToolExecutionNotification(sarifNotification("error", text))
	}
	for _, text := range runWarnings(result) {
		invocation.AddToolExecutionNotification(sarifNotification("warning", text))
	}
	for _, n := range result.NotBuilt {
		invocation.AddToolExecutionNotification(sarifNotification("note", n.String()).AddLocation(sarifLocation(n.Location())))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).AddInvocation(invocation).WithColumnKind("unicodeCodePoints")
	seen := map[string]int{}
	for _, k := range result.Kernels {
		for _, m := range messages(k, Normal) {
			if !m.is(judge.Proved) {
				run.AddResult(sarifResult(k, m, seen))
			}
		}
	}
	log := sarif.NewReport().AddRun(run)
	log.Schema = sarifSchema
	return writeJSON(w, log)
}

func sarifNotification(level, text string) *sarif.Notification {
	return sarif.NewNotification().WithLevel(level).WithMessage(sarifText(text))
}

// sarifResult counts each fingerprint in seen, so that no two results share one.
func sarifResult(k *verify.Kernel, m message, seen map[string]int) *sarif.Result {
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
	main := sarifLocation(locations[0]).AddLogicalLocation(sarif.NewLogicalLocation().WithFullyQualifiedName(k.Name).WithKind("function"))
	r := sarif.NewResult().WithRuleID(rule).WithLevel(level).WithMessage(sarifText(m.title() + ": " + m.prose())).AddLocation(main)
	r.PartialFingerprints = map[string]string{"cuq/v1": fmt.Sprintf("%s:%d", identity, seen[identity])}
	r.Properties = sarif.NewPropertyBag().Add("kernel", k.Name).Add("kind", m.kind)
	for i, at := range locations[1:] {
		r.AddRelatedLocation(sarifLocation(at).WithID(i + 1))
	}
	if m.excused {
		r.AddSuppression(sarif.NewSuppression().WithKind("external").WithStatus("accepted").WithJustification(k.Expected.Reason))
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

func sarifText(text string) *sarif.Message {
	return sarif.NewMessage().WithText(sarifEscapes.Replace(Printable(text)))
}

func sarifLocation(at verify.Location) *sarif.Location {
	location := sarif.NewLocation()
	if at.Label != "" {
		location.Message = sarifText(at.Label)
	}
	if at.Line < 1 {
		return location
	}
	uri := url.URL{Path: pathOf(at)}
	if path.IsAbs(uri.Path) {
		uri.Scheme = "file"
	}
	region := sarif.NewRegion().WithStartLine(at.Line)
	if at.Column > 0 && at.EndColumn > at.Column {
		region.WithStartColumn(at.Column).WithEndColumn(at.EndColumn)
	}
	return location.WithPhysicalLocation(sarif.NewPhysicalLocation().WithArtifactLocation(sarif.NewArtifactLocation().WithURI(uri.String())).WithRegion(region))
}
