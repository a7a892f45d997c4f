package text

import "testing"

func TestDecode(t *testing.T) {
	for _, data := range []string{
		"aé\n", "\xef\xbb\xbfaé\r\n", "aé\r", "a\xe9\n",
		"\xff\xfea\x00\xe9\x00\r\x00\n\x00", "a\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\xe9\x00\n", "\x00a\x00\xe9\x00\n",
	} {
		if got := Decode([]byte(data)); got != "aé\n" {
			t.Errorf("Decode(%q) = %q", data, got)
		}
	}
}

func TestNearest(t *testing.T) {
	names := []string{"language", "location", "fix", "tests"}
	for word, want := range map[string]string{"Lnguage": "language", "lang": "language", "locations": "location", "colour": "", "x": "", "": ""} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
