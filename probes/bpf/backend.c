/* The BPF back end: marks the targets, drains the ring, and reports what the kernel dropped. */
#include "probes/bpf/load.h"
#include "probes/bpf/translate.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A storm must not keep the watch from its signals and its file. */
#define DRAIN_NOTES_MAX 20000

/* Notes can reach the ring this long after their time. */
#define NOTE_DELAY_NS (20 * NS_PER_MS)

#define MISS_CHECK_NS NS_PER_S

/* Senders that fill every core would otherwise starve the one thread that reads the ring. */
#define READER_NICENESS (-15)

struct bpf_probe {
	struct probe probe;
	struct probe_request request;
	struct watcher_bpf *watcher;
	struct hooks *hooks;
	struct ring_buffer *ring;
	struct translator translator;
	unsigned notes_left;
	struct losses reported;
	__u64 misses;
	uint64_t exits_checked; /* the count of lost events at that time */
	uint64_t misses_checked_at;
	uint64_t caught_up_at;
};

static void loss_emit(struct bpf_probe *bpf, enum loss_kind kind, uint64_t total, __u64 *reported,
		      const char *reason)
{
	if (total <= *reported)
		return;

	struct event event = event_blank(EVENT_LOSS, FROM_BPF, clock_now(), 0, 0);

	event.loss = (struct loss_event){ kind, total - *reported, bpf->caught_up_at, reason };
	*reported = total;
	event_emit(bpf->request.sink, &event);
}

static void losses_emit(struct bpf_probe *bpf)
{
	static const char full[] = "the kernel's ring was full";
	const volatile struct losses *losses = &bpf->watcher->bss->losses;

	loss_emit(bpf, LOST_EVENTS, losses->events, &bpf->reported.events, full);
	loss_emit(bpf, LOST_SIGNALS, losses->signals, &bpf->reported.signals, full);
	loss_emit(bpf, LOST_STACKS, losses->stacks, &bpf->reported.stacks, full);
}

static int note_take(void *context, void *data, size_t size)
{
	struct bpf_probe *bpf = context;
	const struct note *note = data;

	/* A verdict must know what is missing before it is given. */
	if (note->type == NOTE_EXIT)
		losses_emit(bpf);
	note_translate(&bpf->translator, note);
	return --bpf->notes_left ? 0 : -EAGAIN;
}

static void bpf_free(struct bpf_probe *bpf)
{
	ring_buffer__free(bpf->ring);
	translator_clear(&bpf->translator);
	hooks_free(bpf->hooks);
	watcher_bpf__destroy(bpf->watcher);
	g_free(bpf);
}

static struct probe *bpf_open(const struct probe_request *request, GError **error)
{
	struct bpf_probe *bpf = g_new0(struct bpf_probe, 1);

	bpf->request = *request;
	if (watcher_load(request, &bpf->watcher, &bpf->hooks, error)) {
		int ring = bpf_map__fd(bpf->watcher->maps.ring);

		bpf->probe = (struct probe){ &bpf_backend, ring };
		bpf->ring = ring_buffer__new(ring, note_take, bpf, NULL);
		if (!bpf->ring)
			fail_errno(error, "can't map the BPF ring");
	}
	if (!bpf->ring) {
		bpf_free(bpf);
		return NULL;
	}
	translator_init(&bpf->translator, request->sink, request->search_dirs,
			&bpf->watcher->bss->stamp_epoch);
	return &bpf->probe;
}

static void blind_spot_emit(struct bpf_probe *bpf, const char *text, const char *remedy)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_BPF, clock_now(), 0, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(bpf->request.sink, &event);
}

static void mappings_open(struct bpf_probe *bpf)
{
	g_autoptr(GError) error = NULL;

	/* Following every mapping on a host would tax each exec there. */
	if (bpf->request.wide && bpf->request.depth == DEPTH_LIGHT) {
		blind_spot_emit(
			bpf, "stacks and handlers' names are not recorded for a cgroup or a host",
			"--depth full");
		return;
	}
	bpf->translator.fed_until = clock_now();
	bpf->translator.feed = mapping_feed_open(bpf->translator.spaces, &error);
	if (!bpf->translator.feed)
		blind_spot_emit(bpf,
				"stacks and handlers' names are not recorded without perf events",
				error->message);
}

static __u64 *watched_word(struct bpf_probe *bpf, pid_t pid, uint64_t *bit)
{
	*bit = 1ULL << pid % 64;
	return &bpf->watcher->bss->watched[pid % PID_LIMIT / 64];
}

/* Returns whether it is new. One that the kernel marked first comes with a note of its own. */
static bool process_mark(struct bpf_probe *bpf, pid_t pid, bool launched)
{
	enum snapshot_part parts = SNAPSHOT_ALL & ~SNAPSHOT_DESCRIPTORS;
	uint64_t bit;
	__u64 *word = watched_word(bpf, pid, &bit);

	if (__atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST) & bit)
		return false;
	if (!proc_snapshot(pid, parts, launched, bpf->request.sink)) {
		__atomic_fetch_and(word, ~bit, __ATOMIC_SEQ_CST);
		return false;
	}
	translator_follow(&bpf->translator, pid);
	if (bpf->translator.feed)
		spaces_load(bpf->translator.spaces, pid);
	return true;
}

static void targets_mark(struct bpf_probe *bpf, const struct targets *targets)
{
	struct watcher_bpf__bss *shared = bpf->watcher->bss;
	struct stat cgroup;

	/* A cgroup's id is its folder's inode. */
	if (targets->cgroup && !stat(targets->cgroup, &cgroup))
		shared->watched_cgroup = cgroup.st_ino;
	shared->everyone_is_watched = targets->all;
	for (size_t i = 0; i < MIN(targets->count, G_N_ELEMENTS(shared->awaited)); i++)
		shared->awaited[i] = targets->pids[i];
	/* A child born before its parent was marked shows up in the next round. */
	for (bool grew = true; grew;) {
		g_autoptr(GArray) pids = proc_targets(targets);

		grew = false;
		for (size_t i = 0; i < pids->len; i++)
			grew |= process_mark(bpf, g_array_index(pids, pid_t, i), targets->launched);
	}
}

static bool bpf_attach(struct probe *probe, const struct targets *targets, GError **error)
{
	struct bpf_probe *bpf = (struct bpf_probe *)probe;

	bpf->caught_up_at = bpf->misses_checked_at = clock_now();
	if (bpf->request.depth == DEPTH_LIGHT)
		blind_spot_emit(
			bpf,
			"light depth does not see signal 0, denied sends, signalfd and sigwait, "
			"changes of user, or who installed or armed a thing",
			"--depth full");
	mappings_open(bpf);
	targets_mark(bpf, targets);
	/* Any command is forked by now, so only this thread and its helpers gain. */
	if (getpriority(PRIO_PROCESS, gettid()) > READER_NICENESS)
		setpriority(PRIO_PROCESS, gettid(), READER_NICENESS);
	return targets->launched || watcher_snapshot(bpf->watcher, error);
}

/* With no room even for an exit, a process would seem to live for ever. */
static void unreported_exits_emit(struct bpf_probe *bpf)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(bpf->translator.living);

	for (GList *at = pids; at; at = at->next) {
		pid_t pid = GPOINTER_TO_INT(at->data);
		struct event event = event_blank(EVENT_EXIT, FROM_BPF, clock_now(), pid, pid);
		uint64_t bit;

		if (*watched_word(bpf, pid, &bit) & bit)
			continue;
		/* Its note may have come since the ring was last empty. */
		bpf->notes_left = UINT_MAX;
		ring_buffer__consume(bpf->ring);
		if (!g_hash_table_contains(bpf->translator.living, at->data))
			continue;
		event_emit(bpf->request.sink, &event);
		translator_forget(&bpf->translator, pid);
	}
}

static void misses_emit(struct bpf_probe *bpf)
{
	loss_emit(bpf, LOST_EVENTS, hooks_misses(bpf->hooks), &bpf->misses,
		  "the kernel skipped a hook");
}

static void bpf_drain(struct probe *probe)
{
	struct bpf_probe *bpf = (struct bpf_probe *)probe;
	uint64_t began = clock_now();

	bpf->notes_left = DRAIN_NOTES_MAX;
	if (ring_buffer__consume(bpf->ring) < 0)
		return;
	bpf->watcher->bss->reader_woken = false;
	losses_emit(bpf);
	if (began - bpf->misses_checked_at > MISS_CHECK_NS) {
		misses_emit(bpf);
		bpf->misses_checked_at = began;
	}
	if (bpf->reported.events > bpf->exits_checked) {
		bpf->exits_checked = bpf->reported.events;
		unreported_exits_emit(bpf);
	}
	bpf->caught_up_at = began;
	mappings_advance(&bpf->translator, began - NOTE_DELAY_NS);
	identities_trim(bpf->translator.identities);
}

static void bpf_close(struct probe *probe)
{
	struct bpf_probe *bpf = (struct bpf_probe *)probe;

	hooks_detach(bpf->hooks);
	bpf->notes_left = UINT_MAX;
	ring_buffer__consume(bpf->ring);
	losses_emit(bpf);
	misses_emit(bpf);
	bpf_free(bpf);
}

const struct backend bpf_backend = {
	.name = "bpf",
	.cost = { [DEPTH_LIGHT] = "under 1 µs a signal",
		  [DEPTH_FULL] = "under 1 µs a signal, and about 0.1 µs on every system call of "
				 "the host" },
	.open = bpf_open,
	.attach = bpf_attach,
	.drain = bpf_drain,
	.close = bpf_close,
	.follows_lifecycle = true,
};
