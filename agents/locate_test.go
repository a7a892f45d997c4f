package agents

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

var shop = tree.Tree{
	"shop/cart.py": tree.Text(`from shop.price import net


class Cart:
    def __init__(self):
        self.prices = []

    @property
    def total(self):
        return sum(net(p) for p in self.prices)

    def unused(self):
        return 0
`),
	"shop/price.py": tree.Text("def net(price):\n    return price / 0\n"),
	"shop/old.py":   tree.Text("def net(price):\n    return price\n"),
	"checks/base.py": tree.Text(`from shop.cart import Cart


def filled():
    return Cart()


def test_total():
    assert filled().total == 3


def test_nothing():
    assert 1 == 2
`),
	"tests/helpers.py":                  tree.Text("def check(x):\n    assert x\n"),
	"core/src/main/java/a/b/Cart.java":  tree.Text("package a.b;\nclass Cart {\n  int total() {\n    return net();\n  }\n  int net() {\n    return 1 / 0;\n  }\n}\n"),
	"core/src/test/java/a/b/Base.java":  tree.Text("package a.b;\nclass Base {\n  void totals() {\n    assertEquals(1, new Cart().total());\n  }\n}\n"),
	"core/src/test/java/a/b/Suite.java": tree.Text("package a.b;\nclass Suite extends Base {\n}\n"),
}

func TestLocate(t *testing.T) {
	const java = "core/src/main/java/a/b/Cart.java"
	python := func(test, trace string) Task {
		return Task{Language: bench.Python, Tree: shop, Failures: []judge.Failure{{Test: "checks/base.py::" + test, File: "checks/base.py", Trace: trace}}}
	}
	junit := func(test, trace string) Task {
		return Task{Language: bench.Java, Tree: shop, Failures: []judge.Failure{{Test: test, Trace: trace}}}
	}
	known := []bench.Location{{File: "shop/old.py", Start: 2, End: 2}}
	for name, c := range map[string]struct {
		task Task
		want string
	}{
		"from the fix":  {Task{Locations: known, FromFix: true}, "perfect shop/old.py:2-2"},
		"from the user": {Task{Locations: known}, "given shop/old.py:2-2"},
		"pytest trace": {python("test_total", `checks/base.py:9: in test_total
tests/helpers.py:2: in check
shop/cart.py:10: in total
shop/cart.py:10: in <genexpr>
shop/price.py:2: in net
shop/price.py:99: in net
/opt/env/lib/python3.9/site-packages/shop/old.py:2: in net
E   ZeroDivisionError`), "trace shop/price.py:2-2 shop/cart.py:10-10"},
		"unittest trace": {python("test_total", `Traceback (most recent call last):
  File "/work/checks/base.py", line 9, in test_total
  File "/work/shop/price.py", line 2, in net`), "trace shop/price.py:2-2"},
		"java trace with a cause": {junit("a.b.Suite::totals", `java.lang.IllegalStateException
	at app//a.b.Cart.total(Cart.java:4)
	at a.b.Base.totals(Base.java:4)
Caused by: java.lang.ArithmeticException
	at java.base/java.math.Cart.divide(Cart.java:3)
	at a.b.Cart$1.lambda$net$0(Cart.java:7)`), "trace " + java + ":7-7 " + java + ":4-4"},
		"calls through a helper, a property and an import": {
			python("test_total", "checks/base.py:9: in test_total"), "calls shop/cart.py:8-10 shop/price.py:1-2 shop/cart.py:5-6"},
		"calls of a java test":       {junit("a.b.Base::totals", ""), "calls " + java + ":3-5 " + java + ":6-8"},
		"calls of an inherited test": {junit("a.b.Suite::totals", "\tat a.b.Base.totals(Base.java:4)"), "calls " + java + ":3-5 " + java + ":6-8"},
	} {
		t.Run(name, func(t *testing.T) {
			locations, got, err := c.task.Locate()
			if err != nil {
				t.Fatal(err)
			}
			for _, l := range locations {
				got += fmt.Sprintf(" %s:%d-%d", l.File, l.Start, l.End)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
	if _, _, err := python("test_nothing", "").Locate(); !errors.Is(err, ErrNoLocation) || !strings.Contains(err.Error(), "[[location]]") {
		t.Errorf("got %v, want the advice to add a location", err)
	}
}

func TestAFileThatFailsWholeShowsWhere(t *testing.T) {
	failure := judge.Failure{Test: "checks/base.py", File: "checks/base.py", Trace: "checks/base.py:1: in <module>"}
	u, ok := Task{Language: bench.Python, Tree: shop, Failures: []judge.Failure{failure}}.Source().Test(failure)
	if !ok || u.Text != "from shop.cart import Cart\n" {
		t.Errorf("got %q", u.Text)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("checks/base.py::test_total", "shop/price.py:2: in net\n  File \"/work/shop/cart.py\", line 10")
	f.Add("a.b.Base::totals", "Caused by: x\n\tat a.b.Cart.net(Cart.java:7)")
	f.Fuzz(func(t *testing.T, test, trace string) {
		for language := range dialects {
			task := Task{Language: language, Tree: shop, Failures: []judge.Failure{{Test: test, Trace: Scrub(trace)}}}
			locations, _, _ := task.Locate()
			if _, missed := task.Source().Units(locations); len(missed) > 0 || len(locations) > maxSuspects {
				t.Errorf("%v: %v", locations, missed)
			}
		}
	})
}
