/* Any bytes as a .gopclntab. */
#include "core/stacks/go_table.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct go_table table;
	struct go_function function;
	const char *file;

	if (!go_table_parse((struct span){ data, size }, 0, &table))
		return 0;
	for (uint64_t address = 0; address < 1024; address += 7) {
		if (!go_table_find(&table, address, &function))
			continue;
		assert(strlen(function.name) < size);
		go_function_frame_size(&table, &function, address);
		if (go_function_line(&table, &function, address, &file))
			assert(strlen(file) < size);
	}
	return 0;
}
