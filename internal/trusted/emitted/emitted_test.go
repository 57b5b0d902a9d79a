package emitted_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// frame has the thread's index in %t, the buffers in %a and %b, the number in %n, and the addresses of the
// thread's own elements in %own and %slot.
const frame = `.version 8.0
.target sm_80
.address_size 64
%s
.visible .entry k(.param .u64 k_a, .param .u64 k_b, .param .u32 k_n) {
	.reg .pred %%p<4>; .reg .b32 %%r<9>, %%t, %%n, %%slot; .reg .b64 %%d<9>, %%a, %%b, %%own;
	.shared .align 16 .b8 s[16];
	ld.param.u64 %%a, [k_a]; ld.param.u64 %%b, [k_b]; ld.param.u32 %%n, [k_n];
	mov.u32 %%t, %%tid.x; mad.wide.u32 %%own, %%t, 4, %%a;
	mov.u32 %%slot, s; mad.lo.s32 %%slot, %%t, 4, %%slot;
	%s
	ret;
}`

const launch = "grid_dim.x == 1 && block_dim.x == 4 && a.len() == 4"

func lower(t *testing.T, declarations, body, requires string) (*kernel.Kernel, error) {
	t.Helper()
	return lowerUnder(t, declarations, body, strings.Trim(launch+" && "+requires, "& "))
}

func lowerUnder(t *testing.T, declarations, body, requires string) (*kernel.Kernel, error) {
	t.Helper()
	module, err := emitted.ReadModule("k.ptx", fmt.Appendf(nil, frame, declarations, body))
	require.NoError(t, err)
	code, _ := module.Lookup("k")
	parameters, err := emitted.ParseParameters(code.Function, []string{"a: *mut u32", "b: *mut u32", "n: u32"})
	require.NoError(t, err)
	config, err := contract.ParseConfig("cuq.toml", fmt.Sprintf("kernels.k.requires = [%q]", requires))
	require.NoError(t, err)
	entry := emitted.Entry{Name: "k", Contract: config.Entries[0].Contract, Code: code, Bind: emitted.Declared(code.Function, parameters, nil), Optimiser: tidy.Optimise}
	entry.IsCPP, entry.Variables = true, map[string]emitted.Variable{"at": {Symbol: "at", Layout: contract.Layout{Shape: contract.IntShape, Size: 4, Type: term.U32}}}
	result, err := emitted.Lower(t.Context(), entry, emitted.Options{})
	if err != nil {
		return nil, err
	}
	return result.Kernel, nil
}

func TestMeaning(t *testing.T) {
	const (
		callee = `.func (.param .b32 r) next(.param .b32 x) { .reg .b32 %v; ld.param.b32 %v, [x]; add.s32 %v, %v, 1; st.param.b32 [r], %v; ret; }`
		call   = `{ .param .b32 x; .param .b32 r; st.param.b32 [x], %t; call.uni (r), next, (x); ld.param.b32 %r1, [r]; } `
		store  = ` mad.wide.u32 %d1, %r1, 4, %a; st.global.u32 [%d1], 1;`
		// Thread 0 writes the cell that all load, and one of them keeps the value.
		hoisted = `setp.eq.u32 %p1, %t, 0; @%p1 st.shared.u32 [s], 7; ld.shared.u32 %r1, [s]; add.s32 %r2, %r1, 1;
			setp.eq.u32 %p2, %t, %n; selp.b32 %r3, %r2, 0, %p2; st.global.u32 [%own], %r3;`
		widened = `setp.lt.u32 %p1, %t, 3; @%p1 st.shared.u32 [%slot], 7; bar.sync 0; ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [s]; `
		either  = `setp.eq.u64 %p1, %b, 0; selp.b64 %d1, %a, %b, %p1; mad.wide.u32 %d2, %t, 4, %d1; st.u32 [%d2], 1;`
		local   = `.local .align 4 .b8 stack[8]; mov.u64 %d1, stack; st.local.v2.u16 [%d1], {0, 0}; st.local.u32 [%d1+4], %t;
			mad.wide.u32 %d2, %n, 4, %d1; ld.local.u32 %r1, [%d2];`
	)
	for name, c := range map[string]struct{ declarations, body, requires, fault string }{
		"own element":                {body: `st.global.u32 [%own], %t;`},
		"next element":               {body: `st.global.u32 [%own+4], %t;`, fault: "memory"},
		"one element":                {body: `st.global.u32 [%a], %t;`, fault: "race"},
		"a sum that wraps":           {body: `add.s32 %r1, %t, -1; add.s32 %r1, %r1, 1;` + store},
		"extension of the sign":      {body: `sub.s32 %r1, %t, 4; mad.wide.s32 %d1, %r1, 4, %a; st.global.u32 [%d1+16], 1;`},
		"extension by zeroes":        {body: `sub.s32 %r1, %t, 4; mad.wide.u32 %d1, %r1, 4, %a; st.global.u32 [%d1+16], 1;`, fault: "memory"},
		"call":                       {declarations: callee, body: call + `and.b32 %r1, %r1, 3;` + store},
		"call's result":              {declarations: callee, body: call + store, fault: "memory"},
		"hoisted load, dropped":      {body: hoisted, requires: "n == 0"},
		"hoisted load, used":         {body: hoisted, requires: "n == 1", fault: "race"},
		"widened load, dropped":      {body: widened + `st.global.u32 [%own], %r3;`},
		"widened load, used":         {body: widened + `st.global.u32 [%own], %r4;`, fault: "memory"},
		"dropped load out of bounds": {body: `ld.global.u32 %r1, [%own+4];`, fault: "memory"},
		"load before a barrier": {
			body:  `st.shared.u32 [%slot], 1; ld.shared.u32 %r1, [s]; bar.sync 0; setp.eq.u32 %p1, %t, 1; @%p1 st.global.u32 [%a], %r1;`,
			fault: "race",
		},
		"either buffer":                  {body: either, requires: "(b.is_null() || b.len() >= 4)"},
		"the shorter buffer":             {body: either, requires: "b.len() <= 3", fault: "memory"},
		"local array":                    {body: local + `ld.global.u32 %r2, [%own];mad.wide.u32 %d3, %r1, 4, %a; st.global.u32 [%d3], 1;`, requires: "n == 1"},
		"past a local array":             {body: local, requires: "n == 2", fault: "memory"},
		"table":                          {declarations: `.const .align 4 .u32 order[4] = {3, 1, 0, 2};`, body: `mov.u64 %d2, order; mad.wide.u32 %d2, %t, 4, %d2; ld.const.u32 %r1, [%d2];` + store},
		"variable of the host":           {declarations: `.global .align 4 .u32 at = 0;`, body: `ld.global.u32 %r1, [at]; add.s32 %r1, %r1, %t;` + store, fault: "memory"},
		"variable named like a constant": {declarations: `.global .align 4 .u32 alloc_$ = 0;`, body: `ld.global.u32 %r1, [alloc_$]; add.s32 %r1, %r1, %t;` + store, fault: "memory"},
		"variable in a contract":         {declarations: `.global .align 4 .u32 at;`, body: `ld.global.u32 %r1, [at]; add.s32 %r1, %r1, %t;` + store, requires: "*at == 0"},
		"volatile data":                  {body: `ld.volatile.global.u32 %r1, [%a]; st.volatile.global.u32 [%own], %r1;`, fault: "race"},
		"volatile flag":                  {body: `ld.volatile.global.u32 %r1, [%a]; setp.eq.u32 %p1, %r1, 0; @%p1 st.volatile.global.u32 [%own], 1;`},
		"texel as data":                  {body: `tex.1d.v4.u32.s32 {%r1, %r2, %r3, %r4}, [%d1, {%t}]; st.global.u32 [%own], %r1;`},
		"racy coordinate of a texel": {
			body:  `ld.global.u32 %r5, [%a]; tex.2d.v4.u32.s32 {%r1, %r2, %r3, %r4}, [%d1, {%t, %r5}]; st.global.u32 [%own], %r1;`,
			fault: "race",
		},
		"guarded barrier": {body: `setp.eq.u32 %p1, %t, 0; @%p1 bar.sync 0;`, fault: "barrier"},
		"trap":            {body: `setp.eq.u32 %p1, %t, %n; @%p1 trap;`, requires: "n <= 3", fault: "panic"},
		"unreached trap":  {body: `setp.eq.u32 %p1, %t, %n; @%p1 trap;`, requires: "n > 3"},
	} {
		t.Run(name, func(t *testing.T) {
			k, err := lower(t, c.declarations, c.body, c.requires)
			require.NoError(t, err)
			var faults []string
			for _, refutation := range refute.Quick(t.Context(), k) {
				assert.Nil(t, refutation.RestsOn)
				faults = append(faults, refutation.Witness.Fault.String())
			}
			if c.fault != "" {
				assert.Contains(t, faults, c.fault)
				return
			}
			assert.Empty(t, faults)
			assert.Empty(t, prove.Prove(t.Context(), k, prove.Options{}).Open)
		})
	}
}

// Each body is correct for any n, and is refuted once an edit breaks it.
func TestOptimisedCode(t *testing.T) {
	const (
		index = `mov.u32 %r1, %ctaid.x; mad.lo.s32 %r1, %r1, 4, %t; setp.ge.u32 %p1, %r1, %n; @%p1 ret;`
		moved = `mad.wide.u32 %d1, %r2, 4, %b; ld.global.u32 %r3, [%d1]; mad.wide.u32 %d2, %r1, 4, %a; st.global.u32 [%d2], %r3;`
	)
	for name, c := range map[string]struct{ body, requires, right, wrong string }{
		"division by multiplication": {
			index + `mul.wide.u32 %d3, %r1, -1431655765; shr.u64 %d3, %d3, 33; cvt.u32.u64 %r4, %d3; mul.lo.s32 %r4, %r4, 3; sub.s32 %r2, %r1, %r4;` + moved,
			"b.len() == 3", "%r4, 3;", "%r4, 2;",
		},
		"or as a sum": {index + `shl.b32 %r4, %r1, 2; or.b32 %r2, %r4, %t;` + moved, "n <= 1 << 20 && b.len() == 4 * n", "%r1, 2;", "%r1, 3;"},
		"remainder first": {
			`and.b32 %r1, %n, 1; mov.u64 %d1, %own; setp.eq.u32 %p1, %r1, 0; @%p1 bra pairs;
			single: st.global.u32 [%d1], 0; add.s64 %d1, %d1, 16; add.s32 %r1, %r1, -1; setp.ne.u32 %p1, %r1, 0; @%p1 bra single;
			pairs: and.b32 %r2, %n, -2; setp.eq.u32 %p1, %r2, 0; @%p1 ret;
			pair: st.global.u32 [%d1], 0; st.global.u32 [%d1+16], 0; add.s64 %d1, %d1, 32; add.s32 %r2, %r2, -2; setp.ne.u32 %p1, %r2, 0; @%p1 bra pair;`,
			"grid_dim.x == 1 && a.len() == 4 * n", "%d1, 32;", "%d1, 48;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			requires := "block_dim.x == 4 && a.len() >= n && " + c.requires
			k, err := lowerUnder(t, "", c.body, requires)
			require.NoError(t, err)
			assert.Empty(t, prove.Prove(t.Context(), k, prove.Options{}).Open)
			k, err = lowerUnder(t, "", strings.Replace(c.body, c.right, c.wrong, 1), requires)
			require.NoError(t, err)
			assert.NotEmpty(t, refute.Quick(t.Context(), k))
		})
	}
}

// A comparison of floats has so few values that the prover enumerates it, although it cannot look inside.
func TestAComparisonOfFloatsInAnIndex(t *testing.T) {
	const body = `xor.b32 %r1, %t, 5; cvt.rn.f32.u32 %r1, %r1; xor.b32 %r2, %t, 9; cvt.rn.f32.u32 %r2, %r2;
		setp.lt.f32 %p1, %r1, %n; setp.lt.f32 %p2, %r2, %n; xor.pred %p3, %p1, %p2; @!%p3 ret;
		selp.b32 %r3, 64, 0, %p1; xor.b32 %r4, %t, 7; add.s32 %r4, %r4, %r3; mad.wide.u32 %d1, %r4, 4, %a; st.global.u32 [%d1], 1;`
	k, err := lowerUnder(t, "", body, "grid_dim.x == 1 && block_dim.x == 64 && a.len() == 128")
	require.NoError(t, err)
	assert.Empty(t, prove.Prove(t.Context(), k, prove.Options{}).Open)
}

func TestRefusals(t *testing.T) {
	for reason, c := range map[string]struct{ declarations, body string }{
		"derives from no parameter": {body: `ld.global.u64 %d1, [%a]; st.global.u32 [%d1], 1;`},
		"of another space":          {body: `st.shared.u32 [%own], 1;`},
		"`suld` is not supported":   {body: `suld.b.1d.b32.trap %r1, [%a, {%t}];`},
		"does not define `f`":       {declarations: `.extern .func f();`, body: `call.uni f, ();`},
		"it is recursive":           {declarations: `.func f() { call.uni f, (); ret; }`, body: `call.uni f, ();`},
		"a string that is no constant": {
			declarations: `.extern .func vprintf(.param .b64 f, .param .b64 x); .global .align 1 .b8 $str[3] = {37, 115};`,
			body: `.local .align 8 .b8 stack[8]; st.local.u64 [stack], %a; cvta.local.u64 %d1, stack; cvta.global.u64 %d2, $str;
				{ .param .b64 f; .param .b64 x; st.param.b64 [f], %d2; st.param.b64 [x], %d1; call.uni vprintf, (f, x); }`,
		},
		"that the kernel writes": {body: `ld.global.nc.u32 %r1, [%own]; st.global.u32 [%own], %r1;`},
	} {
		t.Run(reason, func(t *testing.T) {
			_, err := lower(t, c.declarations, c.body, "")
			var unsupported *kernel.Unsupported
			require.ErrorAs(t, err, &unsupported)
			assert.ErrorContains(t, err, reason)
		})
	}
}
