/* For each address in one binary, how to get from a frame there to its caller's. */
#pragma once

#include "core/stacks/cfi.h"
#include "core/stacks/finder.h"
#include "core/stacks/go_table.h"

/* The CFA is the caller's stack pointer; a call leaves the return address just below it. */
enum rule_kind {
	RULE_UNCACHED,
	RULE_OFFSET,     /* the CFA is `base` + `offset` */
	RULE_EXPRESSION, /* anything else that DWARF can say: see rules_row */
	RULE_NONE,       /* the binary doesn't say */
	RULE_ENTRY,      /* a thread starts here */
	RULE_SIGNAL,     /* the trampoline that a handler returns to */
	RULE_CLONE,      /* just after clone: an entry in the child, a leaf in the parent */
	RULE_GO_SWITCH,  /* Go code that changes stacks, and keeps only the frame pointer */
	RULE_GO_SYSTEM,  /* the same, on the way from a goroutine to its thread's own stack */
};

/* The registers that a function gives back unchanged. */
enum saved_register {
	SAVED_BP,
	SAVED_BX,
	SAVED_R12,
	SAVED_R13,
	SAVED_R14,
	SAVED_R15,
	SAVED_COUNT
};

extern const enum register_number saved_registers[SAVED_COUNT];

/* Rules are filed by the block of code that they are in, and each covers a part of one. */
#define RULE_BLOCK_SIZE 128
#define RULE_OFFSET_MAX ((1 << 23) - 1)

struct rule {
	uint32_t start; /* the low half of the address: no binary has 4 GiB of code */
	uint32_t size : 8;
	int32_t offset : 24;
	int8_t saved[SAVED_COUNT]; /* in words from the CFA; 0 if still in its register */
	uint8_t kind;
	uint8_t base : 5;
	uint8_t chained : 1;  /* the frame pointer points at the saved one, just below the return */
	uint8_t go : 1;       /* so even without a frame, it leaves the frame pointer alone */
	uint8_t injected : 1; /* its caller was interrupted, and made no call */
};

struct rules {
	struct rule *cache; /* open addressing */
	uint32_t mask;
	uint32_t count;
	struct rule_sources *sources;
};

/*
 * Reads all that it needs from `binary`, whose descriptor may then be closed. Every argument must
 * outlive `rules`.
 */
void rules_init(struct rules *rules, struct elf_file *binary, const struct go_table *go,
		struct finder *finder, const struct file_clues *clues);

/* Accepts zeroed rules, and leaves them so. */
void rules_clear(struct rules *rules);

const struct rule *rules_add(struct rules *rules, uint64_t address);

static inline uint32_t rules_slot(const struct rules *rules, uint32_t address)
{
	return (address / RULE_BLOCK_SIZE * 0x9e3779b97f4a7c15ULL >> 32) & rules->mask;
}

/* Valid until the next call.  */
static inline const struct rule *rules_find(struct rules *rules, uint64_t address)
{
	for (uint32_t slot = rules_slot(rules, address);; slot = (slot + 1) & rules->mask) {
		const struct rule *rule = &rules->cache[slot];

		if (rule->kind == RULE_UNCACHED)
			return rules_add(rules, address);
		if ((uint32_t)address - rule->start < rule->size)
			return rule;
	}
}

/* The full row behind a RULE_EXPRESSION. Valid until the next rules_find. */
const struct cfi_row *rules_row(const struct rules *rules, struct rule rule);
