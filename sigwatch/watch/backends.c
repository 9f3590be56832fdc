/* Which back ends run, and at what depth. */
#include "sigwatch/watch/backends.h"

#include <errno.h>

static const struct backend *const known[] = { &bpf_backend, &ptrace_backend, &audit_backend };

/* Full, except where it would tax bystanders for long or slow the target. */
static enum depth depth_choose(const struct watch_options *options, const struct backend *backend,
			       bool wide)
{
	/* Audit hooks only the calls that send. */
	if (backend == &audit_backend)
		return DEPTH_LIGHT;
	if (options->depth)
		return options->depth;
	if (wide || options->need == WATCHER_IF_CHEAP ||
	    (backend == &ptrace_backend && (!options->command || options->duration_ns)))
		return DEPTH_LIGHT;
	return DEPTH_FULL;
}

static bool probe_add(struct probes *probes, const struct backend *backend,
		      const struct watch_options *options, struct probe_request request,
		      GError **error)
{
	if (backend == &ptrace_backend && request.wide)
		return fail(error, EINVAL,
			    "ptrace can't watch a cgroup or a host; name pids instead");
	request.depth = backend == &proc_backend ? probes->depth
						 : depth_choose(options, backend, request.wide);

	struct probe *probe = backend->open(&request, error);

	if (!probe)
		return false;
	if (!probes->count || backend->follows_lifecycle)
		probes->depth = request.depth;
	probes->open[probes->count++] = probe;
	return true;
}

static bool automatic_open(struct probes *probes, const struct watch_options *options,
			   struct probe_request request, GError **error)
{
	g_autoptr(GError) no_bpf = NULL;
	g_autoptr(GError) no_ptrace = NULL;

	if (options->need == WATCHER_OFF ||
	    probe_add(probes, &bpf_backend, options, request, &no_bpf) ||
	    options->need == WATCHER_IF_CHEAP)
		return true;
	if (request.wide)
		return fail(error, no_bpf->code, "watching a cgroup or a host needs BPF: %s",
			    no_bpf->message);
	if (!probe_add(probes, &ptrace_backend, options, request, &no_ptrace))
		return fail(error, no_ptrace->code, "%s (and BPF is no way round: %s)",
			    no_ptrace->message, no_bpf->message);
	probe_add(probes, &audit_backend, options, request, NULL);
	return true;
}

static bool listed_open(struct probes *probes, const struct watch_options *options,
			struct probe_request request, GError **error)
{
	g_auto(GStrv) names = g_strsplit(options->backends, ",", -1);
	bool wanted[G_N_ELEMENTS(known)] = { false };

	for (char **name = names; *name; name++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(known) && !g_str_equal(g_strstrip(*name), known[i]->name))
			i++;
		if (i == G_N_ELEMENTS(known))
			return fail(error, EINVAL,
				    "there is no back end '%s'; use auto, bpf, ptrace, "
				    "audit or a list such as ptrace,audit",
				    *name);
		wanted[i] = true;
	}
	if (wanted[0] && wanted[1])
		return fail(error, EINVAL, "bpf sees all that ptrace sees; choose one of the two");
	request.named = true;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (wanted[i] && !probe_add(probes, known[i], options, request, error))
			return false;
	return true;
}

bool probes_open(struct probes *probes, const struct watch_options *options,
		 struct probe_request request, GError **error)
{
	bool automatic =
		!options->backends || !*options->backends || g_str_equal(options->backends, "auto");

	if (!(automatic ? automatic_open : listed_open)(probes, options, request, error)) {
		probes_close(probes);
		return false;
	}
	return (probes->count && probes->open[0]->backend->follows_lifecycle) ||
	       probe_add(probes, &proc_backend, options, request, error);
}

bool probes_attach(struct probes *probes, const struct targets *targets, GError **error)
{
	for (size_t i = 0; i < probes->count; i++)
		if (!probes->open[i]->backend->attach(probes->open[i], targets, error))
			return false;
	return true;
}

int probes_enter_child(void *context)
{
	struct probes *probes = context;
	int code = 0;

	for (size_t i = 0; i < probes->count && !code; i++)
		if (probes->open[i]->backend->enter_child)
			code = probes->open[i]->backend->enter_child(probes->open[i]);
	return code;
}

void probes_drain(struct probes *probes)
{
	for (size_t i = 0; i < probes->count; i++)
		probes->open[i]->backend->drain(probes->open[i]);
}

void probes_close(struct probes *probes)
{
	for (size_t i = 0; i < probes->count; i++)
		probes->open[i]->backend->close(probes->open[i]);
	probes->count = 0;
}

bool probes_include(const struct probes *probes, const struct backend *backend)
{
	for (size_t i = 0; i < probes->count; i++)
		if (probes->open[i]->backend == backend)
			return true;
	return false;
}

void probes_names(const struct probes *probes, const char *names[PROBES_MAX + 1])
{
	for (size_t i = 0; i < probes->count; i++)
		if (probes->open[i]->backend != &proc_backend)
			*names++ = probes->open[i]->backend->name;
	*names = NULL;
}

char *probes_describe(const struct probes *probes)
{
	const char *names[PROBES_MAX + 1];

	if (!probes->depth)
		return g_strdup("no signal watcher: lifecycle and exit status only");
	probes_names(probes, names);

	g_autofree char *list = g_strjoinv(",", (char **)names);
	return g_strdup_printf("%s back end, %s depth (%s)", list, depth_name(probes->depth),
			       probes->open[0]->backend->cost[probes->depth]);
}
