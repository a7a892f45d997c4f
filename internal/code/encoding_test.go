package code

import "testing"

func TestDecodeKeepsAFilesBytes(t *testing.T) {
	for _, c := range []struct{ path, src, text, name string }{
		{"a.py", "\uFEFFé\r\n", "\uFEFFé\r\n", "utf-8"},
		{"notes.txt", "\xe9\x81\r\n", "é\u0081\r\n", "latin-1"},
		{"a.py", "# coding: latin-1\n\xc3\xa9", "# coding: latin-1\nÃ©", "latin-1"},
		{"a.py", "# coding: shift_jis\n\x93\xfa", "# coding: shift_jis\n日", "shift_jis"},
		{"a.py", "# coding: shift_jis\n\xff", "# coding: shift_jis\nÿ", "latin-1"},
	} {
		text, name, encode := Decode(c.path, []byte(c.src))
		if text != c.text || name != c.name || string(encode(text+"x")) != c.src+"x" {
			t.Errorf("%q gives %q in %s, and then %q", c.src, text, name, encode(text+"x"))
		}
	}
}
