package clean

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextLeavesNothingForATerminal(t *testing.T) {
	got := Text("\x1b[31mred\x1b[0m\r\n\tö\x1b]0;x\a\r\u009b\u202e\xff")
	if want := "red\n\tö" + `\x1b]0;x\x07\x0d\x9b\u202e` + "\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLine(t *testing.T) {
	if got := Line(" one\n\ttwö three", 8); got != "one twö…" {
		t.Errorf("got %q", got)
	}
}

func TestCutSaysWhatItLeftOut(t *testing.T) {
	got := Cut("start"+strings.Repeat("ö", 100)+"end", 12)
	if !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") || !strings.Contains(got, "[196 bytes cut]") || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}
