/*
 * name_addresses PATH BUILD_ID ADDRESS...: prints what a report would show for frames recorded
 * without names. Each line is the name, then "function file:line" for each inlined call.
 * SEARCH_DIR names a folder of debug files.
 */
#include "core/stacks/sources.h"

int main(int argc, char **argv)
{
	struct sources *sources = sources_new((const char *[]){ getenv("SEARCH_DIR"), NULL }, true);
	struct source_line lines[SOURCE_LINES_MAX];

	for (int i = 3; i < argc; i++) {
		const struct module *module = module_intern(argv[1], *argv[2] ? argv[2] : NULL);
		const struct frame *frame =
			sources_name(sources, frame_intern(module, strtoull(argv[i], NULL, 16),
							   getenv("FUNCTION")));
		size_t count = sources_lines(sources, frame, lines);

		printf("%s", frame_name(frame));
		for (size_t line = 0; line < count; line++)
			printf("\t%s %s:%u", lines[line].function, lines[line].file,
			       lines[line].line);
		putchar('\n');
	}
	sources_free(sources);
	return 0;
}
