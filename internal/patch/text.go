package patch

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const bom = "\uFEFF"

var (
	colour        = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	colouredStart = regexp.MustCompile(`(?m)^\x1b\[[0-9;]*m(diff |--- )`)
	firstHeader   = regexp.MustCompile(`(?m)^([ \t]*)(diff --git |--- .*\n[ \t]*\+\+\+ )`)
)

// decode undoes what shells, editors and chat windows do to a diff as a whole.
func decode(diff []byte, n *notes) (string, error) {
	if bytes.HasPrefix(diff, []byte{0xff, 0xfe}) || bytes.HasPrefix(diff, []byte{0xfe, 0xff}) {
		var err error
		if diff, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(diff); err != nil {
			return "", fmt.Errorf("read the diff as UTF-16: %w", err)
		}
		n.add("the diff is in UTF-16")
	}
	text, marked := strings.CutPrefix(string(diff), bom)
	if marked {
		n.add("the diff starts with a byte order mark")
	}
	if strings.TrimSpace(text) == "" {
		return "", ErrEmpty
	}
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		text = strings.ReplaceAll(text, "\r", "\n")
		n.add("the diff has CR line endings")
	}
	if strings.Count(text, "\n") > MaxLines {
		return "", fmt.Errorf("%w: it has more than %d lines", ErrTooLarge, MaxLines)
	}
	if strings.Contains(text, "\x1b[") && colouredStart.MatchString(text) {
		text = colour.ReplaceAllString(text, "")
		n.add("the diff has terminal colours")
	}
	if m := firstHeader.FindStringSubmatch(text); m != nil && m[1] != "" {
		text = strings.ReplaceAll("\n"+text, "\n"+m[1], "\n")[1:]
		n.add("the diff is indented")
	}
	return text, nil
}

// splitLines splits text after each newline.
func splitLines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// content returns a line without its ending.
func content(line string) string {
	return strings.TrimRight(strings.TrimSuffix(line, "\n"), "\r")
}

// show quotes untrusted text for a message.
func show(text string) string {
	const limit = 160
	if text = content(text); len(text) > limit {
		return strconv.Quote(text[:limit]) + "..."
	}
	return strconv.Quote(text)
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
