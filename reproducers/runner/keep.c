/* Saves recordings, and cuts logs down to their ends. */
#include "reproducers/runner/keep.h"

#include "core/files.h"

#include <unistd.h>

/* A recording is evidence, so an older one goes to the first free FILE.N. */
static bool recording_move_aside(const char *path, GError **error)
{
	for (unsigned number = 1; !access(path, F_OK); number++) {
		g_autofree char *aside = g_strdup_printf("%s.%u", path, number);

		if (access(aside, F_OK) && rename(path, aside))
			return fail_errno(error, "can't move the old %s aside", path);
	}
	return true;
}

bool file_keep(const char *path, const void *data, size_t size, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);

	if (g_mkdir_with_parents(folder, 0700))
		return fail_errno(error, "can't make the folder %s", folder);
	if (g_str_has_suffix(path, ".swr") && !recording_move_aside(path, error))
		return false;

	FILE *stream = output_open(path, error);

	if (!stream)
		return false;
	fwrite(data, 1, size, stream);
	return output_close(stream, path, error);
}

const char *last_lines(const char *text, int count)
{
	const char *start = text + strlen(text);

	while (start > text && (start[-1] != '\n' || count--))
		start--;
	return start;
}
