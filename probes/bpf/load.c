/* Configures, loads and attaches the programs, and says why when the kernel refuses. */
#include "probes/bpf/load.h"

#include "probes/bpf/kernel_types.h"
#include "probes/calls.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each MiB costs most of a millisecond to set up, which every plain `collect` would pay. */
#define LARGE_RING_BYTES (16U << 20)
#define SMALL_RING_BYTES (4U << 20)

#define INITIAL_PID_NAMESPACE 0xeffffffcU

static int libbpf_say(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("SIGWATCH_DEBUG")
		       ? vfprintf(stderr, format, arguments)
		       : 0;
}

static void calls_describe(struct call_filter *filters, uint32_t arch)
{
	static const struct watched_call read_call = { "read" };

	filters[watched_call_number(&read_call, arch)].via = CALL_READ;
	for (const struct watched_call *call = watched_calls;
	     call < watched_calls + watched_call_count; call++) {
		unsigned number = watched_call_number(call, arch);

		if (number >= CALL_NUMBERS)
			continue;
		filters[number] =
			(struct call_filter){ call->via, call->input_argument,
					      call->signal_argument, call->request_argument,
					      call->request_count };
		static_assert(sizeof(filters->requests) == sizeof(call->requests));
		memcpy(filters[number].requests, call->requests, sizeof(call->requests));
	}
}

static void settings_fill(struct watcher_bpf *watcher, const struct probe_request *request)
{
	struct settings *settings = &watcher->rodata->settings;
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != INITIAL_PID_NAMESPACE)
		settings->pid_namespace = namespace.st_ino;
	settings->recorder = getpid();
	settings->full = request->depth == DEPTH_FULL;
	settings->ring_bytes =
		settings->full || request->wide ? LARGE_RING_BYTES : SMALL_RING_BYTES;
	bpf_map__set_max_entries(watcher->maps.ring, settings->ring_bytes);
	settings->wide = request->wide;
	settings->salt = (uint64_t)g_random_int() << 32 | g_random_int();
	calls_describe(settings->calls[0], AUDIT_ARCH_X86_64);
	calls_describe(settings->calls[1], AUDIT_ARCH_I386);
	bpf_program__set_autoload(watcher->progs.call_returned, settings->full);
	bpf_program__set_autoload(watcher->progs.process_moved, request->wide);
	bpf_program__set_autoload(watcher->progs.task_visited, !request->program);
}

/* The cheapest thing that needs the same rights, so that a refusal costs no time. */
static bool permission_check(GError **error)
{
	auto_close int program = hook_try();

	if (program >= 0)
		return !access("/sys/kernel/btf/vmlinux", R_OK) ||
		       fail(error, ENOENT,
			    "BPF needs a kernel with CONFIG_DEBUG_INFO_BTF; use --backend ptrace");
	if (errno == ENOSYS || errno == EINVAL)
		return fail(error, errno, "this kernel has no BPF tracing; use --backend ptrace");
	if (geteuid())
		return fail(error, errno,
			    "BPF needs root, or CAP_BPF and CAP_PERFMON; run it with sudo");
	return fail(error, errno,
		    "BPF is denied even to root (%s), by seccomp, a security module or a "
		    "container's capabilities; `sigwatch doctor` says more",
		    g_strerror(errno));
}

static bool object_load(const struct probe_request *request, const struct btf *kernel,
			struct watcher_bpf **watcher)
{
	/* The path is fixed at opening, but the file can be made only from the opened object. */
	auto_close int types = open("/dev/null", O_RDONLY | O_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", types);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);

	*watcher = watcher_bpf__open_opts(&options);

	auto_close int found =
		*watcher ? kernel_types_open(kernel, bpf_object__btf((*watcher)->obj)) : -1;

	if (found < 0 || dup3(found, types, O_CLOEXEC) < 0)
		return false;
	settings_fill(*watcher, request);
	return !watcher_bpf__load(*watcher);
}

bool watcher_load(const struct probe_request *request, struct watcher_bpf **watcher,
		  struct hooks **hooks, GError **error)
{
	libbpf_set_print(libbpf_say);
	if (!permission_check(error))
		return false;

	struct btf *kernel = btf__load_vmlinux_btf();

	*hooks = hooks_new(kernel);

	bool loaded = kernel && object_load(request, kernel, watcher);

	btf__free(kernel);
	if (!hooks_await(*hooks) || !loaded)
		return fail(error, errno,
			    "this kernel refused the BPF programs (%s), which need Linux 5.17; use "
			    "--backend ptrace, or set SIGWATCH_DEBUG=1 to see why",
			    g_strerror(errno));
	return hooks_attach(*hooks) || fail_errno(error, "can't attach the BPF programs");
}

bool watcher_snapshot(struct watcher_bpf *watcher, GError **error)
{
	struct bpf_link *link = bpf_program__attach_iter(watcher->progs.task_visited, NULL);
	auto_close int walk = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	ssize_t result = -1;
	char nothing;

	/* The program prints nothing; the kernel pauses a long walk with EAGAIN. */
	while (walk >= 0 && (result = read(walk, &nothing, sizeof(nothing))) < 0 && errno == EAGAIN)
		continue;
	if (result)
		fail_errno(error, "can't read the targets' signal state");
	bpf_link__destroy(link);
	return !result;
}
