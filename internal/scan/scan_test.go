package scan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// samples give each definition as NAME:LINE-END.
var samples = []struct{ file, text, definitions, imports string }{
	{"a.py", `"""def hidden(): pass"""
import os.path, re as r
from ..core import (a as b,
    c)
LIMIT = 3
class Cart(Base):
    @property
    async def total(self):
        def inner(): pass
        return """
class NotOne:
"""

    def add(self, x=(1,
  2)): pass
def last(): from . import late
`, "LIMIT:5-5 Cart:6-15 total:8-12 add:14-15 last:16-16", "./../core/a ./../core/c ./late os/path re"},
	{"Cart.java", `import static org.x.Util.max;
import org.y.*;
/* class Hidden { */
public class Cart<T> extends Base implements A, B {
    String s = "void no() {";
    @Override @Marked(1) Cart() throws A, b.C {
        if (ok(Cart.class)) { run(new Thing() { }); }
    }
    <U> List<U> map(int x) { synchronized (this) { return null; } }
    record Pair(int a) { }
}`, "Cart:4-11 Cart:6-8 map:9-9 Pair:10-10", "org/x/Util/max org/y"},
	{"a.go", "package a\nimport (\n\t\"fmt\"\n\tx \"example.com/m/inner\"\n)\ntype Cart struct {\n\tn int\n}\ntype ID string\n" +
		"func (c *Cart) Total(f func()) (map[string]struct{}, error) {\n\tif ok() {\n\t\ts := `\nfunc no() {`\n\t}\n}\nfunc New[T any]() {}\n",
		"Cart:6-8 ID:9-9 Total:10-15 New:16-16", "example.com/m/inner fmt"},
	{"a.js", `import x from './x.js';
const y = require("../y"), quote = /['{]/;
(function () {
  function named(a) { return a / 2 / 3; }
  const arrow = async (a, b) => {
    if (a) { go(); }
  };
  const o = { member: function () { }, short(a) { } };
})();
export default class Cart extends Base { static async load() { } }`, "named:4-4 arrow:5-7 member:8-8 short:8-8 Cart:10-10 load:10-10", "../y ./x.js"},
	{"a.ts", `import type { T } from "@/types";
export interface Item { price(): number; }
export type Kind = "a" | "b";
export function sum<T>(xs: T[]): Promise<number> {
}
class Cart { private total(x?: number): Map<string, number[]> { return c ? f(x) : g(x); } }
const twice = (n: number): number => n * 2;`, "Item:2-2 Kind:3-3 sum:4-5 Cart:6-6 total:6-6 twice:7-7", "@/types"},
	{"a.cpp", `#include "shop/cart.h"
#include <vector>
class Later;
template <class T> struct API Box : public Base<T> { };
Cart::Cart(int n) : n_(n), m_(1'000) {
  for (;;) { auto s = R"x(void no() {)x"; }
}
auto Cart::total() const noexcept -> int { return 0; }`, "Box:4-4 Cart:5-7 total:8-8", "shop/cart.h vector"},
}

func TestOutline(t *testing.T) {
	for _, s := range samples {
		for _, ending := range []string{"\n", "\r\n"} {
			o := LanguageOf(s.file).Outline(strings.ReplaceAll(s.text, "\n", ending))
			var got []string
			for _, d := range o.Definitions {
				got = append(got, fmt.Sprintf("%s:%d-%d", d.Name, d.Line, d.End))
			}
			if diff := cmp.Diff([]string{s.definitions, s.imports}, []string{strings.Join(got, " "), strings.Join(o.Imports, " ")}); diff != "" {
				t.Errorf("%s with %q:\n%s", s.file, ending, diff)
			}
		}
	}
}

func TestSkeleton(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       Skeleton
	}{
		{"a.py", samples[0].text, Skeleton{"def hidden(): pass", strings.Fields("Cart total inner add last"), strings.Fields("os path re core a c late")}},
		{"a.py", "# note\n'''\n    One\\x21\n\n      two\\\nthree\n    ''' 'x'\nfrom a.b import *", Skeleton{Doc: "One!\n\n  twothree\nx", Imports: []string{"a", "b", "*"}}},
		{"a.py", `"` + strings.Repeat("é", 301) + `"`, Skeleton{Doc: strings.Repeat("é", 300)}},
		{"a.py", "'not a docstring'.strip()", Skeleton{}},
		{"a.py", "def f(): return '\xe9'", Skeleton{}},
		{"a.go", samples[2].text, Skeleton{}},
		{"A.java", "/** Licence */ import static a.b.*; class A { public A() { } int hidden() { } final int x = f(); protected abstract <T> T get(T t) throws E; }",
			Skeleton{"/** Licence */", []string{"A", "A", "get"}, []string{"a", "b"}}},
	} {
		if diff := cmp.Diff(c.want, SkeletonOf(c.file, c.text)); diff != "" {
			t.Errorf("%.40q:\n%s", c.text, diff)
		}
	}
}

func TestOnlyWellFormedPythonHasASkeleton(t *testing.T) {
	for want, statements := range map[bool][]string{
		true: {
			"print('x', *a, end='', **k)", "x: int = 1if y else 0x_f + 1e-3j", "a, *b = c[1:, ::2] = d.e = f'{x}' 'y'", "x **= -y @ z", "del a, (b, c[0])",
			"match x:\n case {'a': [1, *r]} if r: pass", "match = case(match)", "with (a as b, c): pass", "with (a, b) as c: pass",
			"try: pass\nexcept* (A, B) as e: raise X from e\nfinally: pass", "async def g(a, /, b=1, *, c, **k) -> T: return [await x async for x in y if x]",
			"f(lambda *a, b=1: (yield), (y := 2), {**a, 1: 2}, {x for x in y})", "if a is not b or not c not in d:\n\tpass\nelse: x = \\\n 1", "@a.b(1)\nclass C(D, m=E): ...",
		},
		false: {
			"print 'x'", "exec code", "x = 0777", "x = 10L", "x = ur'a'", "a <> b", "`x`", "raise E, 'm'", "try: pass\nexcept E, e: pass", "def g((a, b)): pass",
			"f(async=1)", "f() = 1", "(*a)", "f(a=1, b)", "def g(a=1, b): pass", "x = (1", "x = 'a", "if x:\npass", "if x:\n        a\n\tb", " x", "try: pass", "x = b'é'", "\ufeffx",
		},
	} {
		for _, statement := range statements {
			if got := SkeletonOf("a.py", statement+"\ndef f(): pass").Names != nil; got != want {
				t.Errorf("%q: well formed = %v", statement, got)
			}
		}
	}
}

// The index cuts files at these starts and lines, whatever the files hold.
func FuzzOutline(f *testing.F) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		SkeletonOf("a.py", text)
		SkeletonOf("a.java", text)
		for _, l := range languages {
			last := 0
			for _, d := range l.Outline(text).Definitions {
				if d.Start < last || d.Start > len(text) || d.Line < 1 || d.End < d.Line || d.End > strings.Count(text, "\n")+1 {
					t.Fatalf("%s: %+v after offset %d", l.Name, d, last)
				}
				last = d.Start
			}
		}
	})
}
