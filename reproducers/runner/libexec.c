/* Finds our programs relative to this executable. */
#include "reproducers/runner/libexec.h"

#include <errno.h>
#include <stdlib.h>

const char *own_executable(void)
{
	static char *path;

	if (!path)
		path = g_file_read_link("/proc/self/exe", NULL);
	return path ?: "sigwatch";
}

const char *libexec_folder(GError **error)
{
	static char *folder;
	g_autofree char *home = g_path_get_dirname(own_executable());
	g_autofree char *built = g_build_filename(home, "libexec/sigwatch", NULL);
	g_autofree char *installed = g_build_filename(home, "../libexec/sigwatch", NULL);

	if (!folder)
		folder = realpath(built, NULL) ?: realpath(installed, NULL);
	if (!folder)
		fail(error, ENOENT, "the reproducers are in neither %s nor %s; run `make install`",
		     built, installed);
	return folder;
}
