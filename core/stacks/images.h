/*
 * The binaries that address spaces map, each loaded once and only when a frame falls in it.
 * All of this is for the unwinding thread, but for image_names.
 */
#pragma once

#include "core/number_map.h"
#include "core/stacks/function_names.h"
#include "core/stacks/kernel.h"
#include "core/stacks/perf_map.h"
#include "core/stacks/rules.h"
#include "core/stacks/spaces.h"

/* Marks on the offset of a raw frame in a file or in generated code. */
#define MARK_SIGNAL_FRAME (1ULL << 63)
#define MARK_FILE_OFFSET (1ULL << 62) /* the file could not be read, so this is no ELF address */
#define MARKS (MARK_SIGNAL_FRAME | MARK_FILE_OFFSET)

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_JIT,
	IMAGE_KERNEL,
	IMAGE_UNKNOWN
};

struct image {
	enum image_kind kind;
	struct rules rules; /* zero until loaded */
	char *key;
	uint32_t mappings;
	bool used;    /* raw frames may point to it, so it is never freed */
	bool missing; /* not found since it was last mapped */
	GList idle;   /* its place among those that are loaded and not mapped */
	bool has_go_layout;
	struct go_layout go_layout;

	/* The rest is shared with the naming thread. */
	GMutex lock;
	struct file_clues clues;
	int early_fd; /* opened when first mapped, in case it is deleted before it is needed */
	struct stat status;
	struct elf_file *file;
	struct go_table go;
	struct function_names *names;
	struct perf_map *perf_map;
	const struct module *module;
	struct number_map frames; /* by offset */
};

struct images {
	bool live;
	struct finder *finder;
	struct kernel kernel;
	GHashTable *by_key;
	GHashTable *all;
	GQueue idle;
	int descriptors; /* atomic */
	struct image *kernel_image;
	struct image *unknown_image;
};

void images_init(struct images *images, const struct spaces_options *options);
void images_clear(struct images *images);

/* These count mappings. `witnesses` are as in file_clues. */
struct image *images_map(struct images *images, const struct mapping *mapping,
			 const pid_t witnesses[WITNESSES_MAX]);
struct image *images_map_generated(struct images *images, pid_t pid);
void images_unmap(struct images *images, struct image *image);

/* Makes `rules` usable. False if the file can't be found. */
bool image_load(struct images *images, struct image *image, const pid_t witnesses[WITNESSES_MAX],
		uint64_t start, uint64_t end);

/* What to add to an offset in the loaded file, inside a mapping, to get its ELF address. */
bool image_bias(const struct image *image, uint64_t file_offset, uint64_t size, uint64_t *bias);

/* Read on first use; NULL if the file is gone. The caller holds the image's lock. */
struct function_names *image_names(struct images *images, struct image *image);
