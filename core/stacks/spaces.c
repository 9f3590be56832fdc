/* Follows what each process has mapped. */
#include "core/stacks/space.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

#define REGIONS_MAX 65536 /* in one process: vm.max_map_count's default */
#define ALL_REGIONS_MAX (4 << 20)
#define USER_ADDRESS_MAX (1ULL << 57)
#define INSERT_EFFORT 16

#define REGION(space, index) (&g_array_index((space)->regions, struct region, index))

struct spaces *spaces_new(const struct spaces_options *options)
{
	struct spaces *spaces = g_new0(struct spaces, 1);

	images_init(&spaces->images, options);
	spaces->by_pid = g_hash_table_new(NULL, NULL);
	return spaces;
}

static void space_free(gpointer unused, gpointer value, gpointer context)
{
	struct space *space = value;

	g_array_unref(space->regions);
	g_free(space);
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	g_hash_table_foreach(spaces->by_pid, space_free, NULL);
	g_hash_table_unref(spaces->by_pid);
	images_clear(&spaces->images);
	g_free(spaces);
}

void spaces_kernel(struct spaces *spaces, const uint8_t *build_id, size_t build_id_size,
		   uint64_t text)
{
	g_autofree char *id = build_id_text(build_id, build_id_size);

	kernel_identify(&spaces->images.kernel, id, text);
}

uint64_t spaces_effort(const struct spaces *spaces)
{
	return spaces->effort;
}

bool spaces_has(const struct spaces *spaces, pid_t pid)
{
	return space_find(spaces, pid);
}

static struct space *space_get(struct spaces *spaces, pid_t pid)
{
	struct space *space = space_find(spaces, pid);

	if (!space) {
		space = g_new0(struct space, 1);
		space->pid = pid;
		space->witnesses[0] = spaces->images.live ? pid : 0;
		space->regions = g_array_new(false, false, sizeof(struct region));
		g_hash_table_insert(spaces->by_pid, GINT_TO_POINTER(pid), space);
	}
	return space;
}

static void insert_region(struct spaces *spaces, struct space *space, size_t index,
			  struct region region)
{
	if (region.image)
		region.image->mappings++;
	spaces->effort += INSERT_EFFORT + space->regions->len - index;
	g_array_insert_val(space->regions, index, region);
	spaces->region_count++;
}

static void remove_regions(struct spaces *spaces, struct space *space, size_t first, size_t count)
{
	if (!count)
		return;
	for (size_t i = first; i < first + count; i++)
		if (REGION(space, i)->image)
			images_unmap(&spaces->images, REGION(space, i)->image);
	spaces->effort += space->regions->len - first;
	g_array_remove_range(space->regions, first, count);
	spaces->region_count -= count;
}

/* The index of the first region that ends after `address`. */
static size_t first_after(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->regions->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (REGION(space, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes `address` a border between regions, and returns the index of the first above it. */
static size_t split_at(struct spaces *spaces, struct space *space, uint64_t address)
{
	size_t index = first_after(space, address);

	if (index == space->regions->len || REGION(space, index)->start >= address)
		return index;

	struct region upper = *REGION(space, index);

	REGION(space, index)->end = address;
	upper.file_offset += address - upper.start;
	upper.start = address;
	insert_region(spaces, space, index + 1, upper);
	return index + 1;
}

static bool is_binary(const char *path)
{
	static const char *const anonymous[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };

	if (!path)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++)
		if (g_str_has_prefix(path, anonymous[i]))
			return false;
	return path[0] == '/' || g_str_equal(path, MODULE_VDSO);
}

void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping *mapping)
{
	struct space *space = space_get(spaces, pid);
	struct region region = { mapping->start, mapping->start + mapping->size,
				 mapping->file_offset };

	if (region.end <= region.start || region.end > USER_ADDRESS_MAX ||
	    space->regions->len >= REGIONS_MAX || spaces->region_count >= ALL_REGIONS_MAX)
		return;
	if (is_binary(mapping->path))
		region.image = images_map(&spaces->images, mapping, space->witnesses);

	size_t first = split_at(spaces, space, region.start);
	size_t end = split_at(spaces, space, region.end);

	remove_regions(spaces, space, first, end - first);
	insert_region(spaces, space, first, region);
	if (region.image)
		images_unmap(&spaces->images, region.image);
}

void spaces_exec(struct spaces *spaces, pid_t pid)
{
	struct space *space = space_get(spaces, pid);

	remove_regions(spaces, space, 0, space->regions->len);
	if (space->generated)
		images_unmap(&spaces->images, g_steal_pointer(&space->generated));
}

void spaces_exit(struct spaces *spaces, pid_t pid)
{
	struct space *space = space_find(spaces, pid);

	if (!space)
		return;
	spaces_exec(spaces, pid);
	g_hash_table_remove(spaces->by_pid, GINT_TO_POINTER(pid));
	space_free(NULL, space, NULL);
}

void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child)
{
	if (parent == child)
		return;
	spaces_exit(spaces, child);

	struct space *from = space_find(spaces, parent);

	if (!from)
		return;

	struct space *space = space_get(spaces, child);

	memcpy(space->witnesses + 1, from->witnesses, sizeof(pid_t) * (WITNESSES_MAX - 1));
	for (size_t i = 0; i < from->regions->len && spaces->region_count < ALL_REGIONS_MAX; i++) {
		struct region region = *REGION(from, i);

		/* The child has a perf map of its own, and may find a file that its parent didn't.
		 */
		if (!region.rules)
			region.owner = NULL;
		insert_region(spaces, space, i, region);
	}
}

void spaces_map_line(struct spaces *spaces, pid_t pid, char *line)
{
	struct mapping mapping = {};
	uint64_t end, inode;
	unsigned major, minor;
	int name = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*c%*cx%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping.start, &end, &mapping.file_offset, &major, &minor, &inode, &name) != 6)
		return;
	mapping.size = end - mapping.start;
	mapping.path = line + name;
	mapping.device = makedev(major, minor);
	mapping.inode = inode;
	spaces_map(spaces, pid, &mapping);
}

/* A thread that has ended shows an empty list, which must not replace what is known. */
static bool read_maps(struct spaces *spaces, pid_t pid, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid), *line = NULL;
	g_autoptr(FILE) maps = fopen(path, "re");
	size_t room = 0;

	if (!maps || getline(&line, &room, maps) <= 0)
		return false;
	spaces_exec(spaces, pid);
	if (spaces->images.live)
		space_get(spaces, pid)->witnesses[0] = tid;
	do
		spaces_map_line(spaces, pid, line);
	while (getline(&line, &room, maps) > 0);
	return true;
}

bool spaces_load(struct spaces *spaces, pid_t pid)
{
	if (read_maps(spaces, pid, pid))
		return true;

	/* Once the first thread has ended, only the others show the mappings. */
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

	for (const char *tid; threads && (tid = g_dir_read_name(threads));)
		if (read_maps(spaces, pid, atoi(tid)))
			return true;
	return false;
}

static void region_prepare(struct spaces *spaces, struct space *space, struct region *region)
{
	struct image *image = region->image;
	uint64_t to_address;

	if (image) {
		region->owner = image;
		region->bias = region->file_offset - region->start;
		if (image_load(&spaces->images, image, space->witnesses, region->start,
			       region->end) &&
		    image_bias(image, region->file_offset, region->end - region->start,
			       &to_address)) {
			region->bias += to_address;
			region->rules = &image->rules;
			return;
		}
		region->bias += MARK_FILE_OFFSET;
		/* Some compilers map their code twice from a memfd: to write it, and to run it. */
		if (!g_str_has_prefix(image->clues.path, "/memfd:"))
			return;
	}
	if (!space->generated)
		space->generated = images_map_generated(&spaces->images, space->pid);
	region->owner = space->generated;
	region->bias = 0;
}

const struct region *space_region(struct spaces *spaces, struct space *space, uint64_t address)
{
	if (!space)
		return NULL;

	size_t index = first_after(space, address);

	if (index == space->regions->len || REGION(space, index)->start > address)
		return NULL;
	if (!REGION(space, index)->owner)
		region_prepare(spaces, space, REGION(space, index));
	return REGION(space, index);
}

bool spaces_go_layout(struct spaces *spaces, pid_t pid, uint64_t address, struct go_layout *layout)
{
	const struct region *region = space_region(spaces, space_find(spaces, pid), address);

	if (!region || !region->rules || !region->image->has_go_layout)
		return false;
	*layout = region->image->go_layout;
	return true;
}
