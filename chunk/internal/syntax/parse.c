//go:build cgo

#include "parse.h"

#include <setjmp.h>
#include <string.h>

enum {
  ALIGN = 16,
  HEADER = 8,       // a block's size is stored before it
  CLASSES = 64,     // freed blocks of fewer than this many ALIGNs are used again
  WINDOW = 1024,    // the parser is given this much text at a time
  READ_COST = 16,   // reading a byte is as much work as allocating this many
  MAX_DEPTH = 400,  // deeper nodes are left out
  MAX_BRACKETS = 500,
  RESERVE = 4 << 20, // a parse is cancelled when the arena has no more room than this
};

// A job is the state of one parse. All that the parser allocates comes from its
// arena, and is dropped at once when the parse is over.
typedef struct {
  char *top, *end;
  void *freed[CLASSES];
  jmp_buf full;
  int64_t work;
  size_t cancelled;
  const char *text;
  uint32_t size;
} job;

// Tree-sitter has one allocator for the whole process. Threads that are not in
// mdx_parse get the one that was there before.
static __thread job *current;
static void *(*outer_malloc)(size_t);
static void *(*outer_calloc)(size_t, size_t);
static void *(*outer_realloc)(void *, size_t);
static void (*outer_free)(void *);

static inline uint64_t *size_of(void *block) { return (uint64_t *)block - 1; }

static inline void spend(job *j, size_t work) {
  if ((j->work -= work) < 0) j->cancelled = 1;
}

static inline void *allocate(job *j, size_t size) {
  size_t class = (size + HEADER + ALIGN - 1) / ALIGN, total = class * ALIGN;
  spend(j, total);
  void *block;
  if (class < CLASSES && (block = j->freed[class])) {
    j->freed[class] = *(void **)block;
    return block;
  }
  // Cancelling lets the parser tidy up, but it takes a while to notice.
  size_t room = j->end - j->top;
  if (total + RESERVE > room) j->cancelled = 1;
  if (total > room) longjmp(j->full, 1);
  block = j->top + HEADER;
  j->top += total;
  *size_of(block) = total - HEADER;
  return block;
}

static inline void release(job *j, void *block) {
  size_t class = (*size_of(block) + HEADER) / ALIGN;
  if (class < CLASSES) {
    *(void **)block = j->freed[class];
    j->freed[class] = block;
  }
}

static void *job_malloc(size_t size) {
  job *j = current;
  return j ? allocate(j, size) : outer_malloc(size);
}

static void *job_calloc(size_t count, size_t size) {
  job *j = current;
  return j ? memset(allocate(j, count * size), 0, count * size) : outer_calloc(count, size);
}

static void *job_realloc(void *block, size_t size) {
  job *j = current;
  if (!j) return outer_realloc(block, size);
  if (!block) return allocate(j, size);
  if (size <= *size_of(block)) return block;
  void *larger = memcpy(allocate(j, size), block, *size_of(block));
  release(j, block);
  return larger;
}

static void job_free(void *block) {
  job *j = current;
  if (!j) {
    outer_free(block);
  } else if (block) {
    release(j, block);
  }
}

void mdx_install_allocator(void) {
  outer_malloc = ts_current_malloc;
  outer_calloc = ts_current_calloc;
  outer_realloc = ts_current_realloc;
  outer_free = ts_current_free;
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  ts_set_allocator(job_malloc, job_calloc, job_realloc, job_free);
}

// read_text hands out the text in windows, so that a scanner that reads the
// same text again and again is charged for it.
static const char *read_text(void *payload, uint32_t offset, TSPoint position, uint32_t *size) {
  (void)position;
  job *j = payload;
  if (offset >= j->size || j->cancelled) {
    *size = 0;
    return "";
  }
  *size = j->size - offset < WINDOW ? j->size - offset : WINDOW;
  spend(j, READ_COST * *size);
  return j->text + offset;
}

// too_deep guards the parts of tree-sitter and its scanners that recurse or
// keep a stack of fixed size.
static bool too_deep(const char *text, uint32_t size) {
  static const int8_t step[256] = {['('] = 1, ['['] = 1, ['{'] = 1, [')'] = -1, [']'] = -1, ['}'] = -1};
  int depth = 0;
  for (uint32_t i = 0; i < size; i++) {
    depth += step[(uint8_t)text[i]];
    depth = depth < 0 ? 0 : depth;
    if (depth > MAX_BRACKETS) return true;
  }
  return false;
}

// flatten lists the nodes in the arena's unused end.
static mdx_tree flatten(job *j, const TSTree *tree) {
  // The cursor's stack grows in the arena, so it is given its room first.
  enum { CURSOR_ROOM = RESERVE / 4 };
  mdx_node *nodes = (mdx_node *)(j->top + CURSOR_ROOM);
  size_t count = 0, room = (j->end - (char *)nodes) / sizeof *nodes;
  j->end = (char *)nodes;

  uint32_t open[MAX_DEPTH + 1];
  int depth = 0;
  TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree));
  for (;;) {
    TSNode node = ts_tree_cursor_current_node(&cursor);
    uint16_t field = ts_tree_cursor_current_field_id(&cursor);
    if (field || ts_node_is_named(node)) {
      if (count == room) return (mdx_tree){0};
      open[depth] = count;
      nodes[count] = (mdx_node){ts_node_start_point(node), ts_node_end_point(node), count + 1,
                                ts_node_symbol(node), field, depth, ts_node_has_error(node)};
      count++;
      if (depth < MAX_DEPTH && ts_tree_cursor_goto_first_child(&cursor)) {
        depth++;
        continue;
      }
    }
    while (!ts_tree_cursor_goto_next_sibling(&cursor)) {
      if (!ts_tree_cursor_goto_parent(&cursor)) return (mdx_tree){nodes, count};
      nodes[open[--depth]].next = count;
    }
  }
}

static mdx_tree run(job *j, const TSLanguage *language) {
  if (setjmp(j->full)) return (mdx_tree){0};
  // A new parser each time keeps one text's outcome independent of the last.
  TSParser *parser = ts_parser_new();
  ts_parser_set_cancellation_flag(parser, &j->cancelled);
  TSTree *tree = NULL;
  if (ts_parser_set_language(parser, language)) tree = ts_parser_parse(parser, NULL, (TSInput){j, read_text, 0});
  ts_parser_delete(parser); // some scanners hold a little memory from the C library
  return tree && !j->cancelled ? flatten(j, tree) : (mdx_tree){0};
}

mdx_tree mdx_parse(const TSLanguage *language, const char *text, uint32_t size, char *memory, size_t memory_size,
                   uint64_t work) {
  // If the host has since set an allocator of its own, the limits cannot be kept.
  if (ts_current_malloc != job_malloc || too_deep(text, size)) return (mdx_tree){0};
  job j = {.top = memory + ALIGN - HEADER, .end = memory + memory_size, .work = work, .text = text, .size = size};
  current = &j;
  mdx_tree result = run(&j, language);
  current = NULL;
  return result;
}
