/*
 * Before each sample of a Go thread that is on its system stack, writes the return addresses of the
 * goroutine that it left into the same ring.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "core/stacks/go_layout.h"

#define LAYOUTS_MAX 8
#define DEPTH_MAX 128
#define GO_M_G0 0

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct {
	struct thread_struct thread;
} __attribute__((preserve_access_index));

/* The raw field of a sample starts 4 bytes into a word, so 4 more bring the addresses into line. */
struct walk {
	__u32 unsent;
	__u32 depth;
	__u64 addresses[DEPTH_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} outputs SEC(".maps");

/* Those of the Go programs seen so far. The links between g and m tell which one fits a thread. */
struct go_layout layouts[LAYOUTS_MAX];
__u32 layout_count;

/* 0 where nothing is mapped. */
static __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __u64 goroutine_find(__u64 tls, const struct go_layout *layout)
{
	__u64 g = word_at(tls + layout->tls_g);
	__u64 m = g ? word_at(g + GO_G_M) : 0;

	if (!m || word_at(m + GO_M_G0) != g)
		return 0;

	__u64 goroutine = word_at(m + layout->m_curg);

	return goroutine && goroutine != g && word_at(goroutine + GO_G_M) == m ? goroutine : 0;
}

static void goroutine_send(void *context, __u64 goroutine, const struct go_layout *layout)
{
	__u32 zero = 0;
	__u64 depth = 0;
	struct walk *walk = bpf_map_lookup_elem(&walks, &zero);
	struct {
		__u64 caller, return_address;
	} frame = { word_at(goroutine + layout->g_sched_bp) };

	if (!walk)
		return;
	if (layout->frameless)
		walk->addresses[depth++] = word_at(word_at(goroutine + GO_G_SCHED_SP));
	while (depth < DEPTH_MAX && frame.caller &&
	       !bpf_probe_read_user(&frame, sizeof(frame), (void *)frame.caller))
		walk->addresses[depth++] = frame.return_address;
	walk->depth = depth;
	bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, &walk->depth,
			      sizeof(walk->depth) + depth * sizeof(walk->addresses[0]));
}

SEC("perf_event")
int goroutine_walk(void *context)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u64 tls = BPF_CORE_READ(task, thread.fsbase);
	struct go_layout layout = { 0 };
	__u64 goroutine = 0;

	for (__u32 at = 0; at < LAYOUTS_MAX && at < layout_count && tls && !goroutine; at++) {
		layout = layouts[at];
		goroutine = goroutine_find(tls, &layout);
	}
	if (goroutine)
		goroutine_send(context, goroutine, &layout);
	return 1; /* the sample itself is still wanted */
}
