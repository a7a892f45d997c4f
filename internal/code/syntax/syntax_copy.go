package syntax

/*
#include <stdbool.h>
#include <stdint.h>

// The binding builds tree-sitter but does not export its header. These declarations
// follow its api.h, and TestCopyTree holds them to it.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
TSTreeCursor ts_tree_cursor_new(TSNode);
void ts_tree_cursor_delete(TSTreeCursor *);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);
uint16_t ts_node_symbol(TSNode);
bool ts_node_is_named(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
uint32_t ts_node_descendant_count(TSNode);

typedef struct { uint32_t start, end, parent, kids; uint16_t symbol, field; bool named; } flat_node;

// flatten lists a tree's nodes in the order of the text, and returns how many there are.
static uint32_t flatten(TSNode root, flat_node *out, uint32_t room) {
	TSTreeCursor cursor = ts_tree_cursor_new(root);
	uint32_t n = 0, parent = 0;
	for (bool more = true; more && n < room; n++) {
		TSNode node = ts_tree_cursor_current_node(&cursor);
		out[n] = (flat_node){ts_node_start_byte(node), ts_node_end_byte(node), parent, 0,
			ts_node_symbol(node), ts_tree_cursor_current_field_id(&cursor), ts_node_is_named(node)};
		out[parent].kids += n > 0;
		if (ts_tree_cursor_goto_first_child(&cursor)) {
			parent = n;
			continue;
		}
		while (more && !ts_tree_cursor_goto_next_sibling(&cursor)) {
			more = ts_tree_cursor_goto_parent(&cursor);
			parent = out[parent].parent;
		}
	}
	ts_tree_cursor_delete(&cursor);
	return n;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"

	sitter "github.com/smacker/go-tree-sitter"
)

// copyTree copies a tree out of tree-sitter in one call. Through the binding each node
// takes eight, which together cost twice as much as parsing.
func copyTree(grammar *sitter.Language, root *sitter.Node) (*Node, error) {
	defer runtime.KeepAlive(root)
	raw := *(*C.TSNode)(unsafe.Pointer(root)) // It is the binding's first field.
	size := C.ts_node_descendant_count(raw)
	if size > maxNodes {
		return nil, fmt.Errorf("%w: it has more than %d syntax nodes", ErrTooLarge, maxNodes)
	}
	flat := make([]C.flat_node, size)
	flat = flat[:C.flatten(raw, &flat[0], size)]

	kinds, fields := map[C.uint16_t]string{}, map[C.uint16_t]string{0: ""}
	nodes, kids := make([]Node, len(flat)), make([]*Node, len(flat))
	for i, f := range flat {
		n := &nodes[i]
		var known bool
		if n.Kind, known = kinds[f.symbol]; !known {
			n.Kind = grammar.SymbolName(sitter.Symbol(f.symbol))
			kinds[f.symbol] = n.Kind
		}
		if n.Field, known = fields[f.field]; !known {
			n.Field = grammar.FieldName(int(f.field))
			fields[f.field] = n.Field
		}
		n.Start, n.End, n.Named = int(f.start), int(f.end), bool(f.named)
		if f.kids > 0 {
			n.Children, kids = kids[:0:f.kids], kids[f.kids:]
		}
		if i > 0 {
			n.Parent = &nodes[f.parent]
			n.Parent.Children = append(n.Parent.Children, n)
		}
	}
	return &nodes[0], nil
}
