/* Any registers, stack and chains, over the real rules of libc, and over generated code. */
#include "core/stacks/spaces.h"

#include <assert.h>
#include <dlfcn.h>

#define LIBRARY 0x7f0000000000
#define LIBRARY_SIZE 0x180000
#define GENERATED (LIBRARY + LIBRARY_SIZE)
#define STACK 0x7ffc00000000
#define WORDS_MAX 2048
#define CHAIN_WORDS 8

/* The low bits choose between code, the stack and anything else, so that walks get somewhere. */
static uint64_t word_of(uint32_t seed)
{
	if (seed % 4 < 2)
		return LIBRARY + (seed >> 2) % (LIBRARY_SIZE + 0x10000);
	if (seed % 4 == 2)
		return STACK + (seed >> 2) % WORDS_MAX * 8;
	return (int64_t)(int32_t)seed >> 2;
}

static struct spaces *prepare(void)
{
	struct spaces *spaces = spaces_new(&(struct spaces_options){});
	Dl_info libc;

	dladdr(stdin, &libc);
	spaces_map(spaces, 1, &(struct mapping){ LIBRARY, LIBRARY_SIZE, 0, libc.dli_fname });
	spaces_map(spaces, 1, &(struct mapping){ GENERATED, 0x8000 });
	return spaces;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct spaces *spaces;
	static struct raw_stack raw;
	size_t count = MIN(size / 4, WORDS_MAX), first = 1 + REGISTER_COUNT + 2 * CHAIN_WORDS;
	uint32_t seed, choices;

	if (count < first)
		return 0;
	spaces = spaces ?: prepare();

	g_autofree uint64_t *words = g_new(uint64_t, count);

	for (size_t i = 0; i < count; i++) {
		memcpy(&seed, data + 4 * i, sizeof(seed));
		words[i] = word_of(seed);
	}
	memcpy(&choices, data, sizeof(choices));

	size_t bytes = 8 * (count - first), lower = bytes / 2;
	struct unwind_input input = {
		.registers.known = ~choices & REGISTERS_ALL,
		.compat = choices >> 31,
		.copies = { { STACK, words + first, lower },
			    { STACK + lower, (char *)(words + first) + lower, bytes - lower } },
		.chain = words + 1 + REGISTER_COUNT,
		.chain_length = (choices >> 20) % CHAIN_WORDS,
		.goroutine = words + 1 + REGISTER_COUNT + CHAIN_WORDS,
		.goroutine_length = (choices >> 24) % CHAIN_WORDS,
	};

	memcpy(input.registers.value, words + 1, sizeof(input.registers.value));
	spaces_unwind(spaces, 1, &input, &raw);
	assert(raw.depth <= STACK_DEPTH_MAX && raw.end < STACK_END_COUNT);
	assert(raw.depth || raw.end != STACK_COMPLETE);
	return 0;
}
