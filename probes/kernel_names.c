/* Loads and runs kernel_names.bpf.c. */
#include "probes/kernel_names.h"

#include <bpf/bpf.h>
#include <probes/kernel_names.skel.h>

static struct kernel_names_bpf *load(void)
{
	/* Being refused is routine here, and no reason for libbpf to print. */
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct kernel_names_bpf *program = kernel_names_bpf__open_and_load();

	libbpf_set_print(print);
	return program;
}

struct function {
	uint64_t start;
	uint64_t size;
	const char *name;
};

/* The first is an address, or a function by its start. */
static int function_compare(const void *first, const void *second)
{
	const struct function *function = second;
	uint64_t address = *(const uint64_t *)first;

	return address < function->start ? -1 : address - function->start >= function->size;
}

/* The kernel prints "name+0xOFFSET/0xSIZE", perhaps with a module after it, or the bare address. */
static const char *function_learn(GTree *known, uint64_t address, char *printed)
{
	char *rest = strchr(printed, '+');

	if (!rest)
		return NULL;
	*rest = '\0';

	struct function *function = g_new(struct function, 1);

	function->start = address - strtoull(rest + 1, &rest, 16);
	function->size = strtoull(rest + (*rest == '/'), NULL, 16);
	function->name = string_intern(printed);
	g_tree_replace(known, function, function);
	return function->name;
}

bool kernel_name_by_bpf(uint64_t address, const char **function)
{
	static GMutex lock;
	static struct kernel_names_bpf *program;
	static GTree *known;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (!known) {
		known = g_tree_new(function_compare);
		program = load();
	}
	if (!program)
		return false;

	const struct function *found = g_tree_lookup(known, &address);

	if (found) {
		*function = found->name;
		return true;
	}
	program->bss->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.name_address), &run) ||
	    run.retval)
		return false;
	*function = function_learn(known, address, program->bss->name);
	return true;
}
