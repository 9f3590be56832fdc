/* Follows a perf map as it grows. Its lines are "START SIZE NAME", in hex. */
#include "core/stacks/perf_map.h"

#include "core/stacks/target_file.h"

#include <fcntl.h>
#include <unistd.h>

#define PATH_FORMAT "/tmp/perf-%d.map"
#define FILE_SIZE_MAX (256 << 20)
#define ENTRIES_MAX 2000000
#define LINE_SIZE_MAX 65536
#define NAME_SIZE_MAX 4096
#define STALE_NS (20 * NS_PER_MS)

struct entry {
	uint64_t start;
	uint64_t end;
	char name[];
};

struct perf_map {
	pid_t root; /* the live process, or 0 */
	bool contained;
	bool finished;
	uid_t owner; /* or -1 */
	char *path;
	int fd;
	uint64_t offset;
	bool mid_line; /* at `offset`, after something was skipped */
	uint64_t read_at;
	size_t bytes;   /* of the names read since `entries` was empty */
	GTree *entries; /* which never overlap */
};

/* Overlapping entries compare as equal. */
static int entry_compare(gconstpointer left, gconstpointer right, gpointer unused)
{
	const struct entry *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

/* The last number on a line of /proc/PID/status. */
static bool last_number(const char *status, const char *key, unsigned *number)
{
	const char *line = strstr(status, key);

	if (!line)
		return false;

	const char *tab = memrchr(line, '\t', strchrnul(line + 1, '\n') - line);

	return tab && sscanf(tab, "%u", number) == 1;
}

/* Anyone can write to /tmp, so the file must be the process's own, and no link. */
static int open_map(const struct perf_map *map)
{
	struct stat status;
	int fd = map->root ? target_file_open(map->root, map->path, O_NOFOLLOW, &status) : -1;

	if (fd < 0 && !map->contained)
		fd = target_file_open(0, map->path, O_NOFOLLOW, &status);
	if (fd >= 0 && (status.st_nlink > 1 ||
			(map->owner != (uid_t)-1 && status.st_uid && status.st_uid != map->owner)))
		descriptor_close(&fd);
	return fd;
}

struct perf_map *perf_map_new(pid_t pid, bool live)
{
	struct perf_map *map = g_new(struct perf_map, 1);
	g_autofree char *status_path = g_strdup_printf("/proc/%d/status", pid), *status = NULL;
	unsigned inner_pid = pid;

	*map = (struct perf_map){ .owner = -1, .fd = -1 };
	if (live && g_file_get_contents(status_path, &status, NULL, NULL)) {
		map->root = pid;
		last_number(status, "\nNSpid:", &inner_pid);
		last_number(status, "\nUid:", &map->owner);
	}
	map->contained = inner_pid != (unsigned)pid;
	map->path = g_strdup_printf(PATH_FORMAT, inner_pid);
	map->entries = g_tree_new_full(entry_compare, NULL, g_free, NULL);
	/* By the time that names are asked for, its container may be gone. */
	if (map->root)
		map->fd = open_map(map);
	return map;
}

static void entries_forget(struct perf_map *map)
{
	g_tree_remove_all(map->entries);
	map->bytes = 0;
}

void perf_map_unload(struct perf_map *map)
{
	descriptor_close(&map->fd);
	entries_forget(map);
	map->offset = map->read_at = 0;
	map->mid_line = false;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	descriptor_close(&map->fd);
	g_tree_unref(map->entries);
	g_free(map->path);
	g_free(map);
}

const char *perf_map_path(const struct perf_map *map)
{
	return map->contained ? NULL : map->path;
}

pid_t perf_map_pid(const char *path)
{
	pid_t pid;
	int end = 0;

	return sscanf(path, PATH_FORMAT "%n", &pid, &end) == 1 && end && !path[end] ? pid : 0;
}

static void parse_line(struct perf_map *map, char *line)
{
	char *after_start, *name;
	uint64_t start = g_ascii_strtoull(line, &after_start, 16);
	uint64_t end = start + g_ascii_strtoull(after_start, &name, 16);

	if (end <= start || !g_ascii_isspace(*name) || !*g_strstrip(name))
		return;
	if (g_tree_nnodes(map->entries) >= ENTRIES_MAX || map->bytes >= FILE_SIZE_MAX)
		entries_forget(map);

	size_t size = strnlen(name, NAME_SIZE_MAX) + 1;
	struct entry *entry = g_malloc(sizeof(*entry) + size);

	entry->start = start;
	entry->end = end;
	g_strlcpy(entry->name, name, size);
	map->bytes += size;
	while (g_tree_remove(map->entries, entry))
		;
	g_tree_insert(map->entries, entry, entry);
}

size_t perf_map_parse(struct perf_map *map, const char *text, size_t size)
{
	size_t at = 0;

	for (const char *end; (end = memchr(text + at, '\n', size - at)); at = end + 1 - text) {
		g_autofree char *line = g_strndup(text + at, end - text - at);

		parse_line(map, line);
	}
	return at;
}

/* Later lines overrule earlier ones, so past a limit it is the earlier ones that go. */
static void read_until(struct perf_map *map, uint64_t end)
{
	char block[LINE_SIZE_MAX];
	ssize_t got;

	if (end > map->offset + FILE_SIZE_MAX) {
		entries_forget(map);
		map->offset = end - FILE_SIZE_MAX;
		map->mid_line = true;
	}
	while (map->offset < end && (got = pread(map->fd, block, sizeof(block), map->offset)) > 0) {
		const char *newline = memchr(block, '\n', got);

		/* The last line may still be being written. */
		if (!newline && got < LINE_SIZE_MAX)
			break;
		if (!newline)
			map->offset += got;
		else if (map->mid_line)
			map->offset += newline + 1 - block;
		else
			map->offset += perf_map_parse(map, block, got);
		map->mid_line = !newline;
	}
}

static void read_additions(struct perf_map *map)
{
	struct stat status;

	if (map->fd < 0)
		map->fd = open_map(map);
	map->read_at = clock_now();
	if (map->fd >= 0 && !fstat(map->fd, &status))
		read_until(map, status.st_size);
	if (map->finished)
		descriptor_close(&map->fd);
}

void perf_map_finish(struct perf_map *map)
{
	map->root = 0;
	map->finished = true;
	if (map->fd >= 0)
		read_additions(map);
}

const char *perf_map_find(struct perf_map *map, uint64_t address)
{
	struct entry key = { address, address + 1 };

	if (!key.end)
		return NULL;
	/* Even a known address may since have been given to other code. */
	if (clock_now() - map->read_at > STALE_NS ||
	    (map->fd >= 0 && !g_tree_lookup(map->entries, &key)))
		read_additions(map);

	const struct entry *entry = g_tree_lookup(map->entries, &key);

	return entry ? string_intern(entry->name) : NULL;
}
