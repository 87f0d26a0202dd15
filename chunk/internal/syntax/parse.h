#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The binding links tree-sitter in, but its headers cannot be reached from
// another module. These are the declarations that are needed here.

typedef struct TSLanguage TSLanguage;
typedef struct TSParser TSParser;
typedef struct TSTree TSTree;
typedef struct { uint32_t row, column; } TSPoint;
typedef struct { uint32_t context[4]; const void *id; const TSTree *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
typedef struct {
  void *payload;
  const char *(*read)(void *payload, uint32_t offset, TSPoint position, uint32_t *size);
  int encoding; // 0 is UTF-8
} TSInput;

extern void *(*ts_current_malloc)(size_t);
extern void *(*ts_current_calloc)(size_t, size_t);
extern void *(*ts_current_realloc)(void *, size_t);
extern void (*ts_current_free)(void *);
void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));

uint32_t ts_language_symbol_count(const TSLanguage *);
uint32_t ts_language_field_count(const TSLanguage *);
const char *ts_language_symbol_name(const TSLanguage *, uint16_t);
const char *ts_language_field_name_for_id(const TSLanguage *, uint16_t);

TSParser *ts_parser_new(void);
void ts_parser_delete(TSParser *);
bool ts_parser_set_language(TSParser *, const TSLanguage *);
void ts_parser_set_cancellation_flag(TSParser *, const size_t *);
TSTree *ts_parser_parse(TSParser *, const TSTree *, TSInput);
TSNode ts_tree_root_node(const TSTree *);

TSTreeCursor ts_tree_cursor_new(TSNode);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

uint16_t ts_node_symbol(TSNode);
bool ts_node_is_named(TSNode);
bool ts_node_has_error(TSNode);
TSPoint ts_node_start_point(TSNode);
TSPoint ts_node_end_point(TSNode);

// mdx_node has the layout of Node in syntax.go.
typedef struct {
  TSPoint start, end;
  uint32_t next;
  uint16_t type, field, depth;
  bool broken;
} mdx_node;

typedef struct {
  mdx_node *nodes;
  uint32_t count;
} mdx_tree;

// mdx_install_allocator must be called once, before mdx_parse.
void mdx_install_allocator(void);

// mdx_parse parses text in the given memory, which then holds the result. It
// returns no nodes if that needs more memory or work than is given.
mdx_tree mdx_parse(const TSLanguage *language, const char *text, uint32_t size, char *memory, size_t memory_size,
                   uint64_t work);
