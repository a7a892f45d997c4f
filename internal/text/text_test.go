package text

import "testing"

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"aé\n":                              "aé\n",
		"aé\r":                              "aé\n",
		"\xef\xbb\xbfaé\r\n":                "aé\n",
		"\xff\xfea\x00\xe9\x00\r\x00\n\x00": "aé\n",
		"\xfe\xff\x00a\x00\xe9\x00\n":       "aé\n",
		"\xff\xfea\x00b":                    "a\uFFFD",
		"é \xe9 é":                          "é \uFFFD é",
		"a\x00b\x00":                        "a\x00b\x00",
		"":                                  "",
	} {
		if got := Decode([]byte(data)); got != want {
			t.Errorf("Decode(%q) = %q, want %q", data, got, want)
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
