/* Asks DWARF, Go's table or the code itself for a rule, and keeps the answer in 16 bytes. */
#include "core/stacks/rules.h"

#define CACHE_SLOTS_FIRST 256
#define CACHE_SLOTS_MAX (1 << 20)
#define EXPRESSIONS_MAX 16384
#define ENTRY_CODE_SIZE 80
#define CLONE_GAP_MAX 16

const enum register_number saved_registers[SAVED_COUNT] = {
	REGISTER_BP, REGISTER_BX, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

struct rule_sources {
	struct elf_file *binary;
	const struct go_table *go;
	struct finder *finder;
	const struct file_clues *clues;
	struct span debug_link;
	bool starts_at_entry; /* the entry point is a program's, and not a library's leftover */
	struct cfi eh_frame;
	bool debug_tried;
	struct elf_file *debug_file;
	struct cfi debug_frame;
	GArray *expressions; /* of struct cfi_row */
};

static struct rule rule_on_sp(int32_t offset)
{
	return (struct rule){ .kind = RULE_OFFSET, .base = REGISTER_SP, .offset = offset };
}

static struct rule rule_of_kind(enum rule_kind kind)
{
	return (struct rule){ .kind = kind };
}

/* Start-up code begins with `xor %ebp,%ebp` or, in a dynamic loader, `mov %rsp,%rdi`. */
static bool is_start_up_code(struct span code)
{
	uint32_t first = span_u32(code, span_u32(code, 0) == 0xfa1e0ff3 ? 4 : 0) & 0xffffff;

	return (uint16_t)first == 0xed31 || first == 0xed3148 || first == 0xe78948;
}

void rules_init(struct rules *rules, struct elf_file *binary, const struct go_table *go,
		struct finder *finder, const struct file_clues *clues)
{
	struct rule_sources *sources = g_new(struct rule_sources, 1);

	*sources = (struct rule_sources){ binary, go, finder, clues };
	sources->debug_link = elf_file_read_named(binary, ".gnu_debuglink");
	sources->starts_at_entry =
		is_start_up_code(elf_file_read_address(binary, binary->header.e_entry, 8));
	sources->expressions = g_array_new(false, false, sizeof(struct cfi_row));
	cfi_read_eh_frame(&sources->eh_frame, binary);
	/* Go's .debug_frame only repeats its table. */
	sources->debug_tried = go->count || elf_file_section(binary, ".debug_frame");
	if (sources->debug_tried && !go->count)
		cfi_read_debug_frame(&sources->debug_frame, binary);
	*rules = (struct rules){ g_new0(struct rule, CACHE_SLOTS_FIRST), CACHE_SLOTS_FIRST - 1,
				 .sources = sources };
}

void rules_clear(struct rules *rules)
{
	struct rule_sources *sources = rules->sources;

	if (!sources)
		return;
	g_array_unref(sources->expressions);
	cfi_clear(&sources->eh_frame);
	cfi_clear(&sources->debug_frame);
	elf_file_free(sources->debug_file);
	g_free(sources);
	g_free(rules->cache);
	*rules = (struct rules){};
}

static const struct cfi *debug_frame(struct rule_sources *sources)
{
	if (!sources->debug_tried) {
		sources->debug_tried = true;
		sources->debug_file = finder_debug_file(sources->finder, sources->clues,
							sources->debug_link, ".debug_frame");
		if (sources->debug_file) {
			cfi_read_debug_frame(&sources->debug_frame, sources->debug_file);
			descriptor_close(&sources->debug_file->fd);
		}
	}
	return &sources->debug_frame;
}

/* Whether a register is unchanged, or on the stack at a few `words` from the CFA. */
static bool is_simply_saved(const struct place *place, int8_t *words)
{
	*words = 0;
	if (place->kind == PLACE_UNCHANGED || place->kind == PLACE_UNDEFINED)
		return true;
	*words = (int8_t)(place->offset / 8);
	return place->kind == PLACE_AT_OFFSET && *words && (int64_t)place->offset == *words * 8;
}

static struct rule reduce(const struct cfi_row *row)
{
	const struct place *cfa = &row->cfa, *return_address = &row->registers[REGISTER_IP];
	struct rule rule = { .kind = RULE_OFFSET,
			     .base = cfa->number,
			     .offset = cfa->offset & RULE_OFFSET_MAX };
	int8_t words;

	if (row->signal_frame)
		return rule_of_kind(RULE_SIGNAL);
	if (return_address->kind == PLACE_UNDEFINED)
		return rule_of_kind(RULE_ENTRY);
	if (!is_simply_saved(return_address, &words) || words != -1 ||
	    cfa->kind != PLACE_IS_REGISTER || cfa->number >= REGISTER_IP ||
	    cfa->offset > RULE_OFFSET_MAX || row->registers[REGISTER_SP].kind > PLACE_UNDEFINED)
		return rule_of_kind(RULE_EXPRESSION);
	for (size_t i = 0; i < SAVED_COUNT; i++)
		if (!is_simply_saved(&row->registers[saved_registers[i]], &rule.saved[i]))
			return rule_of_kind(RULE_EXPRESSION);
	rule.chained = rule.base == REGISTER_BP && rule.offset == 16 && rule.saved[SAVED_BP] == -2;
	return rule;
}

static struct rule ask_cfi(struct rule_sources *sources, const struct cfi *cfi, uint64_t address)
{
	struct cfi_row row;

	if (!cfi_find(cfi, address, &row))
		return rule_of_kind(RULE_NONE);

	struct rule rule = reduce(&row);
	uint64_t block = address - address % RULE_BLOCK_SIZE, start = MAX(row.start, block);

	if (start <= address && address < row.end) {
		rule.start = start;
		rule.size = MIN(row.end - start, RULE_BLOCK_SIZE - (start - block));
	}

	if (rule.kind == RULE_EXPRESSION) {
		rule.offset = sources->expressions->len;
		g_array_append_val(sources->expressions, row);
	}
	return rule;
}

static bool go_is(const struct go_function *function, const char *name)
{
	return g_str_has_prefix(function->name, "runtime.") &&
	       g_str_equal(function->name + strlen("runtime."), name);
}

static bool go_is_trampoline(const struct go_table *go, uint64_t address)
{
	struct go_function function;

	return go_table_find(go, address, &function) &&
	       (go_is(&function, "sigreturn") || go_is(&function, "sigreturn__sigaction"));
}

static struct rule ask_go(const struct go_table *go, uint64_t address)
{
	struct go_function function;

	if (!go_table_find(go, address, &function))
		return rule_of_kind(RULE_NONE);

	int32_t size = go_function_frame_size(go, &function, address);

	/* A caller is looked up one byte early, which for the trampoline is before its start. */
	if (go_is_trampoline(go, address + 1))
		return rule_of_kind(RULE_SIGNAL);
	/* mcall and morestack start the scheduler's stack afresh: nothing is above them. */
	if ((function.outermost && !go_is(&function, "sigtramp")) || go_is(&function, "mcall") ||
	    go_is(&function, "morestack") || g_str_has_prefix(function.name, "_rt0_"))
		return rule_of_kind(RULE_ENTRY);
	if (go_is(&function, "asmcgocall") || go_is(&function, "systemstack"))
		return rule_of_kind(RULE_GO_SYSTEM);
	if (function.writes_sp)
		return rule_of_kind(RULE_GO_SWITCH);
	if (size < 0 || size > RULE_OFFSET_MAX - 8)
		return rule_of_kind(RULE_NONE);

	struct rule rule = rule_on_sp(size + 8);

	rule.go = true;
	rule.chained = size > 0;
	rule.saved[SAVED_BP] = size > 0 ? -2 : 0;
	rule.injected = go_is(&function, "asyncPreempt") || go_is(&function, "sigpanic");
	return rule;
}

static bool offset_in(const struct elf_file *file, const char *name, uint64_t address,
		      uint64_t *offset)
{
	const struct elf_section *section = elf_file_section(file, name);

	*offset = section ? address - section->header.sh_addr : 0;
	return section && *offset < section->header.sh_size;
}

/* The nearest rule within a few bytes, in the direction of `step`. */
static struct rule neighbour(struct rule_sources *sources, uint64_t address, int step)
{
	struct rule rule = rule_of_kind(RULE_NONE);

	for (int i = 0; rule.kind == RULE_NONE && i < CLONE_GAP_MAX; i++)
		rule = ask_cfi(sources, &sources->eh_frame, address += step);
	return rule;
}

/* Code that toolchains leave without rules, and whose shape is fixed. */
static struct rule ask_conventions(struct rule_sources *sources, uint64_t address)
{
	const struct elf_file *binary = sources->binary;
	uint64_t offset;

	if (sources->starts_at_entry && address - binary->header.e_entry < ENTRY_CODE_SIZE)
		return rule_of_kind(RULE_ENTRY);
	/* A lazy stub pushes a word in its last 5 bytes, and the first stub one more. */
	if (offset_in(binary, ".plt", address, &offset) && elf_file_section(binary, ".dynamic"))
		return rule_on_sp(offset < 6 ? 16 : offset < 16 ? 24 : offset % 16 < 11 ? 8 : 16);
	if (offset_in(binary, ".plt", address, &offset) ||
	    offset_in(binary, ".plt.sec", address, &offset) ||
	    offset_in(binary, ".plt.got", address, &offset) ||
	    ((offset_in(binary, ".init", address, &offset) ||
	      offset_in(binary, ".fini", address, &offset)) &&
	     !offset))
		return rule_on_sp(8);

	/* glibc ends clone's rules before the system call, and starts the child's just after. */
	if (neighbour(sources, address, 1).kind == RULE_ENTRY) {
		struct rule before = neighbour(sources, address, -1);

		if (before.kind == RULE_OFFSET && before.base == REGISTER_SP &&
		    before.offset == 8) {
			before.kind = RULE_CLONE;
			before.size = 0;
			return before;
		}
	}
	return rule_of_kind(RULE_NONE);
}

static struct rule ask(struct rule_sources *sources, uint64_t address)
{
	/* Its rules may say so only from the second instruction on. */
	if (sources->starts_at_entry && address == sources->binary->header.e_entry)
		return rule_of_kind(RULE_ENTRY);

	struct rule rule = ask_go(sources->go, address);

	if (rule.kind == RULE_NONE)
		rule = ask_cfi(sources, &sources->eh_frame, address);
	if (rule.kind == RULE_NONE)
		rule = ask_conventions(sources, address);
	if (rule.kind == RULE_NONE)
		rule = ask_cfi(sources, debug_frame(sources), address);
	return rule;
}

static const struct rule *cache_put(struct rules *rules, struct rule rule)
{
	uint32_t slot = rules_slot(rules, rule.start);

	while (rules->cache[slot].kind != RULE_UNCACHED)
		slot = (slot + 1) & rules->mask;
	rules->cache[slot] = rule;
	rules->count++;
	return &rules->cache[slot];
}

/* Grows the cache; at its limit, starts it again. */
static void cache_make_room(struct rules *rules)
{
	g_autofree struct rule *old = rules->cache;
	size_t slots = rules->mask + 1;
	bool keep = slots < CACHE_SLOTS_MAX && rules->sources->expressions->len < EXPRESSIONS_MAX;

	rules->mask = (keep ? 2 * slots : CACHE_SLOTS_FIRST) - 1;
	rules->cache = table_alloc((rules->mask + 1) * sizeof(*rules->cache));
	rules->count = 0;
	if (!keep)
		g_array_set_size(rules->sources->expressions, 0);
	for (size_t i = 0; keep && i < slots; i++)
		if (old[i].kind != RULE_UNCACHED)
			cache_put(rules, old[i]);
}

const struct rule *rules_add(struct rules *rules, uint64_t address)
{
	if (rules->count > rules->mask / 2 || rules->sources->expressions->len >= EXPRESSIONS_MAX)
		cache_make_room(rules);

	struct rule rule = ask(rules->sources, address);

	if (!rule.size) {
		rule.start = address;
		rule.size = 1;
	}
	return cache_put(rules, rule);
}

const struct cfi_row *rules_row(const struct rules *rules, struct rule rule)
{
	return &g_array_index(rules->sources->expressions, struct cfi_row, rule.offset);
}
