/* The command line of `collect`. */
#pragma once

#include "collector/sampler/sampler.h"
#include "sigwatch/watch/recorder_options.h"

struct record_options {
	struct recorder_options recorder;
	struct sampler_options sampler;
};

/* Returns false after printing the mistake. */
bool record_options_parse(struct record_options *options, int argc, char **argv);
