package scan

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Skeleton is what the published BM25 representations take from a file.
type Skeleton struct {
	// Doc is the start of the module's docstring, or of a Java file's leading comment.
	Doc string
	// Names are those of classes and functions at any depth, and Imports those of
	// the modules and things imported. Both keep repeats.
	Names, Imports []string
}

const docCharacters = 300

// SkeletonOf reads a file as those representations do: a .java file by its tokens, and
// any other as Python. What is not UTF-8, or not well-formed Python, has no skeleton.
func SkeletonOf(file, text string) Skeleton {
	if !utf8.ValidString(text) {
		return Skeleton{}
	}
	var k Skeleton
	if strings.HasSuffix(file, ".java") {
		k = javaSkeleton(text)
	} else {
		k = pythonSkeleton(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	}
	if runes := []rune(k.Doc); len(runes) > docCharacters {
		k.Doc = string(runes[:docCharacters])
	}
	return k
}

func pythonSkeleton(text string) (k Skeleton) {
	s := lex(LanguageOf(".py"), text)
	defer s.release()
	if !s.wellFormedPython() {
		return k
	}
	k.Doc = dedent(s.docstring())
	for i := range s.tokens {
		switch s.at(i) {
		case "def", "class":
			k.Names = append(k.Names, s.at(i+1))
		case "import":
			imp := s.pythonImportAt(i)
			k.Imports = append(k.Imports, imp.module...)
			for _, name := range imp.names {
				k.Imports = append(k.Imports, name...)
			}
		}
	}
	return k
}

// docstring returns the value of the first statement, if that is a plain string.
func (s *source) docstring() string {
	var doc strings.Builder
	i := 0
	for s.at(i) == "(" {
		i++
	}
	for ; s.kind(i) == literal; i++ {
		text := s.at(i)
		quote := strings.IndexAny(text, `"'`)
		prefix, body := strings.ToLower(text[:quote]), text[quote:]
		if strings.ContainsAny(prefix, "bf") {
			return ""
		}
		width := 1
		if len(body) >= 6 && body[1] == body[0] {
			width = 3
		}
		if body = body[width : len(body)-width]; prefix != "r" {
			body = unescape(body)
		}
		doc.WriteString(body)
	}
	for s.at(i) == ")" {
		i++
	}
	if s.kind(i) != lineEnd && s.kind(i) != none && s.at(i) != ";" {
		return ""
	}
	return doc.String()
}

// unescape reads Python's escapes, which are Go's but for a few.
func unescape(body string) string {
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(body, `\`)
		if b.WriteString(plain); !found || rest == "" {
			return b.String()
		}
		r, _, tail, err := strconv.UnquoteChar(`\`+rest, 0)
		switch {
		case err == nil:
			b.WriteRune(r)
			body = tail
		case rest[0] == '\n':
			body = rest[1:]
		case rest[0] == '"' || rest[0] == '\'':
			body = rest
		case '0' <= rest[0] && rest[0] <= '7':
			b.WriteByte(0)
			body = strings.TrimLeft(rest, "01234567")
		case strings.HasPrefix(rest, "N{"):
			b.WriteRune(unicode.ReplacementChar)
			_, body, _ = strings.Cut(rest, "}")
		default:
			b.WriteByte('\\')
			body = rest
		}
	}
}

// dedent tidies a docstring as Python does, which decides where its 300th character is.
func dedent(doc string) string {
	lines := strings.Split(doc, "\n")
	margin := len(doc) * 8
	for i, line := range lines {
		for strings.Contains(line, "\t") {
			before, after, _ := strings.Cut(line, "\t")
			line = before + strings.Repeat(" ", 8-utf8.RuneCountInString(before)%8) + after
		}
		lines[i] = line
		if content := strings.TrimLeftFunc(line, unicode.IsSpace); i == 0 {
			lines[i] = content
		} else if content != "" {
			margin = min(margin, len(line)-len(content))
		}
	}
	for i := 1; i < len(lines) && margin < len(doc)*8; i++ {
		lines[i] = lines[i][min(margin, len(lines[i])):]
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

var javaModifiers = set("public protected private static final synchronized abstract native default")

func javaSkeleton(text string) (k Skeleton) {
	s := lex(LanguageOf(".java"), text)
	defer s.release()
	if start := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace)); strings.HasPrefix(text[start:], "/") {
		if what, end := s.other(start); what == none {
			k.Doc = text[start:end]
		}
	}
	for i, read := 0, 0; i < len(s.tokens); i++ {
		k.Imports = append(k.Imports, s.javaImportAt(i)...)
		switch w := s.at(i); {
		case (w == "class" || w == "interface" || w == "enum" || w == "record") && s.kind(i+1) == word:
			k.Names = append(k.Names, s.at(i+1))
		case i >= read && javaModifiers[w]:
			var name string
			if name, read = s.modifiedMethod(i); name != "" {
				k.Names = append(k.Names, name)
			}
		}
	}
	return k
}

// modifiedMethod returns the name of the method whose modifier is token i, if it is
// one's, and the index up to which no other method starts.
func (s *source) modifiedMethod(i int) (name string, next int) {
	for next = i + 1; s.at(next) != "" && (s.kind(next) != sign || !strings.Contains(";{}", s.at(next))); next++ {
		if name == "" && s.at(next) == "=" {
			return "", next
		}
		if name == "" && s.kind(next) == word && s.at(next+1) == "(" {
			name = s.at(next)
		}
	}
	last := next - 1
	for s.kind(last) == word || s.at(last) == "." || s.at(last) == "," {
		last--
	}
	if s.at(next) == "}" || s.at(last) != ")" || last < next-1 && s.at(last+1) != "throws" {
		return "", next
	}
	return name, next
}
