// Package syntax parses Python and Java. It gives a text's syntax tree and definitions, and
// the indentation of fragments that need not parse. Only this package uses tree-sitter.
package syntax

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

// ErrTooLarge means that a source file or a reply is past its limit.
var ErrTooLarge = errors.New("too large")

const (
	maxNodes = 500_000
	// parseMicroseconds stops error recovery that has run away.
	parseMicroseconds = 30_000_000
)

// Node is a syntax node. Trees are copied out of tree-sitter, so that its C
// memory, which the garbage collector cannot see, is freed at once. The methods
// accept a nil node.
type Node struct {
	Kind, Field string
	Start, End  int
	Named       bool
	Parent      *Node
	Children    []*Node
}

// Source is parsed text, in UTF-8 with \n line endings.
type Source struct {
	Lang *Language
	Text string
	// Starts holds the offset of each line, and then the length of the text.
	Starts []int
	Root   *Node
	Broken bool
}

func withTree(lang *Language, text string, use func(root *sitter.Node) error) error {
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

// Parse reads a text in UTF-8 with \n line endings. A syntax error only sets Broken.
func Parse(lang *Language, text string) (*Source, error) {
	s := &Source{Lang: lang, Text: text, Starts: []int{0}}
	for l := range strings.Lines(text) {
		s.Starts = append(s.Starts, s.Starts[len(s.Starts)-1]+len(l))
	}
	return s, withTree(lang, text, func(root *sitter.Node) (err error) {
		s.Broken = root.HasError()
		s.Root, err = copyTree(lang.grammar(), root)
		return err
	})
}

// WellFormed reports whether the grammar accepts the text.
func WellFormed(lang *Language, text string) (ok bool) {
	err := withTree(lang, text, func(root *sitter.Node) error {
		ok = !root.HasError()
		return nil
	})
	return ok && err == nil
}

func (n *Node) Is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

func (n *Node) IsComment() bool { return n != nil && strings.HasSuffix(n.Kind, "comment") }

// Child returns the first child in the named field.
func (n *Node) Child(field string) *Node {
	if n != nil {
		for _, k := range n.Children {
			if k.Field == field {
				return k
			}
		}
	}
	return nil
}

// Operands returns the children other than punctuation, keywords and comments.
func (n *Node) Operands() []*Node {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Children), func(k *Node) bool { return !k.Named || k.IsComment() })
}

// First returns the first of the Operands, or nil.
func (n *Node) First() *Node {
	if operands := n.Operands(); len(operands) > 0 {
		return operands[0]
	}
	return nil
}

// Above returns the nearest ancestor of one of the kinds.
func (n *Node) Above(kinds ...string) *Node {
	for n != nil {
		if n = n.Parent; n.Is(kinds...) {
			break
		}
	}
	return n
}

// Walk yields the node and all below it, in the order of the text.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.visit(yield) }
}

func (n *Node) visit(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	return yield(n) && !slices.ContainsFunc(n.Children, func(k *Node) bool { return !k.visit(yield) })
}

func (s *Source) TextOf(n *Node) string {
	if n == nil {
		return ""
	}
	return s.Text[n.Start:n.End]
}

func (s *Source) LineCount() int { return len(s.Starts) - 1 }

// LineAt returns the number, from 1, of the line that holds the offset.
func (s *Source) LineAt(offset int) int {
	return max(1, min(sort.SearchInts(s.Starts, offset+1), s.LineCount()))
}

// Extent returns the first and last line of a node.
func (s *Source) Extent(n *Node) (first, last int) {
	return s.LineAt(n.Start), s.LineAt(max(n.Start, n.End-1))
}

// Between returns the lines from first to last.
func (s *Source) Between(first, last int) string {
	return s.Text[s.Starts[first-1]:s.Starts[last]]
}

func (s *Source) Blank(line int) bool { return IsBlank(s.Between(line, line)) }

// Holds reports whether other is n or lies inside it.
func (n *Node) Holds(other *Node) bool {
	return n != nil && other != nil && n.Start <= other.Start && other.End <= n.End
}
