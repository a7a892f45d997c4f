package retrieve

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"drydock/internal/code"
	"drydock/internal/tree"
)

func siteOf(t *testing.T, files map[string]string, path, function string) Site {
	t.Helper()
	all := tree.Tree{}
	for p, text := range files {
		all[p] = tree.Text(text)
	}
	x, err := code.NewIndex(t.Context(), all, "")
	if err != nil {
		t.Fatal(err)
	}
	f, err := code.Parse(path, all[path].Data)
	if err != nil {
		t.Fatal(err)
	}
	u, ok := f.Find(function)
	if !ok {
		t.Fatalf("%s has no %s", path, function)
	}
	return Site{x, []code.Unit{u}}
}

func names(symbols []*code.Symbol) string {
	var all []string
	for _, s := range symbols {
		all = append(all, s.FullName+s.Overload)
	}
	return strings.Join(all, " ")
}

func TestPoolsInPython(t *testing.T) {
	s := siteOf(t, map[string]string{
		"cart.py": `from base import Base
import unused
class Cart(Base):
    def __init__(self): ...
    def total(self, stock):
        def inner(): ...
        return stock.price()
    def _tax(self):
        def hidden(): ...
`,
		"base.py":      "class Base:\n    def _round(self): ...\n    def _tax(self): ...\n",
		"stock.py":     "class Shelf:\n    def __init__(self): ...\n    def price(self): ...\n    def _count(self): ...\n",
		"unused.py":    "def spare(): ...\ndef _own(): ...\n",
		"test_cart.py": "class Fake:\n    def price(self): ...\n",
		"Other.java":   "class Other { void price() {} }",
	}, "cart.py", "total")
	for pool, want := range map[string]string{
		File: "Cart._tax", Variable: "Cart._tax Base._round Shelf.price", Import: "spare", Project: "Shelf.price spare",
	} {
		if got := names(s.Candidates([]string{pool})); got != want {
			t.Errorf("the %s pool is %q, want %q", pool, got, want)
		}
	}
}

var javaFiles = map[string]string{
	"a/Cart.java": `class Cart {
    Stock stock; Unused unused;
    Cart() {}
    /** Adds prices up. */
    int total() { return stock.price("tea") + Taxes.due(); }
    int total(int n) { return n; }
    // Sums.
    private int tax() { return 1; /* fixed */ }
    int bare() { return 2; }
}`,
	"a/Stock.java":       "interface Stock extends Named { int price(String name); }",
	"a/Named.java":       "interface Named { String name(); int price(String name); int price(int id); }",
	"a/Taxes.java":       "class Taxes { static int due() { return 0; } private int secret() { return 0; } }",
	"a/Unused.java":      "class Unused { void spare() {} }",
	"a/Card.java":        "class Card { void swipe() {} }",
	"b/Basket.java":      `class Basket { int sum() { return stock.price("tea") + Taxes.due(); } }`,
	"src/test/Same.java": `class Same { int sum() { return stock.price("tea") + Taxes.due(); } }`,
}

func TestPoolsInJava(t *testing.T) {
	s := siteOf(t, javaFiles, "a/Cart.java", "total")
	want := "Cart.total(int) Cart.tax() Cart.bare() Stock.price(String) Named.name() Named.price(int) Taxes.due()"
	if got := names(s.Candidates([]string{Variable, File})); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for method, want := range map[string][]string{ByWords: {"b/Basket.java", "a/Taxes.java"}, ByName: {"a/Card.java", "a/Taxes.java"}} {
		if got := s.SimilarFiles(method, 2); !slices.Equal(got, want) {
			t.Errorf("the files by %s are %q, want %q", method, got, want)
		}
	}
}

func TestSnippetsWeighCodeAgainstComments(t *testing.T) {
	s := siteOf(t, javaFiles, "a/Cart.java", "total")
	cosines := map[string]float64{"private int tax() { return 1;  }": 0.2, "Sums.\nfixed": 0.9, "int bare() { return 2; }": 0.5}
	similar := func(_ context.Context, queries, documents []string) ([][]float64, error) {
		if q := queries[0]; q != "Adds prices up." && !strings.HasPrefix(q, "int total()") {
			t.Errorf("the query is %q", q)
		}
		var row []float64
		for _, d := range documents {
			row = append(row, cosines[d])
		}
		return [][]float64{row}, nil
	}
	for _, c := range []struct {
		Weighting
		first         string
		score, weight float64
	}{
		{Weighting{Start: 0.5}, "tax", 0.55, 0.5},
		// One pass adds 0.01 × (0.9 − 0.55) × 0.2 and 0.01 × (0.9 − 0.5) × 0.5.
		{Weighting{0.5, 1, 0.01, 0.9}, "tax", 0.54811, 0.5027},
		{Weighting{0.5, 1000, 0.01, 0.9}, "bare", 0.5, 1},
		{Weighting{0.5, 1000, 0.01, 0}, "tax", 0.9, 0},
	} {
		hits, weight, err := s.Snippets(t.Context(), similar, s.OwnBodies(), c.Weighting, 5)
		if err != nil || len(hits) != 2 || hits[0].Name != c.first || math.Abs(hits[0].Score-c.score)+math.Abs(weight-c.weight) > 1e-6 {
			t.Errorf("%+v gave %v at the weight %v (%v)", c, hits, weight, err)
		}
	}
}
