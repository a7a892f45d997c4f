package pyproj

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/testpath"
	"drydock/internal/tree"
)

// devTool matches what projects list beside their test requirements for linting,
// documenting, releasing or driving CI.
var devTool = regexp.MustCompile(`^(black|blacken-docs|build|bump2?version|check-manifest|codecov|coveralls|python-coveralls|` +
	`flake8(-.*)?|flit|hatch|ipython|isort|jupyter(lab)?|mkdocs(-.*)?|mypy|nox|pdoc3?|pep8|pip|poetry|pre-commit|py-make|` +
	`pycodestyle|pydoc-markdown|pydocstyle|pyflakes|pylint|pyright|ruff|sphinx(-.*|contrib-.*)?|towncrier|tox(-.*)?|twine|types-.*|yapf)$`)

// furtherTool matches more of the same. Read must go on keeping these, for its locks.
var furtherTool = regexp.MustCompile(`^(autoflake|bandit|basedpyright|bump-my-version|cibuildwheel|codespell|commitizen|darglint|deptry|` +
	`diff-cover|doc8|furo|ipdb|ipykernel|memray|mike|mkdocstrings(-.*)?|myst-(parser|nb)|nbsphinx|notebook|pallets-sphinx-themes|pdm|` +
	`pip-tools|pipx|pre-commit-.*|prek|pydata-sphinx-theme|pyrefly|pyupgrade|python-semantic-release|reno|safety|scriv|ty|uv|` +
	`vulture|yamllint|zensical|zizmor|.*-stubs|pytest-(black|checkdocs|enabler|flake8|mypy|pylint|ruff))$`)

// withoutTools drops the development tools that no test mentions. They are slow
// to install, and their own requirements pull others out of date.
func withoutTools(t tree.Tree, lines []string) []string { return withoutUnused(t, lines, devTool) }

// withoutAnyTools is withoutTools for the further tools too.
func withoutAnyTools(t tree.Tree, lines []string) []string {
	return withoutUnused(t, withoutTools(t, lines), furtherTool)
}

func withoutUnused(t tree.Tree, lines []string, tool *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		name := Name(line)
		if !tool.MatchString(name) {
			return false
		}
		module := strings.ReplaceAll(name, "-", "_")
		used := regexp.MustCompile(`(?m)^\s*(import|from)\s+` + module + `\b|["'](` + module + `|` + name + `)["']`)
		stem, _, _ := strings.Cut(name, "-")
		mentioned := func(source []byte) bool { return bytes.Contains(source, []byte(stem)) && used.Match(source) }
		for p, f := range t {
			if strings.HasSuffix(p, ".py") && (testpath.Root(p) != "" || testpath.IsModule(p)) && mentioned(f.Data) {
				return false
			}
		}
		return true
	})
}
