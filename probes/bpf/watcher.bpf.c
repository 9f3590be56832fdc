/* The kernel's half of the BPF back end: one object, so that the hooks share their state. */
#include "probes/bpf/calls.bpf.h"
#include "probes/bpf/lifecycle.bpf.h"
#include "probes/bpf/signals.bpf.h"

/* The kernel offers its tracing helpers only to programs that say this. */
char program_license[] SEC("license") = "Dual BSD/GPL";
