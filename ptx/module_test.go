package ptx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/ptx"
)

const module = `.version 8.0
.target sm_80, debug
.extern .func (.param .b32 result) vprintf(.param .b64 a, .param .b64 b);
.global .align 1 .b8 $str[2] = {104, 0};
.global .u64 table[1] = {generic($str)+1};
.visible .entry scale(.param .align 8 .b8 x[16], .param .u64 .ptr .global .align 4 y)
.reqntid 32, 1, 1
{
	.pragma "nounroll";
$L__BB0_1:
	.loc 1 3 5, function_name $L__info_string0, inlined_at 1 9 2
	@!%p1 ld.global.L1::no_allocate.v2.f32 {%f1, %f2}, [%rd1+-8];
	shfl.sync.up.b32 %r1|%p2, %r2, 1, 0, -1;
	{ call.uni (retval0), vprintf, (param0, param1); }
$L_brx_0: .branchtargets $L__BB0_1, $L__BB0_1;
	ret;
}
$L__sec_end0:
`

func TestAFileSavedOnWindowsIsTheSameModule(t *testing.T) {
	plain, err := ptx.ParseModule("m.ptx", []byte(module))
	require.NoError(t, err)
	saved, err := ptx.ParseModule("m.ptx", []byte("\ufeff"+strings.ReplaceAll(module, "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, plain, saved)
}

func TestParseModule(t *testing.T) {
	parsed, err := ptx.ParseModule("m.ptx", []byte(module))
	require.NoError(t, err)
	require.Len(t, parsed.Functions, 1)
	f := parsed.Functions[0]
	assert.Equal(t, []ptx.Parameter{{Name: "x", Size: 16}, {Name: "y", Size: 8}}, f.Parameters)
	assert.Equal(t, map[string]int{"$L__BB0_1": 0, "$L_brx_0": 3}, f.Labels)
	assert.Equal(t, map[string][]string{"$L_brx_0": {"$L__BB0_1", "$L__BB0_1"}}, f.Targets)
	assert.Equal(t, 80, parsed.Target)
	require.Len(t, f.Body, 4)
	assert.Equal(t, ptx.Statement{
		Line: 12, Text: "@!%p1 ld.global.L1::no_allocate.v2.f32 {%f1, %f2}, [%rd1+-8]", Guard: "!%p1",
		Opcode: "ld", Modifiers: []string{"global", "L1::no_allocate", "v2", "f32"},
		Arguments: []ptx.Argument{{Parts: []string{"%f1", "%f2"}, IsList: true}, {Parts: []string{"%rd1", "-8"}, IsAddress: true}},
	}, f.Body[0])
	assert.Equal(t, []string{"%r1", "%p2"}, f.Body[1].Arguments[0].Parts)
}

func TestAMalformedModuleNamesItsLine(t *testing.T) {
	for text, message := range map[string]string{
		"":                               "m.ptx:1: malformed PTX: a module starts with `.version`",
		".version 7.0\nret;":             "m.ptx:2: malformed PTX: this belongs inside a function",
		".version 7.0\n.entry k {\nret;": "m.ptx:3: malformed PTX: the body of k does not end",
		".version 7.0\n.entry k {\n#":    "m.ptx:3: malformed PTX",
	} {
		_, err := ptx.ParseModule("m.ptx", []byte(text))
		assert.ErrorContains(t, err, message)
	}
}
