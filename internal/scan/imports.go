package scan

import "strings"

// dotted reads a.b.c from token i on, and returns its parts and the next index.
func (s *source) dotted(i int) (parts []string, next int) {
	for s.kind(i) == word && s.at(i) != "import" {
		if parts, i = append(parts, s.at(i)), i+1; s.at(i) != "." {
			break
		}
		i++
	}
	return parts, i
}

// pythonImport is one import statement. Aliases are left out.
type pythonImport struct {
	// dots counts those before the module that the names are taken from, if any.
	dots   int
	module []string
	names  [][]string
}

// pythonImportAt reads the statement whose word "import" is token i.
func (s *source) pythonImportAt(i int) (imp pythonImport) {
	from := i - 1
	for s.at(from) == "." || s.kind(from) == word && s.at(from) != "from" && s.at(from) != "import" {
		from--
	}
	if s.at(from) == "from" {
		for s.at(from+1+imp.dots) == "." {
			imp.dots++
		}
		imp.module, _ = s.dotted(from + 1 + imp.dots)
	}
	if i++; s.at(i) == "(" {
		i++
	}
	if s.at(i) == "*" {
		imp.names = [][]string{{"*"}}
	}
	for {
		name, next := s.dotted(i)
		if name == nil {
			return imp
		}
		if imp.names = append(imp.names, name); s.at(next) == "as" {
			next += 2
		}
		if i = next + 1; s.at(next) != "," {
			return imp
		}
	}
}

func pythonImports(s *source, i int) (paths []string) {
	if s.at(i) != "import" {
		return nil
	}
	imp := s.pythonImportAt(i)
	var prefix string
	if imp.dots > 0 {
		prefix = "./" + strings.Repeat("../", imp.dots-1)
	}
	for _, part := range imp.module {
		prefix += part + "/"
	}
	for _, name := range imp.names {
		paths = append(paths, prefix+strings.Join(name, "/"))
	}
	return paths
}

// javaImportAt returns the parts of the name that token i imports, less a final *.
func (s *source) javaImportAt(i int) []string {
	if s.at(i) != "import" {
		return nil
	}
	if s.at(i+1) == "static" {
		i++
	}
	parts, _ := s.dotted(i + 1)
	return parts
}

func javaImports(s *source, i int) []string {
	if parts := s.javaImportAt(i); parts != nil {
		return []string{strings.Join(parts, "/")}
	}
	return nil
}

// unquoted returns the text of token i if that is a literal.
func (s *source) unquoted(i int) []string {
	if s.kind(i) != literal {
		return nil
	}
	return []string{strings.Trim(s.at(i), "\"'`")}
}

func goImports(s *source, i int) (paths []string) {
	if s.at(i) != "import" {
		return nil
	}
	last := i + 2
	if s.at(i+1) == "(" {
		last = s.past(i+1) - 1
	}
	for j := i + 1; j <= last; j++ {
		paths = append(paths, s.unquoted(j)...)
	}
	return paths
}

func scriptImports(s *source, i int) []string {
	switch first := s.at(i); {
	case (first == "require" || first == "import") && s.at(i+1) == "(":
		return s.unquoted(i + 2)
	case first == "from" || first == "import":
		return s.unquoted(i + 1)
	}
	return nil
}

func includes(s *source, i int) []string {
	if s.at(i) != "include" || s.at(i-1) != "#" {
		return nil
	}
	if s.at(i+1) == "<" {
		rest := s.text[s.tokens[i+1].end:]
		if name, _, ok := strings.Cut(rest[:min(len(rest), 300)], ">"); ok {
			return []string{name}
		}
	}
	return s.unquoted(i + 1)
}
