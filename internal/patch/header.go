package patch

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"drydock/internal/tree"
)

// maxName is PATH_MAX on Linux.
const maxName = 4096

var (
	spacedLabel = regexp.MustCompile(` +(\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*|\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}.*|\((revision \d+|working copy|nonexistent|original|modified)\))$`)
	absentLabel = regexp.MustCompile(`1970-01-01|1969-12-31|Jan +1 .* 1970|Dec 31 .* 1969|\((nonexistent|revision 0)\)`)
	gitField    = regexp.MustCompile(`^(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)$`)
)

// headerName reads what follows "---" or "+++". The name is "" for /dev/null.
func headerName(text string) (name string, absent bool, err error) {
	text = strings.TrimLeft(text, " ")
	var label string
	if strings.HasPrefix(text, `"`) {
		if name, label, err = unquote(text); err != nil {
			return "", false, err
		}
	} else if before, after, ok := strings.Cut(text, "\t"); ok {
		name, label = before, after
	} else {
		label = spacedLabel.FindString(text)
		name = strings.TrimRight(strings.TrimSuffix(text, label), " ")
	}
	switch name {
	case "":
		return "", false, errors.New("the header names no file")
	case "/dev/null", "a/dev/null", "b/dev/null", "NUL", "nul":
		return "", true, nil
	}
	return name, absentLabel.MatchString(label), nil
}

// unquote reads the quoted name at the start of text.
func unquote(text string) (name, rest string, err error) {
	var b []byte
	for rest = text[1:]; rest != ""; {
		switch rest[0] {
		case '"':
			return string(b), rest[1:], nil
		case '\\':
			if r, wide, tail, err := strconv.UnquoteChar(rest, '"'); err == nil && !wide {
				b, rest = append(b, byte(r&0xff)), tail
				continue
			}
		}
		b, rest = append(b, rest[0]), rest[1:]
	}
	return "", "", fmt.Errorf("the name %s has no closing quote", show(text))
}

// gitNames splits the two names on a "diff --git" line. Unquoted names may hold
// spaces, so the split is where the two agree. Otherwise later lines must say.
func gitNames(text string) (oldName, newName string) {
	if len(text) > 8*maxName {
		return "", ""
	}
	if strings.HasPrefix(text, `"`) {
		oldName, rest, _ := unquote(text)
		newName, _, _ := headerName(rest)
		return oldName, newName
	}
	for i := range len(text) {
		if text[i] != ' ' {
			continue
		}
		a, b := text[:i], text[i+1:]
		if a == b || afterPrefix(a) != "" && afterPrefix(a) == afterPrefix(b) {
			return a, b
		}
	}
	if fields := strings.Fields(text); len(fields) == 2 && !strings.Contains(text, `"`) {
		return fields[0], fields[1]
	}
	return "", ""
}

// gitSection reads a section that starts with "diff --git".
func (p *parser) gitSection() error {
	s := section{git: true, commit: p.commit}
	p.message, p.index = false, ""
	oldName, newName := gitNames(strings.TrimPrefix(p.peek(p.at), "diff --git "))
	var from, to string
	for p.at++; ; p.at++ {
		m := gitField.FindStringSubmatch(p.peek(p.at))
		if m == nil {
			break
		}
		if err := s.setField(m[1], m[2], &from, &to); err != nil {
			return err
		}
	}
	if err := p.gitBody(&s); err != nil {
		return err
	}
	switch {
	case s.action == rename || s.action == duplicate:
		if from == "" || to == "" {
			return errors.New(`a rename or copy needs both a "from" and a "to" line`)
		}
		s.oldName, s.newName, s.literal = from, to, true
	case s.oldName == "" && s.newName == "":
		s.oldName, s.newName = oldName, newName
	case s.oldName == "":
		s.action = create
		if s.newName == newName {
			s.oldName = oldName
		}
	case s.newName == "":
		s.action = remove
		if s.oldName == oldName {
			s.newName = newName
		}
	}
	if s.name() == "" {
		return errors.New(`cannot tell which file the "diff --git" line names`)
	}
	p.sections = append(p.sections, s)
	return nil
}

// emptyBlob is git's name for a file with no content.
const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

func (p *parser) gitBody(s *section) error {
	switch l := p.peek(p.at); {
	case p.namesAt(p.at):
		if _, _, err := p.names(s); err != nil {
			return err
		}
		if (s.oldName == "" || s.newName == "") && s.blank() && (p.at == len(p.lines) || strings.HasPrefix(p.peek(p.at), "diff ")) {
			return nil
		}
		return p.hunks(s)
	case strings.HasPrefix(l, "@@"):
		p.crlf = tree.LineEnding(p.lines[p.at]) == "\r\n"
		p.notes.add(`a file's "---" and "+++" lines are missing`)
		return p.hunks(s)
	case l == "GIT binary patch":
		return p.binarySection(s)
	case binaryNotice.MatchString(l):
		s.opaque = true
		p.at++
		return nil
	case s.action == modify && s.oldMode == s.newMode, !s.blank():
		return errors.New(`a "diff --git" header is not followed by its changes; the diff may be cut off`)
	}
	return nil
}

// blank reports whether the "index" line, if any, promises no change of content.
func (s *section) blank() bool {
	none := func(hash string) bool { return strings.Trim(hash, "0") == "" || strings.HasPrefix(emptyBlob, hash) }
	return s.oldHash == s.newHash || none(s.oldHash) && none(s.newHash)
}

func (s *section) setField(field, value string, from, to *string) (err error) {
	switch field {
	case "old mode":
		s.oldMode, err = parseMode(value)
	case "new mode":
		s.newMode, err = parseMode(value)
	case "deleted file mode":
		s.action = remove
		s.oldMode, err = parseMode(value)
	case "new file mode":
		s.action = create
		s.newMode, err = parseMode(value)
	case "rename from", "rename to", "copy from", "copy to":
		s.action = rename
		if strings.HasPrefix(field, "copy") {
			s.action = duplicate
		}
		if strings.HasPrefix(value, `"`) {
			value, _, err = unquote(value)
		}
		if strings.HasSuffix(field, "from") {
			*from = value
		} else {
			*to = value
		}
	case "index":
		hashes, mode, _ := strings.Cut(value, " ")
		s.oldHash, s.newHash, _ = strings.Cut(hashes, "..")
		// Equal modes mean no change; they are kept to show links and submodules.
		if m, err := parseMode(mode); err == nil && s.oldMode == 0 && s.newMode == 0 && s.action != create {
			s.oldMode, s.newMode = m, m
		}
	}
	return err
}

func parseMode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(strings.TrimSpace(text), 8, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is not a file mode", show(text))
	}
	return uint32(mode), nil
}
