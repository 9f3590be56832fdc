/* The life of an image: mapped, loaded, named, idle, unloaded. */
#include "core/stacks/images.h"

#include <sys/auxv.h>

/* Descriptors held for files not yet needed; and for those whose symbols are not yet read. */
#define EARLY_DESCRIPTORS_MAX 16
#define DESCRIPTORS_MAX 32

/* How many binaries stay loaded with no process mapping them, for the next to run them. */
#define IDLE_MAX 128

#define DELETED " (deleted)"

static struct image *image_new(struct images *images, enum image_kind kind, const char *path)
{
	struct image *image = g_new0(struct image, 1);

	image->kind = kind;
	image->clues.path = g_strdup(path);
	image->early_fd = -1;
	g_hash_table_add(images->all, image);
	return image;
}

static void release_descriptor(struct images *images, int *fd)
{
	if (*fd >= 0)
		g_atomic_int_add(&images->descriptors, -1);
	descriptor_close(fd);
}

static void unload(struct images *images, struct image *image)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);

	release_descriptor(images, &image->early_fd);
	rules_clear(&image->rules);
	g_clear_pointer(&image->names, function_names_free);
	number_map_clear(&image->frames);
	if (image->perf_map)
		perf_map_unload(image->perf_map);
	if (image->file)
		release_descriptor(images, &image->file->fd);
	g_clear_pointer(&image->file, elf_file_free);
}

static void image_free(struct images *images, struct image *image)
{
	unload(images, image);
	perf_map_free(image->perf_map);
	g_free(image->clues.path);
	g_free(image->clues.build_id);
	g_free(image->key);
	g_free(image);
}

void images_init(struct images *images, const struct spaces_options *options)
{
	*images = (struct images){
		.live = options->live,
		.finder = finder_new(options->search_dirs, options->download),
		.kernel = { options->name_kernel, .running = options->live },
		.by_key = g_hash_table_new(g_str_hash, g_str_equal),
		.all = g_hash_table_new(NULL, NULL),
	};
	images->kernel_image = image_new(images, IMAGE_KERNEL, MODULE_KERNEL);
	images->unknown_image = image_new(images, IMAGE_UNKNOWN, MODULE_UNKNOWN);
}

void images_clear(struct images *images)
{
	GHashTableIter each;
	void *image;

	for (g_hash_table_iter_init(&each, images->all);
	     g_hash_table_iter_next(&each, &image, NULL);)
		image_free(images, image);
	g_hash_table_unref(images->all);
	g_hash_table_unref(images->by_key);
	kernel_clear(&images->kernel);
	finder_free(images->finder);
}

static void set_witnesses(struct file_clues *clues, const pid_t witnesses[WITNESSES_MAX],
			  uint64_t start, uint64_t end)
{
	memcpy(clues->witnesses, witnesses, sizeof(clues->witnesses));
	clues->start = start;
	clues->end = end;
}

/* Ours is every 64-bit process's. Its section headers come last. */
static struct elf_file *own_vdso(void)
{
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);

	return header ? elf_file_from_memory(header,
					     header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr))
		      : NULL;
}

static struct elf_file *find_file(struct images *images, struct image *image)
{
	const struct file_clues *clues = &image->clues;
	struct elf_file *file = NULL;

	if (image->early_fd >= 0) {
		g_atomic_int_add(&images->descriptors, -1);
		file = elf_file_from_descriptor(g_steal_fd(&image->early_fd),
						image->status.st_size);
	} else if (image->kind == IMAGE_VDSO && clues->start > UINT32_MAX &&
		   (images->kernel.running || clues->build_id)) {
		file = own_vdso();
	}
	if (file && (!clues->build_id || build_id_equal(clues->build_id, file->build_id)))
		return file;
	elf_file_free(file);
	return image->kind == IMAGE_FILE ? finder_binary(images->finder, clues, &image->status)
					 : NULL;
}

static bool open_file(struct images *images, struct image *image)
{
	if (image->file)
		return true;
	image->file = find_file(images, image);
	if (!image->file) {
		image->status = (struct stat){};
		return false;
	}
	if (image->file->fd >= 0)
		g_atomic_int_inc(&images->descriptors);
	g_free(image->clues.build_id);
	image->clues.build_id = g_strdup(image->file->build_id);
	if (go_table_read(image->file, &image->go))
		image->has_go_layout = go_layout_read(image->file, &image->go, &image->go_layout);
	return true;
}

static void read_names(struct images *images, struct image *image)
{
	image->names = function_names_read(image->file, &image->go, images->finder, &image->clues);
	release_descriptor(images, &image->file->fd);
}

bool image_load(struct images *images, struct image *image, const pid_t witnesses[WITNESSES_MAX],
		uint64_t start, uint64_t end)
{
	image->used = true;
	if (image->rules.cache || image->missing)
		return !image->missing;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);

	/* The naming thread opened it again after it was unloaded, and read only the names. */
	if (image->names && image->kind == IMAGE_FILE) {
		g_clear_pointer(&image->names, function_names_free);
		g_clear_pointer(&image->file, elf_file_free);
	}
	set_witnesses(&image->clues, witnesses, start, end);
	image->missing = !open_file(images, image);
	if (image->missing)
		return false;
	rules_init(&image->rules, image->file, &image->go, images->finder, &image->clues);
	if (!image->names && g_atomic_int_get(&images->descriptors) > DESCRIPTORS_MAX)
		read_names(images, image);
	return true;
}

bool image_bias(const struct image *image, uint64_t file_offset, uint64_t size, uint64_t *bias)
{
	bool found = false;

	/* Segments may share a page of the file; the last to start by that page is the one. */
	for (size_t i = 0; i < image->file->segment_count; i++) {
		const GElf_Phdr *segment = &image->file->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    segment->p_offset >= file_offset + (found ? 4096 : size) ||
		    segment->p_offset + segment->p_filesz <= file_offset)
			continue;
		*bias = segment->p_vaddr - segment->p_offset;
		found = true;
	}
	return found;
}

/* A file that nobody maps can be rewritten, or its inode given to another. */
static bool is_unchanged(struct image *image, const struct file_clues *now)
{
	struct stat status;
	auto_close int fd = finder_open_mapped(now, &status);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&image->lock);

	return !image->status.st_ino ||
	       (fd >= 0 && status.st_size == image->status.st_size &&
		!memcmp(&status.st_mtim, &image->status.st_mtim, sizeof(status.st_mtim)));
}

static struct image *add_file(struct images *images, const struct mapping *mapping,
			      const struct file_clues *clues, const char *key)
{
	bool vdso = g_str_equal(clues->path, MODULE_VDSO);
	struct image *image = image_new(images, vdso ? IMAGE_VDSO : IMAGE_FILE, clues->path);

	image->key = g_strdup(key);
	image->clues.build_id = g_strdup(clues->build_id);
	image->clues.inode = clues->inode;
	image->clues.first_page_crc = clues->first_page_crc;
	g_hash_table_replace(images->by_key, image->key, image);
	if (vdso && mapping->contents)
		image->file = elf_file_from_memory(mapping->contents, mapping->size);
	if (!vdso && images->live &&
	    g_atomic_int_get(&images->descriptors) < EARLY_DESCRIPTORS_MAX) {
		image->early_fd = finder_open_mapped(clues, &image->status);
		if (image->early_fd >= 0)
			g_atomic_int_inc(&images->descriptors);
		else
			image->status = (struct stat){};
	}
	return image;
}

struct image *images_map(struct images *images, const struct mapping *mapping,
			 const pid_t witnesses[WITNESSES_MAX])
{
	g_autofree char *path = g_strdup(mapping->path);
	struct file_clues clues = { path,
				    build_id_text(mapping->build_id, mapping->build_id_size) };

	if (!clues.build_id && mapping->first_page)
		file_clues_from_page(&clues, mapping->first_page);

	g_autofree char *build_id = clues.build_id;

	clues.inode = build_id ? 0 : mapping->inode;

	if (g_str_has_suffix(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	set_witnesses(&clues, witnesses, mapping->start, mapping->start + mapping->size);

	/* 32-bit processes have a vdso of their own. */
	bool low_vdso = g_str_equal(path, MODULE_VDSO) && mapping->start <= UINT32_MAX;
	g_autofree char *key =
		build_id ? g_strconcat(build_id, path, NULL)
			 : g_strdup_printf("%jx:%jx:%d%s", (uintmax_t)mapping->device,
					   (uintmax_t)mapping->inode ?: clues.first_page_crc,
					   low_vdso, path);
	struct image *image = g_hash_table_lookup(images->by_key, key);

	if (!image || (images->live && !build_id && image->kind == IMAGE_FILE && !image->mappings &&
		       !is_unchanged(image, &clues)))
		image = add_file(images, mapping, &clues, key);
	if (image->idle.data)
		g_queue_unlink(&images->idle, &image->idle);
	image->idle.data = NULL;
	image->missing &= !images->live;
	image->mappings++;
	return image;
}

struct image *images_map_generated(struct images *images, pid_t pid)
{
	struct image *image = image_new(images, IMAGE_JIT, MODULE_JIT);

	image->perf_map = perf_map_new(pid, images->live);
	image->used = true;
	image->mappings = 1;
	return image;
}

static void forget(struct images *images, struct image *image)
{
	if (g_hash_table_lookup(images->by_key, image->key) == image)
		g_hash_table_remove(images->by_key, image->key);
	g_hash_table_remove(images->all, image);
	image_free(images, image);
}

void images_unmap(struct images *images, struct image *image)
{
	if (--image->mappings)
		return;

	/* Holding a file that nobody runs would keep its file system busy, or its space in use. */
	g_mutex_lock(&image->lock);
	release_descriptor(images, &image->early_fd);
	if (image->file && !image->names)
		read_names(images, image);
	if (image->perf_map)
		perf_map_finish(image->perf_map);
	g_mutex_unlock(&image->lock);

	image->idle.data = image;
	g_queue_push_tail_link(&images->idle, &image->idle);
	if (images->idle.length <= IDLE_MAX)
		return;

	struct image *oldest = g_queue_pop_head_link(&images->idle)->data;

	oldest->idle.data = NULL;
	if (oldest->used)
		unload(images, oldest);
	else
		forget(images, oldest);
}

struct function_names *image_names(struct images *images, struct image *image)
{
	if (!image->names && open_file(images, image))
		read_names(images, image);
	return image->names;
}
