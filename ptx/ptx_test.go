package ptx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/ptx"
)

func showOperand(o ptx.Operand) string {
	text := map[ptx.OperandKind]string{
		ptx.Placeholder: fmt.Sprint("$", o.Index), ptx.Declared: o.Name, ptx.Special: "special" + o.Name,
		ptx.Symbol: "&" + o.Name, ptx.Immediate: fmt.Sprintf("%#x", o.Value), ptx.Sink: "_",
	}[o.Kind]
	if o.Negated {
		return "!" + text
	}
	return text
}

// show lists every field of an instruction that is set.
func show(in ptx.Instruction) string {
	words := []string{string(in.Op), in.Mode, string(in.Semantics), string(in.Scope), string(in.Space)}
	for _, ty := range []ptx.Type{in.Type, in.From} {
		if ty != (ptx.Type{}) {
			words = append(words, ty.String())
		}
	}
	if in.FlushToZero {
		words = append(words, "ftz")
	}
	for _, result := range in.Results {
		words = append(words, showOperand(result)+"=")
	}
	if in.Address != nil {
		words = append(words, fmt.Sprintf("[%s%+d]", showOperand(in.Address.Base), in.Address.Offset))
	}
	for _, source := range in.Sources {
		words = append(words, showOperand(source))
	}
	if in.Guard != nil {
		words = append(words, "if", showOperand(*in.Guard))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestInstructionsDecode(t *testing.T) {
	for text, expected := range map[string]string{
		"ld.u32 {0}, [{1}]":                                   "ld weak u32 $0= [$1+0]",
		"ld.acquire.gpu.global.u64 {0}, [{1}+-8]":             "ld acquire gpu global u64 $0= [$1-8]",
		"ld.global.nc.L2::128B.v2.f32 {{{0}, _}}, [{2}+0x10]": "ld nc weak global f32 $0= _= [$2+16]",
		"ld.volatile.shared::cta.s8 {0}, [buf + 010]":         "ld volatile shared s8 $0= [&buf+8]",
		"@!p st.release.sys.b32 [{0}], -1":                    "st release sys b32 [$0+0] -0x1 if !p",
		"st.cs.v4.u8 [{0}], {{1, 2U, 0b11, {1}}}":             "st weak u8 [$0+0] 0x1 0x2 0x3 $1",
		"atom.add.f32 {0}, [{1}], 1.0":                        "atom add relaxed gpu f32 $0= [$1+0] 0x3f800000",
		"atom.cas.acq_rel.cta.b32 {0}, [{1}], {2}, {3}":       "atom cas acq_rel cta b32 $0= [$1+0] $2 $3",
		"red.release.global.inc.u32 [{0}], 7":                 "red inc release gpu global u32 [$0+0] 0x7",
		"fence.cta":                                           "fence acq_rel cta",
		"fence.sc.sys":                                        "fence sc sys",
		"membar.gl":                                           "fence sc gpu",
		"barrier.cta.sync.aligned 0":                          "bar sync 0x0",
		"bar.red.popc.u32 {0}, 0, !p":                         "bar popc u32 $0= 0x0 !p",
		"bar.red.or.pred q, 0, p":                             "bar or pred q= 0x0 p",
		"bar.warp.sync {0}":                                   "bar.warp.sync $0",
		"shfl.sync.down.b32 {0}|p, {1}, {2}, 31, 0xffffffff":  "shfl.sync down b32 $0= p= $1 $2 0x1f 0xffffffff",
		"vote.sync.ballot.b32 {0}, 1, {1}":                    "vote.sync ballot b32 $0= 0x1 $1",
		"mov.u32 {0}, %tid.x":                                 "mov u32 $0= special%tid.x",
		"mov.u32 {0}, WARP_SZ":                                "mov u32 $0= 0x20",
		"mov.b32 {0}, 0f7F800000":                             "mov b32 $0= 0x7f800000",
		"mov.f64 {0}, -2e0":                                   "mov f64 $0= 0xc000000000000000",
		"mov.b64 {{{0}, {1}}}, {2}":                           "mov b64 $0= $1= $2",
		"mov.b64 {0}, {{{1}, {2}}}":                           "mov b64 $0= $1 $2",
		"cvta.shared.u64 {0}, dynamic_shared":                 "cvta shared u64 $0= &dynamic_shared",
		"cvta.to.global.u64 {0}, {1}":                         "cvta to global u64 $0= $1",
		"cvt.u64.u32 {0}, {1}":                                "cvt u64 u32 $0= $1",
		"cvt.rzi.s32.f32 {0}, 0.5":                            "cvt rzi s32 f32 $0= 0x3f000000",
		"cvt.rn.f32.f64 {0}, {1}":                             "cvt rn f32 f64 $0= $1",
		"setp.hs.u32 p|q, {0}, 4":                             "setp ge u32 p= q= $0 0x4",
		"selp.u32 {0}, 1, 0, p":                               "selp u32 $0= 0x1 0x0 p",
		"mul.hi.u32 {0}, {1}, {2}":                            "mul hi u32 $0= $1 $2",
		"mad.rn.f32 {0}, {1}, {2}, {3}":                       "fma f32 $0= $1 $2 $3",
		"and.pred p, p, !q":                                   "and pred p= p !q",
		"div.rn.f32 {0}, {1}, {2}":                            "div f32 $0= $1 $2",
		"div.full.f32 {0}, {1}, {2}":                          "approx div f32 $0= $1 $2",
		"ex2.approx.ftz.f32 {0}, {1}":                         "approx ex2 f32 ftz $0= $1",
		"cvt.rn.bf16x2.f32 {0}, {1}, {2}":                     "cvt rn bf16x2 f32 $0= $1 $2",
		"elect.sync _|p, -1":                                  "elect.sync u32 _= p= -0x1",
		"match.all.sync.b64 {0}|p, {1}, -1":                   "match.sync all b64 $0= p= $1 -0x1",
		"@p fma.rz.ftz.f32 {0}, {1}, 1.5, {3}":                "opaque fma.rz.ftz.f32 $0= $1 $3 if p",
		"setp.lt.and.f16x2 p|q, {0}, {1}, !p":                 "opaque setp.lt.and.f16x2 p= q= $0 $1 !p",
		"set.eq.f32.s32 {0}, {1}, {2}":                        "opaque set.eq.f32.s32 $0= $1 $2",
		"min.f32 {0}, {1}, {2}, {3}":                          "opaque min.f32 $0= $1 $2 $3",
		"mov.v2.b32 {{{0}, _}}, {{{1}, {2}}}":                 "opaque mov.v2.b32 $0= _= $1 $2",
		"vadd.u32.u32.u32 {0}.h1, {1}.b0, {2}, {3}":           "opaque vadd.u32.u32.u32 $0= $1 $2 $3",
		"nanosleep.u32 20":                                    "nanosleep u32 0x14",
		"@p trap":                                             "trap if p",
	} {
		template, err := ptx.ParseTemplate(".reg .pred p, q; "+text+";", nil)
		if assert.NoError(t, err) {
			require.Len(t, template.Instructions, 1)
			assert.Equal(t, expected, show(template.Instructions[0]))
			assert.Equal(t, text, template.Instructions[0].Text)
		}
	}
}

func TestDeclarationsAndScopes(t *testing.T) {
	template, err := ptx.ParseTemplate(`.extern .shared .align 16 .b8 dynamic[]; // \n trap;
		{{ .reg.b32 %r<2>; /* exit; */
		.shared .align {1} .f32 buf[{2}][2]; {{ .reg .b64 %r1; mov.u64 %r1, buf; }} mov.b32 %r1, {0}; }}
		{{ .shared .u16 buf; cvta.shared.u64 {0}, buf; }}`, map[int]string{1: "8", 2: "32"})
	require.NoError(t, err)
	b32, b64 := ptx.Type{Class: 'b', Bits: 32}, ptx.Type{Class: 'b', Bits: 64}
	assert.Equal(t, []ptx.Register{{Name: "%r0", Type: b32}, {Name: "%r1", Type: b32}, {Name: "%r1#2", Type: b64}}, template.Registers)
	assert.Equal(t, []ptx.Shared{
		{Name: "dynamic", Align: 16, Extern: true}, {Name: "buf", Align: 8, Size: 256}, {Name: "buf#2", Align: 2, Size: 2},
	}, template.Shared)
	var shown []string
	for _, instruction := range template.Instructions {
		shown = append(shown, show(instruction))
	}
	assert.Equal(t, []string{"mov u64 %r1#2= &buf", "mov b32 %r1= $0", "cvta shared u64 $0= &buf#2"}, shown)
}

func TestAnythingElseIsAnErrorWithItsText(t *testing.T) {
	for text, reason := range map[string]string{
		"wgmma.fence.sync.aligned":           "the instruction `wgmma`",
		"ld.mmio.relaxed.sys.u32 {0}, [{1}]": "the modifier `.mmio`",
		"fence.sc.cluster":                   "combination",
		"add.sync.s32 {0}, {1}, {2}":         "the modifier `.sync`",
		"add.cc.u16 {0}, {1}, {2}":           "combination",
		"vadd {0}, {1}, {2}":                 "combination",
		"add.f16 {0}, [{1}], {2}":            "an address cannot",
		"add.f16 1, {1}, {2}":                "a register is needed",
		"mov.b128 {0}, x":                    "`x` is no declared register",
		"add.u32 {0}, {1}.b0, 1":             "`.b0` cannot",
		"setmaxnreg.inc.sync.aligned.u32 64": "the instruction `setmaxnreg`",
		"red.acquire.add.u32 [{0}], 1":       "the modifier `.acquire`",
		"ld.acquire.u32 {0}, [{1}]":          "combination",
		"ld.gpu.u32 {0}, [{1}]":              "combination",
		"atom.cta.sys.add.u32 {0}, [{1}], 1": "combination",
		"shfl.down.b32 {0}, {1}, 1, 31":      "combination",
		"bar.sync 1, 64, 2":                  "1 operands",
		"ld.v4.u32 {{{0}, {1}}}, [{2}]":      "a vector of 4",
		"ld.u32 {0}, {1}":                    "an address in brackets",
		"ld.u32 {0}, [{1}+4294967296]":       "no 32-bit integer",
		"add.u32 {0}|p, {1}, 1":              "a single value",
		"add.u32 1, {1}, 1":                  "a register is needed",
		"add.u32 {0}, r, 1":                  "`r` is no declared register",
		"add.u32 {0}, p, 1":                  "a predicate cannot",
		"add.u32 {0}, {1}, 1.5":              "no constant of type .u32",
		"add.u32 {0}, {1}, 09":               "no 64-bit integer",
		"mov.f32 {0}, 1":                     "no constant of type .f32",
		"mov.f64 {0}, 0f3F800000":            "no constant of type .f64",
		"mov.u32 {0}, %envreg3":              "special register",
		"@{0} trap":                          "a predicate is needed",
		"again: bra again":                   "the syntax at",
		"mov.u32 {0},":                       "is missing",
		".local .b8 x[4]":                    "the syntax at",
		".reg .tf32 h":                       "the type `.tf32`",
		".reg .b32 p":                        "cannot be declared",
		".reg .b32 r<99999999>":              "a size from 1",
		".reg .b32 r[2]":                     "only a type and a name",
		".shared .b8 x[]":                    "a size from 1",
		".shared .b8 x[65536][65536]":        "a size from 1",
		".shared .align 3 .b8 x[4]":          "no power of two",
		".extern .shared .b8 x[4]":           "without a length",
	} {
		_, err := ptx.ParseTemplate(".reg .pred p; "+text+"; exit;", nil)
		var failure *ptx.Error
		if assert.ErrorAs(t, err, &failure, text) {
			assert.Equal(t, text, failure.Text)
			assert.Contains(t, failure.Reason, reason, text)
		}
	}
}

func TestScopesMustBeWhole(t *testing.T) {
	for text, reason := range map[string]string{
		"{{ trap;": "never closed", "trap; }}": "closes no scope", "trap": "is missing",
		"{{ .shared .b8 x[4]; }} mov.u64 {0}, x;": "outside the scope",
	} {
		_, err := ptx.ParseTemplate(text, nil)
		assert.ErrorContains(t, err, reason)
	}
}

func FuzzParseTemplate(f *testing.F) {
	f.Add("{{ .reg .pred p; .shared .align 4 .b8 x[8]; @!p ld.v2.f32 {{{0}, _}}, [x+4]; shfl.sync.up.b32 {0}|p, 0f00000000, 1, 0, -1; }}")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := ptx.ParseTemplate(text, nil); err != nil {
			var failure *ptx.Error
			require.ErrorAs(t, err, &failure)
		}
	})
}
