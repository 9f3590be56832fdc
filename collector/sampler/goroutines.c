/* Loads goroutines.bpf.c, and pairs what it writes with the samples. */
#include "collector/sampler/goroutines.h"

#include "collector/sampler/goroutines.skel.h"
#include "probes/perf/open.h"
#include "probes/proc/proc.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <sys/stat.h>

/* Anywhere will do for a program that is not yet mapped. */
#define PROGRAM_ADDRESS (1UL << 32)

struct goroutines {
	struct goroutines_bpf *bpf;
};

/* Its records have the layout of the samples, and go to the same ring, with nothing copied. */
static bool output_connect(const struct goroutines *goroutines, const struct plan *plan,
			   size_t ring)
{
	int cpu = rings_cpu(plan->rings, ring);
	struct perf_event_attr attr = perf_attr_idle();

	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.disabled = 0;
	attr.exclude_kernel = plan->attr.exclude_kernel;
	attr.sample_period = 1;
	attr.sample_type = plan->attr.sample_type;
	attr.sample_regs_user = plan->attr.sample_regs_user;
	attr.sample_id_all = attr.exclude_callchain_kernel = attr.exclude_callchain_user = 1;

	/* The map keeps the event open. */
	auto_close int fd = perf_open(&attr, -1, cpu, 0);

	return fd >= 0 && rings_connect(plan->rings, ring, fd) &&
	       !bpf_map_update_elem(bpf_map__fd(goroutines->bpf->maps.outputs), &cpu, &fd, BPF_ANY);
}

struct goroutines *goroutines_open(const struct plan *plan)
{
	struct goroutines *goroutines = g_new0(struct goroutines, 1);

	libbpf_set_print(NULL);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): libbpf frees the skeleton */
	goroutines->bpf = goroutines_bpf__open_and_load();

	bool working = goroutines->bpf;

	for (size_t ring = 0; working && ring < rings_count(plan->rings); ring++)
		working = output_connect(goroutines, plan, ring);
	if (!working)
		g_clear_pointer(&goroutines, goroutines_close);
	return goroutines;
}

void goroutines_close(struct goroutines *goroutines)
{
	if (goroutines)
		goroutines_bpf__destroy(goroutines->bpf);
	g_free(goroutines);
}

int goroutines_program(const struct goroutines *goroutines)
{
	return bpf_program__fd(goroutines->bpf->progs.goroutine_walk);
}

void goroutines_learn(struct goroutines *goroutines, const struct go_layout *layout)
{
	struct goroutines_bpf__bss *shared = goroutines->bpf->bss;
	uint32_t count = shared->layout_count;

	for (uint32_t at = 0; at < count; at++)
		if (!memcmp(&shared->layouts[at], layout, sizeof(*layout)))
			return;
	if (count < G_N_ELEMENTS(shared->layouts)) {
		shared->layouts[count] = *layout;
		__atomic_store_n(&shared->layout_count, count + 1, __ATOMIC_RELEASE);
	}
}

bool go_layout_of_process(struct spaces *spaces, pid_t pid, struct go_layout *layout)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *vector = (Elf64_auxv_t *)proc_read(pid, "auxv", &size);

	for (size_t at = 0; vector && at < size / sizeof(*vector); at++)
		if (vector[at].a_type == AT_ENTRY)
			return spaces_go_layout(spaces, pid, vector[at].a_un.a_val, layout);
	return false;
}

bool go_layout_of_program(struct spaces *spaces, pid_t pid, const char *path,
			  struct go_layout *layout)
{
	struct mapping mapping = { .start = PROGRAM_ADDRESS, .path = path };
	struct stat file;

	if (stat(path, &file))
		return false;
	mapping.size = file.st_size;
	mapping.device = file.st_dev;
	mapping.inode = file.st_ino;
	spaces_map(spaces, pid, &mapping);

	bool found = spaces_go_layout(spaces, pid, mapping.start, layout);

	spaces_exit(spaces, pid);
	return found;
}

bool goroutine_walk_take(struct goroutine_walk *walk, struct perf_record *record)
{
	struct perf_sample *sample = &record->sample;
	size_t depth = sample->raw_size / sizeof(uint64_t);

	if (depth) {
		walk->addresses = walk->addresses ?: g_array_new(false, false, sizeof(uint64_t));
		walk->tid = record->tid;
		walk->ip = sample->ip;
		g_array_set_size(walk->addresses, 0);
		g_array_append_vals(walk->addresses, (const uint32_t *)sample->raw + 1, depth);
		return true;
	}
	/* A full ring may have had room for a walk and none for its sample. */
	if (walk->tid && walk->tid == record->tid && walk->ip == sample->ip) {
		sample->input.goroutine = (const uint64_t *)walk->addresses->data;
		sample->input.goroutine_length = walk->addresses->len;
	}
	walk->tid = 0;
	return false;
}
