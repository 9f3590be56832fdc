/* The places where binaries and debug files may be, and the checks that they are the right ones. */
#include "core/stacks/finder.h"

#include "core/stacks/target_file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fts.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define CHECKSUM_SIZE_MAX (256 << 20)

struct finder {
	char **search_dirs;
	bool download;
	GMutex lock;
	GHashTable *index; /* a build id or a file's name -> GPtrArray of paths */
};

/* What a candidate has to be. */
struct wanted {
	const char *build_id;
	ino_t inode;         /* counts without a build id */
	const uint32_t *crc; /* likewise */
	uint64_t crc_size;   /* how much of the file that covers */
	const char *section; /* that it must have; NULL for the code itself */
	struct stat *status; /* of the last candidate */
};

struct finder *finder_new(const char *const *search_dirs, bool download)
{
	struct finder *finder = g_new0(struct finder, 1);
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (search_dirs && *search_dirs)
		finder->search_dirs = g_strdupv((char **)search_dirs);
	finder->download = download && servers && *servers;
	return finder;
}

void finder_free(struct finder *finder)
{
	g_clear_pointer(&finder->index, g_hash_table_unref);
	g_strfreev(finder->search_dirs);
	g_free(finder);
}

void file_clues_from_page(struct file_clues *clues, const void *page)
{
	g_autoptr(elf_file) start = elf_file_from_memory(page, FIRST_PAGE_SIZE);

	if (start && start->build_id)
		clues->build_id = g_strdup(start->build_id);
	else if (start)
		clues->first_page_crc = crc32(0, page, FIRST_PAGE_SIZE);
}

static bool crc_matches(const struct elf_file *file, uint64_t size, uint32_t expected)
{
	uint8_t block[65536];
	uLong crc = 0;
	ssize_t got;

	if (MIN(file->size, size) > CHECKSUM_SIZE_MAX)
		return false;
	for (size_t at = 0; at < MIN(file->size, size); at += got) {
		got = pread(file->fd, block, MIN(sizeof(block), size - at), at);
		if (got <= 0)
			return false;
		crc = crc32(crc, block, got);
	}
	return crc == expected;
}

/* overlayfs may put the number of a layer in the high bits of what stat gives. */
static bool inode_matches(ino_t wanted, const struct stat *status)
{
	return !wanted || (uint32_t)wanted == (uint32_t)status->st_ino;
}

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
	/* A debug file has its binary's build id and list of sections, but not their contents. */
	if (wanted->section ? !elf_file_section(file, wanted->section)
			    : file->section_count && !elf_file_section(file, ".text") &&
				      elf_file_section(file, ".debug_info"))
		return false;
	if (wanted->build_id)
		return build_id_equal(wanted->build_id, file->build_id);
	if (wanted->crc)
		return crc_matches(file, wanted->crc_size, *wanted->crc);
	return inode_matches(wanted->inode, wanted->status);
}

static struct elf_file *try_path(pid_t root, const char *path, const struct wanted *wanted)
{
	int fd = target_file_open(root, path, 0, wanted->status);
	g_autoptr(elf_file) file =
		elf_file_from_descriptor(fd, fd < 0 ? 0 : wanted->status->st_size);

	return file && is_wanted(file, wanted) ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *try_each_root(const struct file_clues *clues, const char *path,
				      const struct wanted *wanted)
{
	struct elf_file *file = try_path(0, path, wanted);

	for (size_t i = 0; !file && i < WITNESSES_MAX && clues->witnesses[i]; i++)
		file = try_path(clues->witnesses[i], path, wanted);
	return file;
}

static void index_add(GHashTable *index, const char *key, const char *path)
{
	GPtrArray *paths = g_hash_table_lookup(index, key);

	if (!paths) {
		paths = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(index, g_strdup(key), paths);
	}
	g_ptr_array_add(paths, g_strdup(path));
}

/* Ids are filed by their start, which padding doesn't change. */
static char *index_key(const char *build_id)
{
	return g_strdup_printf("/%.16s", build_id);
}

static GHashTable *index_build(char **folders)
{
	GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)g_ptr_array_unref);
	FTS *tree = fts_open(folders, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	struct stat status;

	for (FTSENT *entry; tree && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F && entry->fts_info != FTS_SL)
			continue;

		int fd = target_file_open(0, entry->fts_path, 0, &status);
		g_autoptr(elf_file) file =
			elf_file_from_descriptor(fd, fd < 0 ? 0 : status.st_size);
		g_autofree char *key = file && file->build_id ? index_key(file->build_id) : NULL;

		if (file)
			index_add(index, key ?: entry->fts_name, entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	return index;
}

/* `name` is for files that have no build id. */
static struct elf_file *try_search_dirs(struct finder *finder, const char *name,
					const struct wanted *wanted)
{
	if (!finder->search_dirs || !(wanted->build_id || name))
		return NULL;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);
	g_autofree char *key = wanted->build_id ? index_key(wanted->build_id) : g_strdup(name);
	struct elf_file *file = NULL;

	if (!finder->index)
		finder->index = index_build(finder->search_dirs);

	GPtrArray *paths = g_hash_table_lookup(finder->index, key);

	for (size_t i = 0; paths && !file && i < paths->len; i++)
		file = try_path(0, paths->pdata[i], wanted);
	return file;
}

/* Loaded only on demand, since with curl and TLS it would double our start-up time. */
#define DEBUGINFOD(library, function) ((typeof(&(function)))dlsym(library, #function))

static struct elf_file *try_debuginfod(struct finder *finder, const struct wanted *wanted)
{
	void *library = finder->download && wanted->build_id
				? dlopen("libdebuginfod.so.1", RTLD_LAZY)
				: NULL;
	debuginfod_client *client = library ? DEBUGINFOD(library, debuginfod_begin)() : NULL;

	if (!client)
		return NULL;

	g_autofree char *path = NULL;
	auto_close int fd = (wanted->section ? DEBUGINFOD(library, debuginfod_find_debuginfo)
					     : DEBUGINFOD(library, debuginfod_find_executable))(
		client, (const unsigned char *)wanted->build_id, 0, &path);

	DEBUGINFOD(library, debuginfod_end)(client);
	return fd >= 0 ? try_path(0, path, wanted) : NULL;
}

/* Opens candidate `number` among the places where a process's file may be, or gives -1. */
static int open_place(const struct file_clues *clues, size_t number, struct stat *status)
{
	pid_t pid = clues->witnesses[0];
	g_autofree char *link = NULL;

	if (number == 0)
		return target_file_open(0, clues->path, 0, status);
	if (!pid)
		return -1;
	if (number == 1)
		link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, clues->start,
				       clues->end);
	else if (number == 2 && (clues->build_id || clues->inode))
		link = g_strdup_printf("/proc/%d/exe", pid);
	else if (number > 2 && clues->witnesses[number - 3])
		return target_file_open(clues->witnesses[number - 3], clues->path, 0, status);
	return link ? target_file_open(0, link, 0, status) : -1;
}

#define PLACES (3 + WITNESSES_MAX)

/* An inode's number proves little across file systems, so our own root comes last. */
static size_t place_in_turn(size_t turn)
{
	return (turn + 1) % PLACES;
}

int finder_open_mapped(const struct file_clues *clues, struct stat *status)
{
	for (size_t turn = 0; turn < PLACES; turn++) {
		int fd = open_place(clues, place_in_turn(turn), status);

		if (fd >= 0 && inode_matches(clues->inode, status))
			return fd;
		descriptor_close(&fd);
	}
	return -1;
}

struct elf_file *finder_binary(struct finder *finder, const struct file_clues *clues,
			       struct stat *status)
{
	struct wanted wanted = { clues->build_id, clues->inode,
				 clues->first_page_crc ? &clues->first_page_crc : NULL,
				 FIRST_PAGE_SIZE, .status = status };
	g_autofree char *name = wanted.crc ? g_path_get_basename(clues->path) : NULL;

	for (size_t turn = 0; turn < PLACES; turn++) {
		int fd = open_place(clues, place_in_turn(turn), status);
		g_autoptr(elf_file) file =
			elf_file_from_descriptor(fd, fd < 0 ? 0 : status->st_size);

		if (file && is_wanted(file, &wanted))
			return g_steal_pointer(&file);
	}
	return try_search_dirs(finder, name, &wanted) ?: try_debuginfod(finder, &wanted);
}

static struct elf_file *try_beside(const struct file_clues *clues, const char *name,
				   const struct wanted *wanted)
{
	static const char *const layouts[] = { "%s/%s", "%s/.debug/%s", DEBUG_ROOT "%s/%s" };
	g_autofree char *folder = g_path_get_dirname(clues->path);
	struct elf_file *file = NULL;

	for (size_t i = 0; !file && i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *path = g_strdup_printf(layouts[i], folder, name);

		file = try_each_root(clues, path, wanted);
	}
	return file;
}

struct elf_file *finder_debug_file(struct finder *finder, const struct file_clues *clues,
				   struct span link, const char *section)
{
	const char *id = clues->build_id, *name = span_string(link, 0);
	uint32_t crc = name ? span_u32(link, (strlen(name) + 4) & ~3UL) : 0;
	struct stat status;
	struct wanted wanted = { id, 0, &crc, UINT64_MAX, .section = section, .status = &status };
	struct elf_file *file = NULL;

	if (id && strlen(id) > 2) {
		g_autofree char *path =
			g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);

		file = try_each_root(clues, path, &wanted);
	}
	if (!file && name)
		file = try_beside(clues, name, &wanted);
	return file ?: try_search_dirs(finder, name, &wanted) ?: try_debuginfod(finder, &wanted);
}
