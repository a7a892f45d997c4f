package brackets

import "testing"

func TestUnbalanced(t *testing.T) {
	for _, c := range []struct {
		path, source string
		line         int
	}{
		{"a.py", "x = 1\ny = f(1, [2]\n", 2},
		{"a.py", "x = (1,\n 2]\n", 2},
		{"a.py", "print(f'{x}'))\n", 1},
		{"A.java", "class A {\n void f() {\n}\n", 1},
		{"A.java", "class A { int x = 4 / 2; }\n}\n", 2},
		// Valid code, and code that only a compiler can be sure of.
		{"a.py", "x = '(' \"[\" # {\ny = 1 // 2\n", 0},
		{"a.py", "x = '''\n)\n''' + r'\\'('\n", 0},
		{"a.py", "x = 'a\\\r\n('\r\n", 0},
		{"a.py", `x = f"{d["("]}"` + "\n", 0},
		{"a.py", "x = 'never closed (\n", 0},
		{"A.java", "class A { char c = '{'; String s = \"\\\"(\"; /* ) */ // [\n}", 0},
		{"A.java", "class A { String s = \"\"\"\n)\n\"\"\"; }", 0},
		{"A.java", `class A \u007b }`, 0},
		{"a.txt", "(", 0},
	} {
		if line, message := Unbalanced(c.path, []byte(c.source)); line != c.line {
			t.Errorf("%q: line %d (%s), want %d", c.source, line, message, c.line)
		}
	}
}
