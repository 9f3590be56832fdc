/* A guest's root file system, built in memory. Host files keep their paths and symbolic links. */
#pragma once

#include "core/base.h"

typedef struct initramfs Initramfs;

/* Starts with the guest's init, and what it needs. */
struct initramfs *initramfs_new(GError **error);
void initramfs_free(struct initramfs *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Initramfs, initramfs_free)

/* A host file or a folder with all that it holds; at `guest_path`, or with NULL at its own. */
bool initramfs_add_files(struct initramfs *image, const char *path, const char *guest_path,
			 GError **error);

/* A host folder without its contents. */
bool initramfs_add_folder(struct initramfs *image, const char *path, GError **error);

/*
 * A program or library, by path or from PATH, with its libraries or its script interpreter. One
 * that was found in PATH is in the guest's PATH too.
 */
bool initramfs_add_program(struct initramfs *image, const char *program, GError **error);

/* The host's busybox, with a link for each applet. */
bool initramfs_add_busybox(struct initramfs *image, GError **error);

/* An archive of the image and these jobs (GBytes, as protocol.h says). The caller closes it. */
int initramfs_archive(const struct initramfs *image, const GPtrArray *jobs, GError **error);

/* What has been added so far, in bytes. */
uint64_t initramfs_size(const struct initramfs *image);
