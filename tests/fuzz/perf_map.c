/* Any text as a perf map; and, since names come from the same hands, as a mangled name. */
#include "core/stacks/perf_map.h"
#include "core/stacks/symbols.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map *map = perf_map_new(G_MAXINT, false);
	g_autofree char *text = g_strndup((const char *)data, size);

	assert(perf_map_parse(map, (const char *)data, size) <= size);
	perf_map_find(map, g_ascii_strtoull(text ?: "", NULL, 16));
	perf_map_free(map);
	symbol_demangle(text);
	return 0;
}
