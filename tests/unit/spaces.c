/* Address spaces, and the files behind them when those are hostile, changing or gone. */
#include "core/stacks/spaces.h"
#include "core/stacks/elf_file.h"
#include "core/stacks/perf_map.h"
#include "core/stacks/sources.h"
#include "probes/kernel_names.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define SEED "tests/fuzz/seeds/elf/library"
#define BASE 0x10000
#define SIZE 0x1000
#define GONE 0x7fff0000 /* above any real pid */

static char folder[] = "/tmp/spaces-XXXXXX", path[64];
static char *library;
static size_t library_size;
static uint64_t start_offset; /* of its function _start */

static struct spaces *live_spaces(void)
{
	return spaces_new(&(struct spaces_options){ .live = true });
}

/* In place, so that the inode stays. */
static void write_library(const char *name, const char *function)
{
	g_autofree char *bytes = g_memdup2(library, library_size);
	auto_close int fd = open(name, O_WRONLY | O_CREAT, 0600);

	for (char *at = bytes; (at = memmem(at, bytes + library_size - at, "_start", 6)); at++)
		memcpy(at, function, 6);
	assert_int_equal(write(fd, bytes, library_size), library_size);
}

static void map_file(struct spaces *spaces, pid_t pid, const char *name)
{
	struct stat status = {};

	stat(name, &status);
	spaces_map(spaces, pid,
		   &(struct mapping){ BASE, SIZE, 0, name, .device = status.st_dev,
				      .inode = status.st_ino });
}

static const char *function_in(struct spaces *spaces, pid_t pid)
{
	return spaces_frame(spaces, pid, BASE + start_offset)->function ?: "none";
}

static size_t descriptor_count(void)
{
	g_autoptr(GDir) list = g_dir_open("/proc/self/fd", 0, NULL);
	size_t count = 0;

	while (g_dir_read_name(list))
		count++;
	return count;
}

static void mappings_split_and_follow_forks(void **state)
{
	struct spaces *spaces = live_spaces();

	spaces_map(spaces, GONE, &(struct mapping){ 0x1000, 0x3000, 0x5000, "/missing/a" });
	spaces_fork(spaces, GONE, GONE + 1);
	spaces_map(spaces, GONE, &(struct mapping){ 0x2000, 0x1000, 0, "/missing/b" });
	assert_string_equal(frame_name(spaces_frame(spaces, GONE, 0x1fff)), "a+0x5fff");
	assert_string_equal(frame_name(spaces_frame(spaces, GONE, 0x2000)), "b+0x0");
	assert_string_equal(frame_name(spaces_frame(spaces, GONE, 0x3000)), "a+0x7000");
	assert_null(spaces_frame(spaces, GONE, 0x4000));
	spaces_exec(spaces, GONE);
	assert_null(spaces_frame(spaces, GONE, 0x1000));
	spaces_exit(spaces, GONE);
	assert_false(spaces_has(spaces, GONE));
	assert_string_equal(frame_name(spaces_frame(spaces, GONE + 1, 0x2000)), "a+0x6000");
	spaces_free(spaces);
}

static void file_deleted_after_it_was_mapped(void **state)
{
	struct spaces *spaces = live_spaces();

	write_library(path, "first_");
	map_file(spaces, GONE, path);
	unlink(path);
	write_library(path, "second");
	assert_string_equal(function_in(spaces, GONE), "first_");
	spaces_free(spaces);
}

static void file_rewritten_between_runs(void **state)
{
	struct spaces *spaces = live_spaces();

	write_library(path, "first_");
	utimensat(AT_FDCWD, path, (struct timespec[]){ { 1 }, { 1 } }, 0);
	map_file(spaces, GONE, path);
	assert_string_equal(function_in(spaces, GONE), "first_");
	spaces_exit(spaces, GONE);
	write_library(path, "second");
	map_file(spaces, GONE, path);
	assert_string_equal(function_in(spaces, GONE), "second");
	spaces_free(spaces);
}

static void file_with_another_identity(void **state)
{
	struct spaces *spaces = live_spaces();

	write_library(path, "first_");
	spaces_map(spaces, GONE, &(struct mapping){ BASE, SIZE, 0, path, (uint8_t *)"other", 5 });
	assert_string_equal(function_in(spaces, GONE), "none");
	spaces_map(spaces, GONE, &(struct mapping){ BASE, SIZE, 0, path, .inode = 1 });
	assert_string_equal(function_in(spaces, GONE), "none");
	spaces_free(spaces);
}

/* Between loading its rules and loading its symbols, at every length. */
static void file_truncated_while_in_use(void **state)
{
	static struct raw_stack raw;
	struct unwind_input input = { .registers.known = REGISTERS_ALL };

	input.registers.value[REGISTER_IP] = BASE + start_offset;
	for (size_t size = 0; size < library_size; size += 256) {
		struct spaces *spaces = live_spaces();

		write_library(path, "first_");
		map_file(spaces, GONE, path);
		spaces_unwind(spaces, GONE, &input, &raw);
		assert_int_equal(truncate(path, size), 0);

		const struct stack *stack = raw_stack_name(spaces, raw.frames, raw.depth, raw.end);

		assert_string_equal(stack->frames[0]->function ?: "first_", "first_");
		stack_unref(stack);
		spaces_free(spaces);
	}
}

static void special_files_are_never_opened(void **state)
{
	struct spaces *spaces = live_spaces();
	auto_close int watch = inotify_init1(IN_NONBLOCK);
	g_autofree char *link = g_strconcat(path, "-link", NULL);
	char event[sizeof(struct inotify_event) + NAME_MAX + 1];

	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(symlink(path, link), 0);
	inotify_add_watch(watch, path, IN_OPEN);
	for (const char **name =
		     (const char *[]){ path, link, folder, "/dev/full", "/proc/self/mem", NULL };
	     *name; name++) {
		map_file(spaces, getpid(), *name);
		assert_string_equal(function_in(spaces, getpid()), "none");
	}
	assert_int_equal(read(watch, event, sizeof(event)), -1);
	unlink(link);
	spaces_free(spaces);
}

static void huge_tables_are_refused(void **state)
{
	struct spaces *spaces = live_spaces();
	const Elf64_Ehdr *header = (void *)library;
	uint64_t size = 16ULL << 30;

	write_library(path, "first_");
	assert_int_equal(truncate(path, 2 * size), 0);

	auto_close int fd = open(path, O_WRONLY);

	for (size_t i = 1; i < header->e_shstrndx; i++)
		assert_int_equal(pwrite(fd, &size, sizeof(size),
					header->e_shoff + i * sizeof(Elf64_Shdr) +
						offsetof(Elf64_Shdr, sh_size)),
				 sizeof(size));
	map_file(spaces, GONE, path);
	assert_string_equal(function_in(spaces, GONE), "none");
	spaces_free(spaces);
}

static size_t heap_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void short_lived_processes_leave_nothing(void **state)
{
	struct spaces *spaces = live_spaces();
	size_t descriptors = descriptor_count(), heap = 0;

	write_library(path, "first_");
	for (int i = 0; i < 4000; i++) {
		g_autofree char *unsampled = g_strdup_printf("/missing/%d", i);

		if (i == 1000)
			heap = heap_in_use();
		map_file(spaces, GONE + i, path);
		spaces_map(spaces, GONE + i, &(struct mapping){ 2 * BASE, SIZE, 0, unsampled });
		assert_string_equal(function_in(spaces, GONE + i), "first_");
		spaces_exit(spaces, GONE + i);
	}
	assert_true(heap_in_use() < heap + 30000);
	assert_int_equal(descriptor_count(), descriptors);
	spaces_free(spaces);
}

/* More than stay open or loaded, with their stacks named only after all have ended. */
static void many_binaries_need_few_descriptors(void **state)
{
	enum {
		COUNT = 300
	};
	static struct raw_stack raw;
	struct raw_frame frames[COUNT];
	struct spaces *spaces = live_spaces();
	struct unwind_input input = { .registers.known = REGISTERS_ALL };
	size_t descriptors = descriptor_count();
	char names[COUNT][80];

	input.registers.value[REGISTER_IP] = BASE + start_offset;
	for (int i = 0; i < COUNT; i++) {
		snprintf(names[i], sizeof(names[i]), "%s%d", path, i);
		write_library(names[i], "first_");
		map_file(spaces, GONE + i, names[i]);
		spaces_unwind(spaces, GONE + i, &input, &raw);
		frames[i] = raw.frames[0];
	}
	assert_in_range(descriptor_count() - descriptors, 0, 32);
	for (int i = 0; i < COUNT; i++)
		spaces_exit(spaces, GONE + i);

	const struct stack *stack = raw_stack_name(spaces, frames, COUNT, STACK_COMPLETE);

	for (int i = 0; i < COUNT; i++) {
		assert_string_equal(frame_name(stack->frames[i]), "first_");
		unlink(names[i]);
	}
	stack_unref(stack);
	spaces_free(spaces);
}

static const char *generated_name(pid_t pid)
{
	struct perf_map *map = perf_map_new(pid, true);
	const char *name = perf_map_find(map, 0x1008);

	perf_map_free(map);
	return name ?: "none";
}

static void perf_map_must_be_the_process_own(void **state)
{
	g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", getpid());

	assert_true(g_file_set_contents(path, "1000 10 old\n0x1004 0x10 new name\r\n1008 4 cut", -1,
					NULL));
	assert_int_equal(symlink(path, map), 0);
	assert_string_equal(generated_name(getpid()), "none");
	unlink(map);
	assert_int_equal(link(path, map), 0);
	assert_string_equal(generated_name(getpid()), "none");
	unlink(path);
	assert_string_equal(generated_name(getpid()), "new name");
	if (!chown(map, 65534, 65534) && getuid() != 65534)
		assert_string_equal(generated_name(getpid()), "none");
	unlink(map);
}

static void functions_have_starts_without_names(void **state)
{
	g_autoptr(elf_file) file = elf_file_from_memory(library, library_size);
	struct sources *sources = sources_new(NULL, false);
	const struct module *same = module_intern(path, file->build_id);
	const struct module *other = module_intern(path, "1234");

	write_library(path, "first_");
	assert_int_equal(
		sources_function_start(sources, frame_intern(same, start_offset + 5, NULL)),
		start_offset);
	assert_int_equal(sources_function_start(sources, frame_intern(same, 1, NULL)), 0);
	assert_int_equal(sources_function_start(sources, frame_intern(other, start_offset, NULL)),
			 0);
	sources_free(sources);
}

static void kernel_names_agree(void **state)
{
	struct spaces *listed = live_spaces();
	g_autoptr(FILE) list = fopen("/proc/kallsyms", "re");
	uint64_t address;
	const char *quick;
	char line[1024];
	size_t named = 0;

	if (geteuid()) {
		spaces_free(listed);
		print_message("needs root\n");
		skip();
	}
	for (int i = 0; i < 20000 && list && fgets(line, sizeof(line), list); i++) {
		address = strtoull(line, NULL, 16) + 1;
		if (i % 50 || !strstr(line, " T "))
			continue;

		const struct stack *stack = spaces_stack(
			listed, 0,
			&(struct unwind_input){ .kernel = &address, .kernel_length = 1 });

		assert_true(kernel_name_by_bpf(address, &quick));
		assert_ptr_equal(stack->frames[0]->function, quick);
		named += quick != NULL;
		stack_unref(stack);
	}
	assert_true(named > 20);
	spaces_free(listed);
}

static int remove_file(void **state)
{
	unlink(path);
	return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, remove_file)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(mappings_split_and_follow_forks),
		TEST(file_deleted_after_it_was_mapped),
		TEST(file_rewritten_between_runs),
		TEST(file_with_another_identity),
		TEST(file_truncated_while_in_use),
		TEST(special_files_are_never_opened),
		TEST(huge_tables_are_refused),
		TEST(short_lived_processes_leave_nothing),
		TEST(many_binaries_need_few_descriptors),
		TEST(perf_map_must_be_the_process_own),
		TEST(functions_have_starts_without_names),
		TEST(kernel_names_agree),
	};

	if (!mkdtemp(folder) || !g_file_get_contents(SEED, &library, &library_size, NULL))
		return 1;
	start_offset = ((Elf64_Ehdr *)library)->e_entry;
	snprintf(path, sizeof(path), "%s/library", folder);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	rmdir(folder);
	return failures;
}
