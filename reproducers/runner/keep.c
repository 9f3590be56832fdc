/* Saves recordings, and cuts logs down to their ends. */
#include "reproducers/runner/keep.h"

#include "core/files.h"

bool file_keep(const char *path, const void *data, size_t size, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);

	if (g_mkdir_with_parents(folder, 0700))
		return fail_errno(error, "can't make the folder %s", folder);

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
