package code

import (
	"errors"
	"os"
	"strings"
	"testing"

	"drydock/internal/code/syntax"
)

func TestUnitAt(t *testing.T) {
	py, java := mustParse(t, "c.py", cartPy), mustParse(t, "C.java", cartJava)
	for _, c := range []struct {
		f          *File
		start, end int
		insert     bool
		want       string
	}{
		{py, 16, 16, false, "10-16 Cart.total"},
		{py, 10, 10, false, "10-16 Cart.total"},
		{py, 20, 20, false, "19-20 Cart.load.parse"},
		{py, 20, 21, false, "18-21 Cart.load"},
		{py, 4, 4, false, "1-4"},
		{py, 8, 11, false, "7-8 Cart, 10-16 Cart.total"},
		{py, 22, 23, false, "24-24 Box"},
		{py, 0, 0, true, "1-4"},
		{py, 16, 16, true, "10-16 Cart.total"},
		{py, 22, 22, true, "18-21 Cart.load"},
		{py, 20, 20, true, "18-21 Cart.load"},
		{py, 33, 33, true, "29-33 show"},
		{py, 34, 40, false, ""},
		{java, 3, 3, false, "1-3"},
		{java, 7, 7, false, "5-7 Cart"},
		{java, 10, 10, false, "9-11 Cart.Cart"},
		{java, 16, 16, false, "13-17 Cart.add"},
		{java, 23, 23, false, "21-24 Cart.add.run"},
		{java, 30, 31, false, "29-30 Cart.Size, 31-31 Cart.Size.weight"},
		{java, 36, 36, false, "35-37 Cart.Point.Point"},
		{mustParse(t, "e.py", ""), 0, 0, true, "1-0"},
		{mustParse(t, "s.py", "n = int(input())\nif n:\n    print(n)\n"), 3, 3, false, "1-3"},
		{mustParse(t, "l.py", strings.Repeat("x = 1\n", 200)), 100, 100, false, "81-160"},
		{mustParse(t, "O.java", "class O { int f() { return 1; } }\n"), 1, 1, false, "1-1 O"},
	} {
		var got []string
		for _, u := range c.f.UnitAt(c.start, c.end, c.insert) {
			got = append(got, strings.TrimPrefix(u.Label(), u.Path+":"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s %d-%d insert=%t: got %q, want %q", c.f.Path, c.start, c.end, c.insert, got, c.want)
		}
	}
}

func TestFind(t *testing.T) {
	f := mustParse(t, "c.py", cartPy)
	for name, want := range map[string]string{
		"show": "show", "Box.total": "Box.total", "shop.Box::total[1-a.b]": "Box.total", "Child#load": "Cart.load", "Cart": "", "none": "", "": "",
	} {
		if u, ok := f.Find(name); u.Name != want || ok != (want != "") {
			t.Errorf("Find(%q) = %q, %t; want %q", name, u.Name, ok, want)
		}
	}
}

func mustParse(t testing.TB, path, src string) *File {
	t.Helper()
	f, err := Parse(path, []byte(src))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var cartPy, cartJava = sample("cart.py.txt"), sample("Cart.java.txt")

func sample(name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func TestParseRefusesWhatItCannotRead(t *testing.T) {
	if _, err := Parse("a.rb", nil); !errors.Is(err, ErrLanguage) {
		t.Errorf("Ruby: got %v", err)
	}
	if _, err := Parse("a.py", make([]byte, MaxSourceBytes+1)); !errors.Is(err, syntax.ErrTooLarge) {
		t.Errorf("large source: got %v", err)
	}
}
