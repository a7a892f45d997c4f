package code

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/tree"
)

func treeOf(files map[string]string) tree.Tree {
	t := tree.Tree{}
	for path, text := range files {
		t[path] = tree.Text(text)
	}
	return t
}

func indexOf(t *testing.T, files map[string]string, dir string) *Index {
	t.Helper()
	x, err := NewIndex(t.Context(), treeOf(files), dir)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func only(t *testing.T, x *Index, name string) *Symbol {
	t.Helper()
	found := x.Find(name)
	if len(found) != 1 {
		t.Fatalf("%s is %q, want one symbol", name, namesOf(found))
	}
	return found[0]
}

func namesOf(symbols []*Symbol) string {
	var names []string
	for _, s := range symbols {
		if names = append(names, s.FullName); s.Kind == Module {
			names[len(names)-1] = s.Path
		}
	}
	return strings.Join(names, " ")
}

func callersOf(x *Index, s *Symbol) string {
	var places []string
	for _, c := range x.Callers(s) {
		places = append(places, fmt.Sprintf("%s:%d", c.In.FullName, c.Line)+map[bool]string{false: "?"}[c.Certain])
	}
	return strings.Join(places, " ")
}

func typesOf(x *Index, s *Symbol) map[string]string {
	types := map[string]string{}
	for _, v := range x.Variables(s) {
		types[v.Name] = namesOf(v.Types)
	}
	return types
}

func expect(t *testing.T, checks [][2]string) {
	t.Helper()
	for i, check := range checks {
		if check[0] != check[1] {
			t.Errorf("check %d: got %q, want %q", i+1, check[0], check[1])
		}
	}
}

var pythonShop = map[string]string{
	"src/shop/__init__.py": "from .prices import Catalog\n",
	"src/shop/prices.py": `import json


class Source:
    def load(self): ...


# Prices by name.
class Catalog(Source, dict):
    """What things cost."""
    currency: str = "EUR"

    def __init__(self):
        self.rates = Rates()

    # Before tax.
    @cached
    def price(self, name,  # as printed
              fresh=False) -> int:
        """Look a price up.

        It may be stale."""
        # Cents, always.
        return json.load(name)

    def load(self):
        def inner(): ...


class Rates:
    def convert(self, amount): ...


def open_catalog():
    return Catalog()


default = Rates()
`,
	"src/shop/cart.py": `from shop import Catalog, prices as p
from .prices import open_catalog as opened, default


class Cart:
    def __init__(self, stock):
        self.stock = stock

    def total(self, unknown):
        return self.stock.price("tea") + unknown.anything().price()
`,
	"tests/test_cart.py": "from shop.cart import *\nfrom shop.prices import open_catalog as opened\n\ndef test_total():\n    assert Cart(opened()).total(1)\n",
	"src/shop/broken.py": "def fine():\n    pass\n\n\ndef price(:\n",
	"README.md":          "def price(): pass",
}

func TestIndexOfPython(t *testing.T) {
	x := indexOf(t, pythonShop, "")
	want := Stats{Files: 4, Lines: 54, Classes: 4, Functions: 10, Fields: 4, Parsed: 5, Skipped: []Skipped{{"src/shop/broken.py", "syntax error at line 5"}}}
	if diff := cmp.Diff(want, x.Stats()); diff != "" {
		t.Error(diff)
	}
	price, catalog := only(t, x, "price"), only(t, x, "Catalog")
	code, comments := price.Apart()
	expect(t, [][2]string{
		{price.Label(), "src/shop/prices.py:17-24 Catalog.price"},
		{price.Signature, "def price(self, name, fresh=False) -> int"},
		{comments, "Look a price up.\n\nIt may be stale.\nBefore tax.\nas printed\nCents, always."},
		{code, "@cached\ndef price(self, name,\nfresh=False) -> int:\nreturn json.load(name)"},
		{catalog.Doc, "What things cost.\nPrices by name."},
		{catalog.Outline(), "class Catalog(Source, dict)\n    currency: str = \"EUR\"\n    def __init__(self)\n    self.rates = Rates()\n" +
			"    def price(self, name, fresh=False) -> int\n    def load(self)\n"},
		{namesOf(x.Ancestors(catalog)), "Source"},
		{namesOf(x.Subclasses(only(t, x, "Source"))), "Catalog"},
		{namesOf(x.Imported("src/shop/cart.py")), "src/shop/prices.py Catalog Rates"},
		{fmt.Sprint(x.Imports("src/shop/cart.py")[2]), "{.prices.open_catalog opened 2 from .prices import open_catalog as opened, default}"},
		{callersOf(x, price), "Cart.total:10?"},
		{callersOf(x, only(t, x, "open_catalog")), "test_total:5"},
		{callersOf(x, only(t, x, "Cart.total")), "test_total:5"},
		{callersOf(x, only(t, x, "Catalog.__init__")), "open_catalog:35"},
		{callersOf(x, only(t, x, "Catalog.load")), ""},
		{typesOf(x, only(t, x, "total"))["self.stock"], "Catalog"},
		{typesOf(x, x.Module("src/shop/prices.py"))["Rates"], "Rates"},
		{namesOf(x.Find("load")), "Source.load Catalog.load"},
		{namesOf(x.Find("tests/test_cart.py::test_total[1-2]")), "test_total"},
		{namesOf(x.Find("shop.prices.CATALOG", Class)), "Catalog"},
		{namesOf(x.Find("Rates.load")), ""},
		{namesOf(x.Find("fine")), ""},
		{x.InFile("src/shop/broken.py")[0].Name, "fine"},
		{x.At("src/shop/prices.py", 27).FullName, "Catalog.load.inner"},
	})
}

func TestTypesInPythonWithoutAnnotations(t *testing.T) {
	const library = `class Account:
    def owner(self):
        return Person()
    def withdraw(self, n): ...
    def append(self, n): ...
class Savings(Account):
    def withdraw(self, n): ...
class Person:
    def greet(self): ...
def helper(): ...
bank = Account()
`
	for _, c := range []struct{ code, name, want string }{
		{"def f(x: 'List[lib.Account]'): pass", "x", "Account"},
		{"def f():\n    x = lib.Account()", "x", "Account"},
		{"def f(x=None):\n    x = x or lib.Person()", "x", "Person"},
		{"def f():\n    x = lib.bank.owner()", "x", "Person"},
		{"def f():\n    for x in [lib.Person() for _ in y]: pass", "x", "Person"},
		{"def f():\n    with lib.Account() as x: pass", "x", "Account"},
		{"def f():\n    try: pass\n    except lib.Person as x: pass", "x", "Person"},
		{"def f(x):\n    if isinstance(x, (lib.Person, int)): pass", "x", "Person"},
		{"def f(x):\n    ''':type x: Person'''", "x", "Person"},
		{"def f(x):\n    '''Args:\n        x (Savings): mine\n    '''", "x", "Savings"},
		{"def f(n, x): pass\nf(1, lib.Savings())", "x", "Savings"},
		{"def f(n=1, x=None): pass\nf(x=lib.Savings())", "x", "Savings"},
		{"def f(person): pass", "person", "Person"},
		{"def f(x):\n    x.withdraw(1)", "x", "Account"},
		{"def f(x):\n    x.append(1)", "x", ""},
		{"def f(x):\n    x.withdraw(1); x.greet()", "x", ""},
		{"def f(person: str): pass", "person", ""},
		{"def f():\n    lib.helper()", "lib", "lib.py"},
		{"from lib import helper\ndef f():\n    helper()", "helper", "lib.py"},
		{"class A(lib.Account):\n    def f(self):\n        x = self.owner()", "x", "Person"},
		{"class A:\n    def set(self):\n        self.x = lib.Person()\n    def f(self):\n        return self.x", "self.x", "Person"},
		{"class A(A):\n    def f(self, x):\n        x = self.f(x).x", "x", ""},
	} {
		x := indexOf(t, map[string]string{"lib.py": library, "main.py": "import lib\n" + c.code}, "")
		if got, ok := typesOf(x, only(t, x, "f"))[c.name]; got != c.want || !ok {
			t.Errorf("in\n%s\n%s is %q (%v), want %q", c.code, c.name, got, ok, c.want)
		}
	}
}

var javaShop = map[string]string{
	"src/main/java/shop/Priced.java": "package shop;\n\npublic interface Priced {\n    int price(String name);\n}\n",
	"src/main/java/shop/Base.java":   "package shop;\n\nabstract class Base<T> implements Priced {\n    protected Rates rates, spare;\n    void reset() {}\n}\n",
	"src/main/java/shop/Rates.java":  "package shop;\n\npublic enum Rates {\n    LOW;\n    public static int round(int n) { return n; }\n}\n",
	"src/main/java/other/Rates.java": "package other;\n\npublic class Rates {\n    public static int round(int n) { return n; }\n}\n",
	"src/main/java/shop/Catalog.java": `package shop;

public class Catalog extends Base<String> {
    public Catalog() {}

    /**
     * Looks a price up.
     * @param name as printed
     */
    @Override
    public int price(final String name) {
        // Cents, always.
        return price(name, 1) + Rates.round(2);
    }

    private int price(String name, int count) { return rates.ordinal(); }

    public Rates rates() { return rates; }
}
`,
	"src/main/java/app/Cart.java": `package app;

import java.util.List;
import shop.*;
import static other.Rates.round;

class Cart {
    private Priced stock;

    int total(List<Catalog> all, String text) {
        var made = new Catalog();
        Runnable r = new Runnable() { public void run() { made.rates().name(); } };
        return stock.price("tea") + round(1) + text.price("x");
    }
}
`,
	"src/test/java/app/CartTest.java": "package app;\n\nclass CartTest {\n    void testTotal() { new Cart().total(null, null); }\n}\n",
}

func TestIndexOfJava(t *testing.T) {
	x := indexOf(t, javaShop, "")
	catalog, prices, total := x.Find("Catalog", Class)[0], x.Find("shop.Catalog#price(String)"), only(t, x, "total")
	code, comments := prices[0].Apart()
	matches, all := x.Search("TOTAL(", 1)
	expect(t, [][2]string{
		{prices[0].Signature, "public int price(final String name)"},
		{fmt.Sprint(prices[1].Private, " ", prices[1].Overload), "true (String,int)"},
		{comments, "Looks a price up.\n@param name as printed\nCents, always."},
		{code, "@Override\npublic int price(final String name) {\nreturn price(name, 1) + Rates.round(2);\n}"},
		{namesOf(x.Ancestors(catalog)), "Base Priced"},
		{namesOf(x.Subclasses(only(t, x, "Priced"))), "Base"},
		{namesOf(only(t, x, "Base").Members()), "Base.rates Base.spare Base.reset"},
		{namesOf(x.Find("Catalog.reset")), "Base.reset"},
		{callersOf(x, prices[0]), "Cart.total:13"},
		{callersOf(x, prices[1]), "Catalog.price:13"},
		{callersOf(x, only(t, x, "shop.Rates.round")), "Catalog.price:13"},
		{callersOf(x, only(t, x, "other.Rates.round")), "Cart.total:13"},
		{callersOf(x, only(t, x, "Base.rates")), "Catalog.price:16 Catalog.rates:18"},
		{callersOf(x, total), "CartTest.testTotal:4"},
		{namesOf(x.Callees(total)), "Rates.round Catalog.rates Priced.price"},
		{fmt.Sprint(only(t, x, "run").Local, only(t, x, "testTotal").Test, only(t, x, "Priced.price").Abstract), "true true true"},
		{fmt.Sprint(len(matches), all, " ", matches[0].In.FullName), "1 2 Cart.total"},
	})
	want := map[string]string{
		"this": "Cart", "all": "Catalog", "text": "", "made": "Catalog", "r": "", "stock": "Priced", "made.rates()": "Rates", "round": "Rates",
		"Catalog": "Catalog",
	}
	if diff := cmp.Diff(want, typesOf(x, total)); diff != "" {
		t.Error(diff)
	}
}

// describe spells out all that an index knows.
func describe(x *Index) (lines []string) {
	for _, path := range x.Paths() {
		for _, s := range append(x.InFile(path), x.Module(path)) {
			code, comments := s.Apart()
			lines = append(lines, fmt.Sprint(s.Label(), s.Outline(), code, comments, callersOf(x, s), typesOf(x, s),
				namesOf(slices.Concat(x.Callees(s), x.Ancestors(s), x.Subclasses(s), x.Imported(path), x.Find(s.FullName)))))
		}
	}
	return append(lines, fmt.Sprint(x.Stats().Skipped))
}

func TestIndexIsCachedByContent(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{}
	for _, shop := range []map[string]string{pythonShop, javaShop} {
		for path, text := range shop {
			files[path] = text
		}
	}
	check := func(when, dir string, parsed int) {
		t.Helper()
		x := indexOf(t, files, dir)
		if diff := cmp.Diff(describe(indexOf(t, files, "")), describe(x)); diff != "" || x.Stats().Parsed != parsed {
			t.Errorf("%s: %d files were parsed, want %d\n%s", when, x.Stats().Parsed, parsed, diff)
		}
	}
	check("cold", dir, 12)
	check("warm", dir, 0)
	files["moved/broken.py"], files["src/shop/cart.py"] = files["src/shop/broken.py"], files["src/shop/cart.py"]+"x = 1\n"
	delete(files, "src/shop/broken.py")
	check("after a move and an edit", dir, 1)

	var record string
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		record, data[len(data)*9/10] = path, data[len(data)*9/10]^1
		return errors.Join(err, os.WriteFile(path, data, 0o644))
	})
	if err != nil {
		t.Fatal(err)
	}
	check("with damaged records", dir, 12)
	check("mended", dir, 0)
	check("with no place to write", record, 12)
}

func TestFilesThatCannotBeRead(t *testing.T) {
	x := indexOf(t, map[string]string{
		"wide.py": "\xff\xfed\x00", "huge.py": strings.Repeat("#\n", MaxSourceBytes), "empty.py": "",
		"latin.py": "# coding: latin-1\r\ndef caf\xe9():\r\n    pass\r\n",
	}, t.TempDir())
	if stats := x.Stats(); stats.Files != 2 || len(stats.Skipped) != 2 || !strings.Contains(stats.Skipped[1].Reason, "UTF-16") {
		t.Errorf("got %+v", stats)
	}
	_, total := x.Search("café", 1)
	expect(t, [][2]string{{only(t, x, "café").Text(), "def café():\n    pass\n"}, {fmt.Sprint(total), "1"}, {x.Module("wide.py").Text(), ""}})

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NewIndex(ctx, treeOf(pythonShop), ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func FuzzIndex(f *testing.F) {
	for _, shop := range []map[string]string{pythonShop, javaShop} {
		for _, text := range shop {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		x := indexOf(t, map[string]string{"a/__init__.py": text, "b.py": "from a import *", "A.java": text}, "")
		describe(x)
		for _, path := range []string{"a/__init__.py", "A.java"} {
			for _, s := range x.InFile(path) {
				if typesOf(x, s); s.Start < 1 || s.End < s.Start || s.Text() == "" {
					t.Errorf("%s has no text", s.Label())
				}
			}
			SyntaxKey(path, []byte(text))
		}
	})
}
