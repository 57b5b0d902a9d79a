package trusted

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/cuq-verifier/cuq/"

func goList(t *testing.T, arguments ...string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, arguments...)...).Output()
	require.NoError(t, err)
	require.NotEmpty(t, output)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// A mistake in a search may cost a verdict. It must not be able to make one.
func TestTrustedCodeImportsOnlyTrustedCode(t *testing.T) {
	for _, path := range goList(t, "-deps", "./...") {
		if own, ok := strings.CutPrefix(path, module); ok && !strings.HasPrefix(own, "internal/trusted") {
			assert.Contains(t, []string{"mir", "ptx", "coq", "theories"}, own)
		}
	}
}

func TestTheSearchesImportNoDriver(t *testing.T) {
	for _, path := range goList(t, "-deps", module+"internal/search/...") {
		assert.NotRegexp(t, module+"internal/(driver|report)", path)
	}
}

// The driver may compare with proved and refuted, and gets them only from judge.Decide.
func TestTheDriverMakesNoVerdict(t *testing.T) {
	isRuling := func(e ast.Expr) bool {
		name, ok := e.(*ast.SelectorExpr)
		return ok && (name.Sel.Name == "Proved" || name.Sel.Name == "Refuted") && isNamed(name.X, "judge")
	}
	for _, file := range goList(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, module+"internal/driver/...") {
		// An expectation is what the user wrote, and the gate is no property's verdict.
		if file == "" || filepath.Base(file) == "expect.go" {
			continue
		}
		positions := token.NewFileSet()
		tree, err := parser.ParseFile(positions, file, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(tree) {
			var given []ast.Expr
			switch n := node.(type) {
			case *ast.AssignStmt:
				given = n.Rhs
			case *ast.KeyValueExpr:
				given = []ast.Expr{n.Value}
			case *ast.ReturnStmt:
				given = n.Results
			case *ast.CallExpr:
				given = n.Args
			}
			assert.False(t, slices.ContainsFunc(given, isRuling), "%s", positions.Position(node.Pos()))
		}
	}
}

func isNamed(e ast.Expr, name string) bool {
	identifier, ok := e.(*ast.Ident)
	return ok && identifier.Name == name
}
