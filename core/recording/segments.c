/* Names segments, and distils or removes the oldest. */
#include "core/recording/segments.h"

#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENTS_IN_BUDGET 8
#define FULL_SUFFIX ".swr"
#define DISTILLED_SUFFIX ".deaths.swr"

/* Only files named like this are ours to remove: 20270102T162453.123456Z.swr. */
#define NAME_PATTERN "????????T??????.??????Z*.swr"

struct segments {
	char *folder;
	int lock;
	uint64_t max_size;
	char *path;
	GThreadPool *worker;
};

struct retirement {
	struct writer *writer; /* or NULL */
	char *live_path;       /* it and later ones are still being written */
};

struct segment {
	char *path;
	uint64_t size;
	bool distilled;
};

static void segment_clear(void *segment)
{
	g_free(((struct segment *)segment)->path);
}

static int segment_compare(const void *a, const void *b)
{
	return strcmp(((const struct segment *)a)->path, ((const struct segment *)b)->path);
}

/* Oldest first. */
static GArray *finished_list(const struct segments *segments, const char *live_path)
{
	GArray *list = g_array_new(false, false, sizeof(struct segment));
	g_autoptr(GDir) folder = g_dir_open(segments->folder, 0, NULL);

	g_array_set_clear_func(list, segment_clear);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(segments->folder, name, NULL);
		struct stat status;

		if (!g_pattern_match_simple(NAME_PATTERN, name) || strcmp(path, live_path) >= 0 ||
		    lstat(path, &status) || !S_ISREG(status.st_mode))
			continue;

		struct segment segment = { g_steal_pointer(&path),
					   MAX(status.st_size, status.st_blocks * 512),
					   g_str_has_suffix(name, DISTILLED_SUFFIX) };
		g_array_append_val(list, segment);
	}
	g_array_sort(list, segment_compare);
	return list;
}

/* Frees some space and returns true, unless there is room. Deaths may fill half the budget. */
static bool room_make_step(const struct segments *segments, const char *live_path)
{
	g_autoptr(GArray) list = finished_list(segments, live_path);
	const struct segment *oldest[2] = { NULL, NULL };
	uint64_t sizes[2] = { 0, 0 };

	for (size_t i = list->len; i--;) {
		const struct segment *segment = &g_array_index(list, struct segment, i);

		oldest[segment->distilled] = segment;
		sizes[segment->distilled] += segment->size;
	}
	/* Leaves room for the live segment, its overshoot, and one being distilled. */
	if (sizes[0] + sizes[1] <= segments->max_size - 3 * segments->max_size / SEGMENTS_IN_BUDGET)
		return false;
	if (oldest[true] && (!oldest[false] || sizes[true] > segments->max_size / 2))
		return !unlink(oldest[true]->path);
	if (!oldest[false])
		return false;

	const char *path = oldest[false]->path;
	g_autofree char *distilled = g_strdup_printf(
		"%.*s" DISTILLED_SUFFIX, (int)(strlen(path) - strlen(FULL_SUFFIX)), path);

	/* One that was cut off by a kill is made again. */
	unlink(distilled);
	recording_distil(path, distilled, NULL);
	return !unlink(path);
}

static void retirement_run(void *data, void *context)
{
	struct retirement *retirement = data;

	/* A disk that fails here fails for the live segment too, which reports it. */
	if (retirement->writer)
		writer_close(retirement->writer, NULL);
	while (room_make_step(context, retirement->live_path))
		continue;
	g_free(retirement->live_path);
	g_free(retirement);
}

struct segments *segments_open(const char *folder, uint64_t max_size, GError **error)
{
	g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
	g_autofree char *name = g_path_get_basename(absolute);
	auto_close int parent = output_folder_open(absolute, error);

	if (parent < 0)
		return NULL;
	if (mkdirat(parent, name, 0700) && errno != EEXIST) {
		fail(error, errno, "can't create %s: %s; choose another --output-dir", folder,
		     g_strerror(errno));
		return NULL;
	}

	g_autofree char *inside = g_build_filename(absolute, "segment", NULL);
	auto_close int checked = output_folder_open(inside, error);
	auto_close int lock = checked < 0 ? -1 : openat(checked, ".", O_RDONLY | O_CLOEXEC);

	if (checked < 0)
		return NULL;
	/* Two recorders would remove each other's live segments. */
	if (flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		fail(error, EBUSY,
		     "another flight recorder is using %s; choose another --output-dir", folder);
		return NULL;
	}

	struct segments *segments = g_new0(struct segments, 1);

	segments->lock = g_steal_fd(&lock);
	segments->folder = g_steal_pointer(&absolute);
	segments->max_size = max_size;
	segments->worker = g_thread_pool_new(retirement_run, segments, 1, false, NULL);
	return segments;
}

const char *segments_next(struct segments *segments)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *name = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ" FULL_SUFFIX);

	g_free(segments->path);
	segments->path = g_build_filename(segments->folder, name, NULL);
	return segments->path;
}

bool segments_is_due(const struct segments *segments, uint64_t size)
{
	return size >= segments->max_size / SEGMENTS_IN_BUDGET;
}

void segments_retire(struct segments *segments, struct writer *writer)
{
	struct retirement retirement = { writer, g_strdup(segments->path) };

	g_thread_pool_push(segments->worker, g_memdup2(&retirement, sizeof(retirement)), NULL);
}

void segments_close(struct segments *segments)
{
	if (!segments)
		return;
	g_thread_pool_free(segments->worker, false, true);
	descriptor_close(&segments->lock);
	g_free(segments->folder);
	g_free(segments->path);
	g_free(segments);
}
