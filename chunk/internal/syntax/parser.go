//go:build cgo

package syntax

// #include <stdlib.h>
// #include "parse.h"
import "C"

import (
	"bytes"
	"runtime"
	"sync"
	"unsafe"

	sitter "github.com/smacker/go-tree-sitter"
)

// Linked reports whether this build has grammars.
const Linked = true

// The limits on one parse. Work is counted in bytes allocated and bytes read,
// so the outcome does not depend on the machine's speed or load.
const (
	memoryLimit = 48 << 20
	baseWork    = 2 << 20
	workPerByte = 1000
	maxWork     = 80 << 20
	// The scanners for markup copy their stack of open tags at every token,
	// which is work that cannot be counted.
	maxTags = 8000
	maxText = 1 << 20
)

// These fail to compile if a layout that is shared with C or the binding changes size.
var (
	_ [unsafe.Sizeof(Node{})]byte            = [C.sizeof_mdx_node]byte{}
	_ [unsafe.Sizeof(sitter.Language{})]byte = [unsafe.Sizeof(uintptr(0))]byte{}
)

// Grammar is a language that the parser knows.
type Grammar struct {
	Types, Fields []string // names by number
	language      *C.TSLanguage
	markup        bool
}

func find(name string) func() *sitter.Language {
	for _, g := range &grammars {
		if g.name == name {
			return g.get
		}
	}
	return nil
}

// Has reports whether the named grammar is linked in.
func Has(name string) bool { return find(name) != nil }

// Load returns the named grammar, or nil.
func Load(name string) *Grammar {
	get := find(name)
	if get == nil {
		return nil
	}
	// The binding's Language is a wrapper round the pointer, which it does not export.
	g := &Grammar{language: *(**C.TSLanguage)(unsafe.Pointer(get())), markup: name == "html" || name == "svelte"}
	for i := range C.ts_language_symbol_count(g.language) {
		g.Types = append(g.Types, C.GoString(C.ts_language_symbol_name(g.language, C.uint16_t(i))))
	}
	for i := range C.ts_language_field_count(g.language) + 1 {
		g.Fields = append(g.Fields, C.GoString(C.ts_language_field_name_for_id(g.language, C.uint16_t(i))))
	}
	return g
}

// Parser parses one text at a time. The zero value is ready to use.
type Parser struct {
	memory  unsafe.Pointer // reserved whole, but only touched as far as a parse needs
	cleanup runtime.Cleanup
}

var installAllocator sync.Once

// Parse returns the tree's nodes, which are valid until the next call to Parse
// or Close. It returns nil if the text is past a limit of size, work, memory or
// nesting.
func (p *Parser) Parse(g *Grammar, text []byte) []Node {
	if len(text) == 0 || len(text) > maxText || g.markup && bytes.Count(text, []byte("<")) > maxTags {
		return nil
	}
	if p.memory == nil {
		installAllocator.Do(func() { C.mdx_install_allocator() })
		p.memory = C.malloc(memoryLimit)
		p.cleanup = runtime.AddCleanup(p, func(memory unsafe.Pointer) { C.free(memory) }, p.memory)
	}
	tree := C.mdx_parse(g.language, (*C.char)(unsafe.Pointer(&text[0])), C.uint32_t(len(text)),
		(*C.char)(p.memory), memoryLimit, C.uint64_t(min(baseWork+workPerByte*uint64(len(text)), maxWork)))
	runtime.KeepAlive(p)
	if tree.count == 0 {
		return nil
	}
	return unsafe.Slice((*Node)(unsafe.Pointer(tree.nodes)), tree.count)
}

// Close frees the parser's memory.
func (p *Parser) Close() {
	if p.memory != nil {
		p.cleanup.Stop()
		C.free(p.memory)
		p.memory = nil
	}
}
