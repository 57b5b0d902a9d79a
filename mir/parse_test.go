package mir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `// WARNING: This output format is intended for human consumers only
fn k(_1: *mut u32, _2: (u8, u8)) -> () {
    debug out => _1;                     // in scope 0 at k.rs:3:10: 3:13
    let mut _0: ();                      // return place in scope 0 at k.rs:3:30: 3:30
    scope 1 (inlined store::<u32>) {     // at k.rs:4:5: 4:15
        let _3: &str;                    // in scope 1 at lib/a b.rs:9:9: 9:10
    }

    bb0: {
        _3 = const "; // scope 0 at x.rs:1:1: 1:2"; // scope 1 at lib/a b.rs:9:13: 9:20
        asm!("one;
two;", options()) -> [return: bb1, unwind unreachable]; // scope 0 at k.rs:5:5: 5:9
    }

    bb1: {
        return;                          // scope 0 at no-location
    }
}

alloc1 (static: TABLE, size: 20, align: 4) {
    0x00 │ 2f 2a __ 7d 00 00 00 00 ╾─alloc2+0x4<imm>─╼ │ /*░}....╾──────╼
    0x10 │ 01 02 03 04                                     │ ....
}

alloc2 (extern static: OUTSIDE)

const N: usize = const 4_usize;

fn <impl at k.rs:7:1: 7:7>::new() -> () {
    let mut _0: ();
    bb0: {
        return;
    }
}

// MIR FOR CTFE
fn <impl at k.rs:7:1: 7:7>::new() -> () {
    let mut _0: ();
    bb0: {
        return;
    }
}
`

func parseAll(text string) (*Dump, error) {
	dump, err := Parse("test.mir", []byte(text))
	if err != nil {
		return nil, err
	}
	for _, item := range dump.Items {
		if _, err := item.Body(); err != nil {
			return nil, err
		}
	}
	return dump, nil
}

func TestDump(t *testing.T) {
	for name, text := range map[string]string{
		"plain":           sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"byte order mark": "\uFEFF" + sample,
		"no last newline": strings.TrimSuffix(sample, "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			dump, err := parseAll(text)
			require.NoError(t, err)
			require.Len(t, dump.Items, 3)
			assert.Len(t, dump.Lookup("<impl at k.rs:7:1: 7:7>::new"), 1, "the copy for const evaluation is left out")
			assert.Equal(t, &Assign{local(0), &Use{integer("usize", 4)}}, dump.Lookup("N")[0].body.Blocks[0].Statements[0].Kind)

			k := dump.Lookup("k")[0].body
			assert.Equal(t, 2, k.ArgCount)
			assert.Equal(t, "(u8, u8)", k.Locals[2].Type.String())
			assert.Equal(t, "out", k.Vars[0].Name)
			assert.Equal(t, []Span{{"lib/a b.rs", 9, 13, 9, 20}, {"k.rs", 4, 5, 4, 15}}, k.CallStack(k.Blocks[0].Statements[0].Site))
			assert.Equal(t, &InlineAsm{Template: "one;\ntwo;", Target: 1}, k.Blocks[0].Terminator.Kind)
			assert.Equal(t, Site{DumpLine: 16}, k.Blocks[1].Terminator.Site)

			table := dump.Alloc(1)
			assert.Equal(t, "TABLE", table.Static)
			assert.Equal(t, "/*\x00}"+strings.Repeat("\x00", 12)+"\x01\x02\x03\x04", string(table.Bytes))
			assert.Equal(t, []bool{true, true, false, true}, table.Init[:4])
			assert.Equal(t, []AllocPointer{{At: 8, Alloc: 2, Offset: 4}}, table.Pointers)
			assert.Equal(t, &Alloc{ID: 2, Static: "OUTSIDE", Extern: true}, dump.Alloc(2))
		})
	}
}

func TestMalformedDumps(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"// WARNING", "#![no_std]", "test.mir:1: expected a MIR function"},
		{"_1: *mut u32", "_7: *mut u32", "test.mir:2: expected parameter _1"},
		{"out => _1", "out => _9", "test.mir:3: _9 is not declared"},
		{"let _3", "let _2", "test.mir:6: _2 is declared twice"},
		{"let _3", "let _999999999", "test.mir:6: number 999999999 is out of range"},
		{"_3 = const", "_4 = const", "test.mir:10: _4 is not declared"},
		{"_3 = const", "(_3 = const", "test.mir:10: a ')' is missing"},
		{`1:2";`, "1:2;", "test.mir:10: a string is not closed"},
		{"// scope 1 at", "// scope 5 at", "test.mir:10: scope 5 is not declared"},
		{"return: bb1", "return: bb2", "test.mir:11: bb2 does not exist"},
		{"bb1: {", "bb5: {", "test.mir:15: expected a declaration or bb1"},
		{"return; ", "return ", "test.mir:16: expected a semicolon"},
		{"return; ", "// ", "test.mir:17: a block has no terminator"},
		{"size: 20", "size: 21", "test.mir:20: alloc1 lists 20 bytes, but its size is 21"},
	} {
		_, err := parseAll(strings.Replace(sample, c.old, c.replacement, 1))
		var syntax *SyntaxError
		if assert.ErrorAs(t, err, &syntax, c.want) {
			assert.Contains(t, syntax.Error(), c.want)
		}
	}
}

func TestAnItemThatIsCutShortIsAnError(t *testing.T) {
	for end := strings.Index(sample, "fn k") + 1; end <= strings.Index(sample, "\n}\n")+1; end++ {
		_, err := parseAll(sample[:end])
		require.ErrorContains(t, err, "test.mir:2: ", "cut at byte %d", end)
	}
}

func TestNestingIsCapped(t *testing.T) {
	const depth = 1_000_000
	nested := func(open, shut string, n int) string { return strings.Repeat(open, n) + "u8" + strings.Repeat(shut, n) }
	for _, pair := range [][2]string{{"(", ",)"}, {"[", "]"}, {"A<", ">"}, {"&", ""}, {"fn() -> ", ""}, {"dyn ", ""}} {
		_, err := parseAll(strings.Replace(sample, "&str", nested(pair[0], pair[1], depth), 1))
		require.ErrorContains(t, err, "test.mir:6: ")
		assert.ErrorContains(t, err, "nests too deeply")
		assert.Less(t, len(err.Error()), 200, "the message quotes little of the line")

		_, err = ParseType(nested(pair[0], pair[1], maxNesting/2))
		assert.NoError(t, err, pair[0])
	}
	_, err := parseAll(strings.Replace(sample, "_3 =", strings.Repeat("(*", depth)+"_1"+strings.Repeat(")", depth)+" =", 1))
	assert.ErrorContains(t, err, "test.mir:10: the line nests too deeply")
}

func TestMentions(t *testing.T) {
	dump, err := Parse("test.mir", []byte("const A: core::a::B<hardcore::C, m::core::D> = const 1_u8;\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"core::a", "core::a::B"}, dump.Mentions("core"))
}

// FuzzParse checks that any text gives a dump or a syntax error, and no panic.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("const A: [u8; 2] = const *b\"\\x00a\";\nconst B: P = const P {{ a: (i8::MIN, '\\n'), b: {alloc1: &u8} }};\n")
	f.Add("fn f(_1: <T as a::Tr<fn(u8) -> !>>::X) -> u8 {\nlet _0: u8;\nbb0: {\n((_1 as A).0: [u8; 2])[1..2] = Neg(move _0);\n" +
		"switchInt(copy _0) -> [0: bb0, otherwise: bb0];\n}\n}\n")
	f.Fuzz(func(t *testing.T, text string) {
		dump, err := parseAll(text)
		if err == nil {
			dump.Mentions("core")
			return
		}
		var syntax *SyntaxError
		require.ErrorAs(t, err, &syntax)
		assert.Positive(t, syntax.Line)
	})
}
