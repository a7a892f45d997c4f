package project

import (
	"regexp"
	"slices"
	"strings"
)

// ignoreRules are lines of .gitignore files, outermost file first. They decide what is in
// a project's tree, and so in its lock. go-git's matcher is not used because it disagrees
// with git: it reads "*.py[!c]" the other way round, and "!logs" keeps all below logs.
type ignoreRules []ignoreRule

type ignoreRule struct {
	path              *regexp.Regexp
	keep, foldersOnly bool
}

// ignore reports whether the last rule that matches p ignores it. The caller does
// not look inside an ignored folder, as git does not.
func (rules ignoreRules) ignore(p string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		if (isDir || !r.foldersOnly) && r.path.MatchString(p) {
			return !r.keep
		}
	}
	return false
}

var globPiece = regexp.MustCompile(`\\.|\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|\*+|.`)

// parseIgnore reads the .gitignore of dir, in the format of gitignore(5).
func parseIgnore(dir, content string) ignoreRules {
	var rules ignoreRules
	for line := range strings.SplitSeq(content, "\n") {
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		var r ignoreRule
		line, r.keep = strings.CutPrefix(line, "!")
		line, r.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		expr := "(?s)^"
		if dir != "." {
			expr += regexp.QuoteMeta(dir + "/")
		}
		var err error
		if r.path, err = regexp.Compile(expr + globExpression(strings.TrimPrefix(line, "/")) + "$"); err == nil {
			rules = append(rules, r) // A malformed pattern matches nothing.
		}
	}
	return rules
}

func globExpression(glob string) string {
	var b strings.Builder
	segments := strings.Split(glob, "/")
	for i, segment := range segments {
		last := i == len(segments)-1
		switch {
		case segment == "**" && last:
			b.WriteString(".+")
		case segment == "**":
			b.WriteString("(?:.*/)?")
		default:
			b.WriteString(globPiece.ReplaceAllStringFunc(segment, pieceExpression))
			if !last {
				b.WriteByte('/')
			}
		}
	}
	return b.String()
}

func pieceExpression(piece string) string {
	switch {
	case piece[0] == '*':
		return "[^/]*"
	case piece == "?":
		return "[^/]"
	case strings.HasPrefix(piece, "[!"), strings.HasPrefix(piece, "[^"):
		return "[^/" + piece[2:]
	case piece[0] == '[':
		return piece
	}
	return regexp.QuoteMeta(strings.TrimPrefix(piece, `\`))
}
