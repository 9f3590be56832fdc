/* Finds the files behind recorded modules, and asks them for names and lines. */
#include "core/stacks/sources.h"

#include "core/stacks/function_names.h"
#include "core/stacks/lines.h"
#include "core/stacks/perf_map.h"

/* What has been opened for one module. No descriptor is kept. */
struct source {
	struct file_clues clues;
	struct perf_map *perf_map;
	bool names_tried;
	struct elf_file *binary; /* or, where that is gone, its debug file */
	struct go_table go;
	struct function_names *names;
	bool lines_tried;
	struct lines *lines;
};

struct sources {
	struct finder *finder;
	GHashTable *by_module;
};

static void source_free(gpointer data)
{
	struct source *source = data;

	lines_free(source->lines);
	function_names_free(source->names);
	elf_file_free(source->binary);
	perf_map_free(source->perf_map);
	g_free(source);
}

struct sources *sources_new(const char *const *search_dirs, bool download)
{
	struct sources *sources = g_new(struct sources, 1);

	sources->finder = finder_new(search_dirs, download);
	sources->by_module = g_hash_table_new_full(NULL, NULL, NULL, source_free);
	return sources;
}

void sources_free(struct sources *sources)
{
	if (!sources)
		return;
	g_hash_table_unref(sources->by_module);
	finder_free(sources->finder);
	g_free(sources);
}

static struct source *source_get(struct sources *sources, const struct module *module)
{
	struct source *source = g_hash_table_lookup(sources->by_module, module);

	if (source)
		return source;
	source = g_new0(struct source, 1);
	source->clues = (struct file_clues){ (char *)module->path, (char *)module->build_id };
	if (module->build_id && module->build_id[strspn(module->build_id, "0123456789abcdef")])
		source->clues.build_id = NULL;
	if (perf_map_pid(module->path)) {
		source->perf_map = perf_map_new(perf_map_pid(module->path), false);
		perf_map_finish(source->perf_map);
	}
	g_hash_table_insert(sources->by_module, (void *)module, source);
	return source;
}

static struct elf_file *find_binary(struct sources *sources, struct source *source)
{
	struct stat status;

	return source->clues.path[0] == '/'
		       ? finder_binary(sources->finder, &source->clues, &status)
		       : NULL;
}

static struct function_names *find_names(struct sources *sources, struct source *source)
{
	if (!source->names_tried) {
		source->names_tried = true;
		source->binary = find_binary(sources, source)
					 ?: finder_debug_file(sources->finder, &source->clues,
							      (struct span){}, ".symtab");
		if (!source->binary)
			return NULL;
		go_table_read(source->binary, &source->go);
		source->names = function_names_read(source->binary, &source->go, sources->finder,
						    &source->clues);
		descriptor_close(&source->binary->fd);
	}
	return source->names;
}

static const char *find_function(struct sources *sources, struct source *source, uint64_t address)
{
	return find_names(sources, source) ? function_names_find(source->names, address) : NULL;
}

uint64_t sources_function_start(struct sources *sources, const struct frame *frame)
{
	struct source *source = source_get(sources, frame->module);

	if (!source->clues.build_id || !find_names(sources, source))
		return 0;
	return function_names_start(source->names, frame->offset);
}

const struct frame *sources_name(struct sources *sources, const struct frame *frame)
{
	if (frame->function)
		return frame;

	struct source *source = source_get(sources, frame->module);
	const struct module *module = frame->module;
	const char *function = NULL;

	if (source->perf_map) {
		function = perf_map_find(source->perf_map, frame->offset);
		module = module_intern(MODULE_JIT, NULL);
	} else if (source->clues.build_id) {
		function = find_function(sources, source, frame->offset);
	}
	return function ? frame_intern(module, frame->offset, function) : frame;
}

static struct lines *open_lines(struct sources *sources, struct source *source)
{
	g_autoptr(elf_file) binary = find_binary(sources, source);

	if (binary && elf_file_section(binary, ".debug_info"))
		return lines_open(g_steal_pointer(&binary), sources->finder);

	struct span link = binary ? elf_file_read_named(binary, ".gnu_debuglink") : (struct span){};
	struct elf_file *debug =
		finder_debug_file(sources->finder, &source->clues, link, ".debug_info");

	return debug ? lines_open(debug, sources->finder) : NULL;
}

static size_t go_line(struct sources *sources, struct source *source, uint64_t address,
		      struct source_line *line)
{
	struct go_function function;

	if (!find_function(sources, source, address) ||
	    !go_table_find(&source->go, address, &function))
		return 0;
	line->line = go_function_line(&source->go, &function, address, &line->file);
	line->file = string_intern(line->file);
	line->function = string_intern(function.name);
	return line->line > 0;
}

size_t sources_lines(struct sources *sources, const struct frame *frame,
		     struct source_line lines[SOURCE_LINES_MAX])
{
	struct source *source = source_get(sources, frame->module);

	if (source->perf_map || frame_is_signal_frame(frame))
		return 0;
	/* Without a build id, all that ties today's file to the recording is the function's name.
	 */
	if (!source->clues.build_id &&
	    (!frame->function || find_function(sources, source, frame->offset) != frame->function))
		return 0;
	if (!source->lines_tried)
		source->lines = open_lines(sources, source);
	source->lines_tried = true;

	size_t count = source->lines ? lines_find(source->lines, frame->offset, lines)
				     : go_line(sources, source, frame->offset, lines);

	if (count && frame->function)
		lines[count - 1].function = frame->function;
	return count;
}
