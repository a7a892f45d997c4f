package code

import "testing"

func TestSyntaxKey(t *testing.T) {
	for _, c := range []struct {
		path, a, b string
		same       bool
	}{
		{"a.py", "def f(a):\n    return a+1\n", "def f( a ):  # why\r\n\r\n\t# not\r\n\treturn a + \\\r\n 1", true},
		{"a.py", "def f():\n    '''Says.'''\n    g('x', [1,\n  2,],)\n", "def f():\n  g(\"x\", [1, 2])\n", true},
		{"a.py", "if a: b; c\nelse: d\n", "if a:\n    b\n    c\n# or\nelse:\n    d\n", true},
		{"a.py", "class A:\n    @p\n    def f(s):\n        try:\n            a\n        except E:\n            b\n", "class A:\n  # c\n  @p\n\n  def f(s):\n   try: a\n   except E: b\n", true},
		{"a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", false},
		{"a.py", "if a:\n    b\n    c\n", "if a:\n    b\n      c\n", false},
		{"a.py", "x = 1 + 2\n", "x = 1 +\n2\n", false},
		{"a.py", "x = 'a # b\\n'\n", "x = 'a # c\\n'\n", false},
		{"a.py", "x = r'\\n'\n", "x = '\\n'\n", false},
		{"a.py", "x = r'a\\\\'\n", "x = r'a'\n", false},
		{"a.py", "x = a[1,]\n", "x = a[1]\n", false},
		{"a.py", "x = (1,)\n", "x = (1)\n", false},
		{"a.py", "'''Usage: a'''\nparse(__doc__)\n", "'''Usage: b'''\nparse(__doc__)\n", false},
		{"a.py", "def f():\n    '''>>> 1'''\n", "def f():\n    '''>>> 2'''\n", false},
		{"a.py", "def f(:\n", "def f( :\n", false},
		{"A.java", "class A { int f() { return 1+2; } }", "/** A. */\nclass A {\n  int f() { // why\n return 1 /* and */ + 2;\n}}", true},
		{"A.java", "class A { int f() { return a - -b; } }", "class A { int f() { return a-- - b; } }", false},
		{"A.java", `class A { String s = "a  b"; }`, `class A { String s = "a b"; }`, false},
		{"a.txt", "a b", "a  b", false},
	} {
		if same := SyntaxKey(c.path, []byte(c.a)) == SyntaxKey(c.path, []byte(c.b)); same != c.same {
			t.Errorf("the same key is %v for\n%s\nand\n%s", same, c.a, c.b)
		}
	}
}
