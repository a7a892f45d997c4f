package code

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

const (
	maxNodes = 500_000
	// parseMicroseconds stops error recovery that has run away.
	parseMicroseconds = 30_000_000
)

// node is a syntax node. Trees are copied out of tree-sitter, so that its C
// memory, which the garbage collector cannot see, is freed at once. The methods
// accept a nil node.
type node struct {
	kind, field string
	start, end  int
	named       bool
	parent      *node
	kids        []*node
}

// source is parsed text, in UTF-8 with \n line endings.
type source struct {
	lang *language
	text string
	// starts holds the offset of each line, and then the length of the text.
	starts []int
	root   *node
	broken bool
}

func withTree(lang *language, text string, use func(root *sitter.Node) error) error {
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(lang.grammar())
	parser.SetOperationLimit(parseMicroseconds)
	tree, err := parser.ParseCtx(context.Background(), nil, []byte(text))
	if err != nil {
		return fmt.Errorf("parse: %w", err)
	}
	defer tree.Close()
	return use(tree.RootNode())
}

func parse(lang *language, text string) (*source, error) {
	s := &source{lang: lang, text: text, starts: []int{0}}
	for l := range strings.Lines(text) {
		s.starts = append(s.starts, s.starts[len(s.starts)-1]+len(l))
	}
	return s, withTree(lang, text, func(root *sitter.Node) (err error) {
		s.broken = root.HasError()
		s.root, err = copyTree(lang.grammar(), root)
		return err
	})
}

// wellFormed reports whether the grammar accepts the text.
func wellFormed(lang *language, text string) (ok bool) {
	err := withTree(lang, text, func(root *sitter.Node) error {
		ok = !root.HasError()
		return nil
	})
	return ok && err == nil
}

func (n *node) is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.kind) }

func (n *node) isComment() bool { return n != nil && strings.HasSuffix(n.kind, "comment") }

// child returns the first child in the named field.
func (n *node) child(field string) *node {
	if n != nil {
		for _, k := range n.kids {
			if k.field == field {
				return k
			}
		}
	}
	return nil
}

// operands returns the children other than punctuation, keywords and comments.
func (n *node) operands() []*node {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.kids), func(k *node) bool { return !k.named || k.isComment() })
}

func (n *node) first() *node {
	if operands := n.operands(); len(operands) > 0 {
		return operands[0]
	}
	return nil
}

// above returns the nearest ancestor of one of the kinds.
func (n *node) above(kinds ...string) *node {
	for n != nil {
		if n = n.parent; n.is(kinds...) {
			break
		}
	}
	return n
}

// walk yields the node and all below it, in the order of the text.
func (n *node) walk() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.visit(yield) }
}

func (n *node) visit(yield func(*node) bool) bool {
	if n == nil {
		return true
	}
	return yield(n) && !slices.ContainsFunc(n.kids, func(k *node) bool { return !k.visit(yield) })
}

func (s *source) of(n *node) string {
	if n == nil {
		return ""
	}
	return s.text[n.start:n.end]
}

func (s *source) lineCount() int { return len(s.starts) - 1 }

// lineAt returns the number, from 1, of the line that holds the offset.
func (s *source) lineAt(offset int) int {
	return max(1, min(sort.SearchInts(s.starts, offset+1), s.lineCount()))
}

// extent returns the first and last line of a node.
func (s *source) extent(n *node) (first, last int) {
	return s.lineAt(n.start), s.lineAt(max(n.start, n.end-1))
}

// between returns the lines from first to last.
func (s *source) between(first, last int) string {
	return s.text[s.starts[first-1]:s.starts[last]]
}

func (s *source) blank(line int) bool { return isBlank(s.between(line, line)) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// splitLines returns the lines of text without their newlines.
func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func trimBlankLines(lines []string) []string {
	for len(lines) > 0 && isBlank(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && isBlank(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return lines
}
