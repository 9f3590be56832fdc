/* Builds identities, with their ancestors, from the kernel's notes. */
#include "probes/bpf/identities.h"

#include "probes/proc/proc.h"

#include <unistd.h>

#define GENERATION_SIZE 1024

struct entry {
	uint64_t stamp;
	uint64_t parent_stamp;
	const struct identity *alone;
	const struct identity *with_ancestors; /* built at first use, when the parents have come */
	int ancestors;
};

struct identities {
	volatile __u64 *epoch;
	GHashTable *generations[2]; /* the present epoch's, and the one before */
	struct entry *recent;
};

static void entry_free(void *data)
{
	struct entry *entry = data;

	identity_unref(entry->alone);
	identity_unref(entry->with_ancestors);
	g_free(entry);
}

struct identities *identities_new(volatile __u64 *epoch)
{
	struct identities *identities = g_new0(struct identities, 1);

	identities->epoch = epoch;
	for (int i = 0; i < 2; i++)
		identities->generations[i] =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free);
	return identities;
}

void identities_free(struct identities *identities)
{
	if (!identities)
		return;
	g_hash_table_unref(identities->generations[0]);
	g_hash_table_unref(identities->generations[1]);
	g_free(identities);
}

uint64_t start_time_of(uint64_t start_ns)
{
	return start_ns / (NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* For an ancestor that last forked before we came, and so has likely been around for a while. */
static char **arguments_ask(const struct identity *draft)
{
	struct proc_status status;
	size_t size = 0;
	g_autofree char *bytes = proc_read(draft->pid, "cmdline", &size);

	if (!bytes || !proc_status_read(draft->pid, &status) ||
	    status.start_time != draft->start_time || !g_str_equal(status.name, draft->comm))
		return NULL;
	return cmdline_split(bytes, size);
}

void identities_add(struct identities *identities, const struct identity_note *note,
		    const struct attachments *attachments)
{
	static const struct attachments none;
	g_autofree char *comm = g_strndup(note->comm, sizeof(note->comm));

	attachments = attachments ?: &none;

	struct identity draft = {
		.pid = note->note.pid,
		.inner_pid = note->inner_pid == note->note.pid ? 0 : note->inner_pid,
		.start_time = start_time_of(note->start_ns),
		.uid = note->uid,
		.login_uid = note->login_uid,
		.comm = comm,
		.exe = attachments->texts[TEXT_OBJECT],
		.cgroup = attachments->texts[TEXT_CGROUP],
	};
	g_auto(GStrv) cmdline =
		cmdline_split(attachments->texts[TEXT_ARGUMENTS], attachments->arguments_size);

	if (!cmdline && draft.exe)
		cmdline = arguments_ask(&draft);
	draft.cmdline = (const char *const *)cmdline;

	struct entry entry = { note->stamp, note->parent_stamp, identity_new(&draft) };
	struct entry *kept = g_memdup2(&entry, sizeof(entry));

	identities->recent = NULL;
	g_hash_table_replace(identities->generations[0], &kept->stamp, kept);
}

static struct entry *entry_find(struct identities *identities, uint64_t stamp)
{
	return g_hash_table_lookup(identities->generations[0], &stamp)
		       ?: g_hash_table_lookup(identities->generations[1], &stamp);
}

/* A new reference, with at most `room` ancestors; `*ancestors` gets how many. */
static const struct identity *lineage_build(struct identities *identities, struct entry *entry,
					    int room, int *ancestors)
{
	if (entry->with_ancestors && entry->ancestors <= room) {
		*ancestors = entry->ancestors;
		return identity_ref(entry->with_ancestors);
	}

	struct entry *parent = room ? entry_find(identities, entry->parent_stamp) : NULL;
	struct identity draft = *entry->alone;

	*ancestors = -1;
	draft.parent = parent ? lineage_build(identities, parent, room - 1, ancestors) : NULL;
	++*ancestors;

	const struct identity *identity = identity_new(&draft);

	identity_unref(draft.parent);
	if (!entry->with_ancestors && (*ancestors < room || room == ANCESTORS_MAX)) {
		entry->with_ancestors = identity_ref(identity);
		entry->ancestors = *ancestors;
	}
	return identity;
}

const struct identity *identities_find(struct identities *identities, uint64_t stamp)
{
	struct entry *entry = identities->recent;
	int ancestors;

	if (!entry || entry->stamp != stamp)
		entry = stamp ? entry_find(identities, stamp) : NULL;
	if (!entry)
		return NULL;
	if (!entry->with_ancestors)
		identity_unref(lineage_build(identities, entry, ANCESTORS_MAX, &ancestors));
	identities->recent = entry;
	return entry->with_ancestors;
}

void identities_trim(struct identities *identities)
{
	GHashTable *oldest = identities->generations[1];

	if (g_hash_table_size(identities->generations[0]) < GENERATION_SIZE)
		return;
	++*identities->epoch;
	identities->recent = NULL;
	g_hash_table_remove_all(oldest);
	identities->generations[1] = identities->generations[0];
	identities->generations[0] = oldest;
}
