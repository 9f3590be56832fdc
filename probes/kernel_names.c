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

bool kernel_name_by_bpf(uint64_t address, const char **function)
{
	static GMutex lock;
	static struct kernel_names_bpf *program;
	static bool tried;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (!tried)
		program = load();
	tried = true;
	if (!program)
		return false;

	program->bss->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.name_address), &run) ||
	    run.retval)
		return false;

	/* It prints "name", "name [module]", or the bare address. */
	char *name = program->bss->name;

	name[strcspn(name, " ")] = '\0';
	*function = g_str_has_prefix(name, "0x") ? NULL : string_intern(name);
	return true;
}
