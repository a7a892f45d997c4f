package judge

import (
	"strings"
	"testing"
)

func TestAnEditKeepsTheLineEndsOfItsPlace(t *testing.T) {
	for name, c := range map[string]struct{ text, old, want string }{
		"Unix":                       {"a\nb\nc\n", "b\nc", "a\nx\ny\n"},
		"Windows":                    {"a\r\nb\r\nc\r\n", "b\nc", "a\r\nx\r\ny\r\n"},
		"one line for two":           {"a\r\nb\r\n", "b", "a\r\nx\r\ny\r\n"},
		"Unix lines in a mixed file": {"a\r\nb\nc\n", "b\nc", "a\r\nx\ny\n"},
	} {
		got, line, err := replaceOnce(c.text, c.old, "x\ny")
		if got != c.want || line != 2 || err != nil {
			t.Errorf("%s: got %q at line %d and the error %v, want %q at line 2", name, got, line, err, c.want)
		}
	}
}

func TestAnAmbiguousEditNamesItsLines(t *testing.T) {
	_, _, err := replaceOnce("a\nb\na\n", "a", "x")
	if err == nil || !strings.Contains(err.Error(), "at lines 1, 3") {
		t.Errorf("got the error %v, want one that names lines 1 and 3", err)
	}
}
